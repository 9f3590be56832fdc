# One more build of everything, by clang under ASan and UBSan, for the fuzzers, the unit tests and
# the readers. A fuzz target is tests/fuzz/NAME.c, with its seeds in tests/fuzz/seeds/NAME/.
TEST_PACKAGES += libclang-rt-$(LLVM)-dev
TEST_NEEDS += sanitized

SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all -fno-omit-frame-pointer
MAKE_SANITIZED = BUILD=$(SANITIZED) CC=$(CLANG) CFLAGS='$(SANITIZER_FLAGS)' CPPFLAGS= LDFLAGS=
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60

.PHONY: sanitized sanitized-programs fuzzers fuzz

$(BUILD)/tests/fuzz/%: $(BUILD)/objects/tests/fuzz/%.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

sanitized-programs: $(BUILD)/sigwatch $(BUILD)/collect $(UNIT_TESTS) $(FUZZERS:%=$(BUILD)/tests/fuzz/%)
	@:

sanitized:
	@$(MAKE) $(MAKE_SANITIZED) sanitized-programs

fuzzers:
	@$(MAKE) -s $(MAKE_SANITIZED) $(FUZZERS:%=$(SANITIZED)/tests/fuzz/%)

# Corpora grow from run to run. A failing input is left in the folder that the fuzzer names.
# Names are interned until exit, so millions of inputs in one process would add up; hence -fork.
fuzz-%: fuzzers
	@mkdir -p $(BUILD)/corpora/$* $(BUILD)/findings
	@$(SANITIZED)/tests/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -fork=1 \
		-ignore_ooms=0 -ignore_timeouts=0 -artifact_prefix=$(BUILD)/findings/$*- \
		$(BUILD)/corpora/$* $(wildcard tests/fuzz/seeds/$*) 2>&1 | sed 's/^/$*: /'

fuzz-%: SHELL := /bin/bash
fuzz-%: .SHELLFLAGS := -o pipefail -c

fuzz: ## run each fuzz target for FUZZ_SECONDS (60); FUZZERS='elf core' picks some
	@mk/packages.sh install $(BUILD_PACKAGES) libclang-rt-$(LLVM)-dev
	@$(MAKE) $(FUZZERS:%=fuzz-%)
