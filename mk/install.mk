# Installation and the Debian package.
PREFIX ?= /usr/local
TO = $(DESTDIR)$(PREFIX)
MANUALS := $(BUILD)/man/sigwatch.1 $(BUILD)/man/collect.1
TEST_PACKAGES += dpkg-dev man-db stress-ng zstd

.PHONY: install uninstall deb

$(BUILD)/man/%.1: $(BUILD)/% packaging/%.man packaging/manual.sh
	@mkdir -p $(@D)
	@packaging/manual.sh $< packaging/$*.man > $@

# The reproducers keep their symbols: verdicts are checked for their functions' names.
install: all ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	@$(MAKE) $(MANUALS)
	install -D -t '$(TO)/bin' $(BUILD)/sigwatch $(BUILD)/collect
	@install -D -t '$(TO)/libexec/sigwatch' $(LIBEXEC_FILES)
	@install -D -m 644 -t '$(TO)/share/man/man1' $(MANUALS)
	@install -D -m 644 -t '$(TO)/share/doc/sigwatch' README.md CHANGELOG.md
	@install -D -m 644 -t '$(TO)/share/doc/sigwatch/docs' docs/*.*
	@install -D -m 644 -t '$(TO)/share/doc/sigwatch/docs/images' docs/images/*
	@install -D -m 644 -t '$(TO)/share/doc/sigwatch/packaging' packaging/alerts.yml
	@install -D -m 644 packaging/completion.bash '$(TO)/share/bash-completion/completions/sigwatch'
	@ln -sf sigwatch '$(TO)/share/bash-completion/completions/collect'
	@install -D -m 644 -t '$(TO)/lib/systemd/system' packaging/sigwatch.service
	@sed -i 's|@PREFIX@|$(PREFIX)|' '$(TO)/lib/systemd/system/sigwatch.service' \
		$(foreach page,$(notdir $(MANUALS)),'$(TO)/share/man/man1/$(page)')

uninstall: ## remove what `make install` put there
	rm -rf '$(TO)/libexec/sigwatch' '$(TO)/share/doc/sigwatch' '$(TO)/lib/systemd/system/sigwatch.service'
	rm -f $(foreach name,sigwatch collect,'$(TO)/bin/$(name)' '$(TO)/share/man/man1/$(name).1' \
		'$(TO)/share/bash-completion/completions/$(name)')

deb: ## build a Debian package in the build folder
	@mk/packages.sh install $(BUILD_PACKAGES) dpkg-dev
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb
	@strip $(BUILD)/deb/usr/bin/*
	@packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)
