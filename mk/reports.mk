# The reports: pprof's messages, the page's embedded files and their linters, and the README's parts.
PAGE := reports/html
PAGE_STYLES := $(sort $(wildcard $(PAGE)/style/*.css))
PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard $(PAGE)/script/*.js))) $(PAGE)/script/main.js

BROWSER_PACKAGES := chromium chromium-driver python3-selenium fonts-dejavu-core
TEST_PACKAGES += $(BROWSER_PACKAGES) golang-go
BENCH_PACKAGES += $(BROWSER_PACKAGES) time
GENERATED += $(addprefix $(BUILD)/generated/,pprof.pb-c.h page.css page.js)
LINTERS += lint-page

$(BUILD)/generated/pprof.pb-c.c $(BUILD)/generated/pprof.pb-c.h &: reports/exports/pprof.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/libsigwatch.a: $(call objects,$(BUILD)/generated/pprof.pb-c.c)

$(BUILD)/generated/page.css: $(PAGE_STYLES)
	@mkdir -p $(@D)
	@cat $^ > $@

# The modules become one, so their top-level names must differ and each import must fit one line.
$(BUILD)/generated/page.js: $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	@sed -e '/^import /d' -e 's/^export //' $^ > $@

.PHONY: lint-page readme

$(PAGE)/node_modules/.package-lock.json: $(PAGE)/package-lock.json
	@cd $(PAGE) && npm ci --engine-strict --ignore-scripts --no-audit --no-fund --loglevel=error

lint-page: $(PAGE)/node_modules/.package-lock.json
	@cd $(PAGE) && node --run lint

$(BUILD)/tests/programs/scripted_recording: $(call objects,tests/programs/scripted_recording.c) \
		$(BUILD)/libsigwatch.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

readme: ## regenerate the README's verdict and picture from the demo; needs root
	@mk/packages.sh install $(BUILD_PACKAGES) $(BROWSER_PACKAGES) python3-pytest
	@$(MAKE) products $(DEMO_PROGRAMS)
	@BUILD=$(BUILD) $(PYTHON) tests/e2e/readme.py
