# The reproducers, their runner, and the guests that the tests boot.
LIBEXEC := $(BUILD)/libexec/sigwatch
REPRODUCER_HELPERS := $(patsubst reproducers/helpers/%.c,$(LIBEXEC)/%,$(wildcard reproducers/helpers/*.c))
GUEST_KERNELS := $(BUILD)/kernels/6.1/vmlinuz $(BUILD)/kernels/6.12/vmlinuz

LIBRARY_SOURCES += $(call sources,reproducers/runner reproducers/guest)
LIBEXEC_FILES += $(REPRODUCER_HELPERS)
PRODUCTS += $(REPRODUCER_HELPERS)
TEST_PACKAGES += qemu-system-x86 busybox-static git
TEST_NEEDS += guests

.PHONY: guests
guests: $(BUILD)/tests/guest-run $(GUEST_KERNELS) $(REPRODUCER_HELPERS)
	@:

$(REPRODUCER_HELPERS): $(LIBEXEC)/%: $(BUILD)/objects/reproducers/helpers/%.o
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/guest-run: $(BUILD)/objects/tests/guest/run.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/kernels/%/vmlinuz:
	@echo "fetch Linux $*"
	@mk/fetch-kernel.sh $* $(@D)
