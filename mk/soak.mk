# The soak run: tests/soak.py. A recorder's memory takes some 200 seconds to level off.
SOAK_SECONDS ?= 600
.PHONY: soak

soak: products $(BUILD)/tests/programs/self_checking ## look for harm and leaks over SOAK_SECONDS, as root
	@BUILD=$(BUILD) PYTHONPATH=tests/e2e $(PYTHON) tests/soak.py $(SOAK_SECONDS) $(BPFTOOL)
