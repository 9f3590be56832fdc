# The soak run: tests/soak.py.
SOAK_SECONDS ?= 600
.PHONY: soak

soak: products $(BUILD)/tests/programs/self_checking ## look for harm and leaks over SOAK_SECONDS, as root
	@BUILD=$(BUILD) PYTHONPATH=tests/e2e $(PYTHON) tests/soak.py $(SOAK_SECONDS) $(BPFTOOL)
