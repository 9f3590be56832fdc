# The reports: pprof's messages, the page's embedded files and their linters, and the README's parts.
PAGE := reports/html
PAGE_STYLES := $(sort $(wildcard $(PAGE)/style/*.css))
PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard $(PAGE)/script/*.js))) $(PAGE)/script/main.js

BROWSER_PACKAGES := chromium chromium-driver python3-selenium fonts-dejavu-core
TEST_PACKAGES += $(BROWSER_PACKAGES) golang-go
BENCH_PACKAGES += $(BROWSER_PACKAGES) time
LINT_PACKAGES += eslint node-typescript
GENERATED += $(addprefix $(BUILD)/generated/,pprof.pb-c.h page.html.inc page.css.inc page.js.inc)
LINTERS += lint-page

$(BUILD)/generated/pprof.pb-c.c $(BUILD)/generated/pprof.pb-c.h &: reports/exports/pprof.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/libsigwatch.a: $(call objects,$(BUILD)/generated/pprof.pb-c.c)

# Standard input as the initialiser of a C string.
EMBED = { od -An -v -tx1 | sed "s/ \(..\)/'\\\\x\1',/g"; echo 0; }

$(BUILD)/generated/page.html.inc: $(PAGE)/page.html
	@mkdir -p $(@D)
	@cat $^ | $(EMBED) > $@

$(BUILD)/generated/page.css.inc: $(PAGE_STYLES)
	@mkdir -p $(@D)
	@cat $^ | $(EMBED) > $@

# The modules become one, so their top-level names must differ and each import must fit one line.
$(BUILD)/generated/page.js.inc: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	@sed -e '/^import /d' -e 's/^export //' $^ | $(EMBED) > $@

.PHONY: lint-page readme

lint-page:
	@NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(PAGE)/script
	@tsc --project $(PAGE)/script

$(BUILD)/tests/programs/scripted_recording: $(call objects,tests/programs/scripted_recording.c) \
		$(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

readme: ## regenerate the README's verdict and picture from the demo; needs root
	@mk/packages.sh install $(BUILD_PACKAGES) $(BROWSER_PACKAGES) python3-pytest
	@$(MAKE) products $(DEMO_PROGRAMS)
	@BUILD=$(BUILD) $(PYTHON) tests/e2e/readme.py
