# The demo: a profiler's SIGIO outlives exec and kills the next program.
DEMO := $(BUILD)/demo
DEMO_PROGRAMS := $(DEMO)/launcher $(DEMO)/orders
DEMO_CC = @mkdir -p $(@D) && $(CC) $(STANDARD) -D_GNU_SOURCE -I. $(WARNINGS) -O1 -g -fno-inline -o $@ $<
TEST_NEEDS += $(DEMO_PROGRAMS)

$(DEMO)/libprof.so: demo/libprof.c demo/prof.h
	$(DEMO_CC) -shared -fPIC

$(DEMO)/launcher: demo/launcher.c $(DEMO)/libprof.so
	$(DEMO_CC) -L$(@D) -lprof -Wl,-rpath,'$$ORIGIN'

$(DEMO)/orders: demo/orders.c
	$(DEMO_CC)

demo: ## install what is missing, then profile a program that dies, and say why it did
	@mk/packages.sh install $(BUILD_PACKAGES)
	@$(MAKE) $(BUILD)/collect $(BUILD)/sigwatch $(DEMO_PROGRAMS)
	@demo/run.sh $(DEMO) $(abspath $(BUILD)/collect)
