# What the tests of unwinding and names need. They build their own variants of each program.
TEST_PACKAGES += g++ lld rustc golang-go gdb binutils xz-utils dwz libdebuginfod1 musl-tools
BUILD_PACKAGES += libdebuginfod-dev
TEST_NEEDS += $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

# Unlike tests/programs, tools are linked with our code.
$(BUILD)/tests/tools/%: $(BUILD)/objects/tests/tools/%.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)
