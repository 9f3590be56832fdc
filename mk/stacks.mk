# What the tests of unwinding and names need. They build their own variants of each program.
TEST_PACKAGES += g++ lld lld-$(LLVM) rustc golang-go gdb binutils xz-utils dwz libdebuginfod1  libc6-dbg
BUILD_PACKAGES += libdebuginfod-dev
TEST_NEEDS += $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

# Unlike tests/programs, tools are linked with our code.
$(BUILD)/tests/tools/%: $(BUILD)/objects/tests/tools/%.o $(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# Programs in other languages. Debian's own Go and Rust, whatever else is on the PATH.
LANGUAGES := tests/programs/languages
GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache CC=gcc /usr/bin/go build -o $@
TEST_NEEDS += $(addprefix $(BUILD)/$(LANGUAGES)/,busy-go busy-go-stripped calls-c-go \
	calls-c-go-stripped busy-rust busy-rust-v0 templates)

$(BUILD)/$(LANGUAGES)/busy-go $(BUILD)/$(LANGUAGES)/busy-go-stripped: $(LANGUAGES)/busy.go
	@$(GO_BUILD) $(if $(findstring stripped,$(@F)),-ldflags='-s -w') $<

$(BUILD)/$(LANGUAGES)/calls-c-go: $(LANGUAGES)/calls_c.go
	@$(GO_BUILD) $<

# lld leaves the table without a section of its own, and without the address of the code.
$(BUILD)/$(LANGUAGES)/calls-c-go-stripped: $(LANGUAGES)/calls_c.go
	@$(GO_BUILD) -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld' $<

$(BUILD)/$(LANGUAGES)/busy-rust $(BUILD)/$(LANGUAGES)/busy-rust-v0: $(LANGUAGES)/busy.rs
	@mkdir -p $@.work
	@/usr/bin/rustc -O -C link-arg=-Wl,--build-id $(if $(findstring v0,$(@F)),-C symbol-mangling-version=v0) \
		--out-dir $@.work $< && mv $@.work/busy $@

$(BUILD)/$(LANGUAGES)/templates: $(LANGUAGES)/templates.cc
	@mkdir -p $(@D)
	@g++ -std=c++23 -o $@ $<
