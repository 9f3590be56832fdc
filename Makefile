# `make help` lists the targets. Each part of the product adds its own rules in mk/.
VERSION := 0.1.0
BUILD ?= build
PYTHON := /usr/bin/python3
LLVM := 22
CLANG ?= clang-$(LLVM)
# Debian 12 packages no GCC 16. Where the default compiler is older, the BPF one builds everything.
ifeq ($(origin CC),default)
CC := $(shell [ "$$(gcc -dumpversion | cut -d. -f1)" -ge 16 ] 2>/dev/null && echo gcc || echo $(CLANG))
endif
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

# Debian packages: to build, and further ones for the demo, the tests, the linters and benchmarks.
BUILD_PACKAGES := gcc libc6-dev clang-$(LLVM) bpftool pkg-config libglib2.0-dev libbpf-dev libseccomp-dev \
	libaudit-dev libelf-dev libdw-dev libzstd-dev zlib1g-dev liblzma-dev \
	libjansson-dev libiberty-dev libprotobuf-c-dev protobuf-c-compiler
TEST_PACKAGES := libcmocka-dev python3 python3-pytest python3-pytest-timeout \
	python3-pytest-xdist sqlite3 procps util-linux gcc-multilib
LINT_PACKAGES := clang-format-$(LLVM) clang-tidy-$(LLVM) shellcheck flake8
BENCH_PACKAGES := linux-perf strace

LIBRARIES := glib-2.0 libbpf libseccomp audit libdw libelf libzstd zlib liblzma jansson \
	libprotobuf-c
STANDARD := -std=gnu23
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_FLAGS := $(STANDARD) -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -I. -isystem $(BUILD)/generated \
	--embed-dir=$(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)) $(WARNINGS)
BPF_FLAGS := $(STANDARD) -target bpf -mcpu=v3 -O2 -g -I. -idirafter /usr/include/$(shell uname -m)-linux-gnu \
	-Wall -Wshadow
LDLIBS := -Wl,--as-needed,--build-id $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -liberty -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c' ! -name '*.bpf.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

BPF_SOURCES := $(shell find probes collector -name '*.bpf.c')
LIBRARY_SOURCES := $(call sources,core probes reports sigwatch/watch collector/sampler)
SIGWATCH_SOURCES := $(call sources,sigwatch/commands)
COLLECT_SOURCES := $(call sources,collector/commands)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

# The files in mk/ add to these.
PRODUCTS := $(BUILD)/sigwatch $(BUILD)/collect
GENERATED := $(BPF_SOURCES:%.bpf.c=$(BUILD)/generated/%.skel.h)
TEST_NEEDS :=
LINTERS :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all products help clean demo test test-needs

include $(sort $(wildcard mk/*.mk))

all: ## build sigwatch and collect; installs nothing
	@mk/packages.sh check $(BUILD_PACKAGES)
	@$(MAKE) products

products: $(PRODUCTS)
	@:

$(BUILD)/sigwatch: $(call objects,$(SIGWATCH_SOURCES)) $(BUILD)/libsigwatch.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/collect: $(call objects,$(COLLECT_SOURCES)) $(BUILD)/libsigwatch.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libsigwatch.a: $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@
	@$(AR) qcsT $@ $^

# -MD, not -MMD: generated headers count as system headers.
$(BUILD)/objects/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D) && echo "cc $<"
	@$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/objects/%.bpf.o: %.bpf.c
	@mkdir -p $(@D) && echo "bpf $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/objects/%.bpf.o
	@mkdir -p $(@D)
	@{ echo '/* NOLINTBEGIN */' && $(BPFTOOL) gen skeleton $< name $(notdir $*)_bpf && \
		echo '/* NOLINTEND */'; } > $@

$(BUILD)/tests/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

# Targets for the tests stand alone, like users' programs. One that needs more sets PROGRAM_FLAGS.
$(BUILD)/tests/programs/%: tests/programs/%.c $(wildcard tests/programs/*.h)
	@mkdir -p $(@D) && echo "cc $<"
	@$(CC) $(STANDARD) -D_GNU_SOURCE -I. $(WARNINGS) -O2 -g -pthread -o $@ $< $(PROGRAM_FLAGS)

test-needs: products $(UNIT_TESTS) $(TEST_PROGRAMS) $(TEST_NEEDS)

test: ## install what is missing, then run the tests; TESTS='-k storm' picks some
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) test-needs
	@BUILD=$(BUILD) $(PYTHON) -m pytest --numprocesses=2 --dist=loadgroup $(TESTS)

help: ## list these targets
	@grep -hE '^[a-z-]+:.* ## ' $(MAKEFILE_LIST) | sed -E 's/:.* ## /\t/' | sort | expand -t 14

clean: ## remove everything built
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
