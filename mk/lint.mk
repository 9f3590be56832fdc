# Formatting and static checks. Each C file is checked again only when it or a header changes.
CODE_FOLDERS := $(wildcard core probes sigwatch collector reports reproducers tests demo)
own_files = find $(1) -name node_modules -prune -o -name '$(2)' -print
C_FILES := $(shell $(call own_files,$(CODE_FOLDERS),*.[ch]))
SHELL_FILES := .ci/run packaging/completion.bash $(shell $(call own_files,mk packaging $(CODE_FOLDERS),*.sh))
LINT_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))
TIDY := clang-tidy-$(LLVM) --quiet --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang \
	--extra-arg=max-nodes=10000 --extra-arg=-fno-caret-diagnostics

.PHONY: format lint lint-all lint-format lint-scripts

format: ## format the C code
	@clang-format-$(LLVM) -i $(C_FILES)

lint: ## install what is missing, then check format, warnings, static analysis and imports
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) lint-all

.SECONDEXPANSION:
lint-all: lint-format lint-scripts $(LINT_STAMPS) $$(LINTERS)

lint-format:
	@clang-format-$(LLVM) --dry-run --Werror $(C_FILES)

lint-scripts:
	@shellcheck $(SHELL_FILES)
	@$(PYTHON) -m flake8 $(CODE_FOLDERS)
	@mk/imports.sh

$(BUILD)/lint/%.bpf.ok: %.bpf.c .clang-tidy $(BUILD)/objects/%.bpf.o
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -Werror -fsyntax-only $<
	@$(TIDY) $< -- $(BPF_FLAGS)
	@touch $@

$(BUILD)/lint/%.ok: %.c .clang-tidy | $$(GENERATED)
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@$(TIDY) --checks='clang-diagnostic-*' $< -- $(PROJECT_FLAGS)
	@touch $@

-include $(shell find $(BUILD)/lint -name '*.d' 2>/dev/null)
