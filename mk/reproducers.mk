# The reproducers, their runner, and the guests that the tests boot.
LIBEXEC := $(BUILD)/libexec/sigwatch
REPRODUCER_FOLDERS := reproducers/scenarios reproducers/behaviours reproducers/helpers
REPRODUCER_SUPPORT := $(filter-out %/libsampler.c,$(call sources,reproducers/support))
REPRODUCERS := $(patsubst %.c,$(LIBEXEC)/%,$(notdir $(call sources,$(REPRODUCER_FOLDERS)))) \
	$(LIBEXEC)/libsampler.so
GUEST_KERNELS := $(BUILD)/kernels/6.1/vmlinuz $(BUILD)/kernels/6.12/vmlinuz

LIBRARY_SOURCES += $(call sources,reproducers/catalogue reproducers/runner reproducers/guest)
LIBEXEC_FILES += $(REPRODUCERS)
PRODUCTS += $(REPRODUCERS)
TEST_PACKAGES += qemu-system-x86 busybox-static git
TEST_NEEDS += guests

.PHONY: guests
guests: $(BUILD)/tests/guest-run $(GUEST_KERNELS) $(REPRODUCERS)
	@:

# Verdicts are checked for these programs' function names: no inlining, no tail calls, no stripping.
# Binding at once keeps the loader's large frames off their small stacks.
$(call objects,$(call sources,$(REPRODUCER_FOLDERS) reproducers/support)): \
	override CFLAGS += -O1 -fno-inline -fno-optimize-sibling-calls -fno-lto -fPIC

$(BUILD)/reproducer-support.a: $(call objects,$(REPRODUCER_SUPPORT))
	@rm -f $@
	@$(AR) qcsT $@ $^

define reproducer_rule
$(LIBEXEC)/%: $(BUILD)/objects/$(1)/%.o $(BUILD)/reproducer-support.a
	@mkdir -p $$(@D)
	@$$(CC) $$(LDFLAGS) -Wl,-z,now -o $$@ $$^ -pthread
endef
$(foreach folder,$(REPRODUCER_FOLDERS),$(eval $(call reproducer_rule,$(folder))))

$(LIBEXEC)/libsampler.so: $(BUILD)/objects/reproducers/support/libsampler.o
	@mkdir -p $(@D)
	@$(CC) $(LDFLAGS) -shared -o $@ $^

$(BUILD)/tests/guest-run: $(BUILD)/objects/tests/guest/run.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/kernels/%/vmlinuz:
	@echo "fetch Linux $*"
	@mk/fetch-kernel.sh $* $(@D)
