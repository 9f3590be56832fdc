# The benchmarks: tests/bench/bench_*.py, each beside its peers in one run.
BENCH_PACKAGES += elfutils

.PHONY: bench

bench: ## measure against the peers; BENCH='collect watch' picks some, LOWER_PARANOID=1 lets samply run
	@mk/packages.sh install $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@$(MAKE) test-needs
	@BUILD=$(BUILD) $(PYTHON) tests/bench/run.py $(if $(LOWER_PARANOID),--lower-paranoid) \
		$(if $(ROUNDS),--rounds $(ROUNDS)) $(BENCH)
