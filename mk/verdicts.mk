# Programs on real runtimes, for the tests of verdicts.
TEST_PACKAGES += golang-go default-jdk-headless nodejs make libgoogle-perftools4
RUNTIMES := tests/programs/runtimes
TEST_NEEDS += $(addprefix $(BUILD)/$(RUNTIMES)/,server Server.class libsampler.so gprof_launcher)

$(BUILD)/$(RUNTIMES)/server: $(RUNTIMES)/server.go
	@$(GO_BUILD) $<

$(BUILD)/$(RUNTIMES)/Server.class: $(RUNTIMES)/Server.java
	@javac -d $(@D) $<

$(BUILD)/$(RUNTIMES)/libsampler.so: $(RUNTIMES)/sampler.c
	@mkdir -p $(@D)
	@$(CC) -O1 -shared -fPIC -o $@ $<

$(BUILD)/$(RUNTIMES)/gprof_launcher: $(RUNTIMES)/gprof_launcher.c
	@mkdir -p $(@D)
	@$(CC) -O2 -pg -o $@ $<
