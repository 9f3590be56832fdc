# What the watcher's tests and benchmarks need. Installing Prometheus would start its servers.
TEST_NEEDS += $(BUILD)/prometheus/usr/bin/promtool

$(BUILD)/prometheus/usr/bin/promtool:
	@echo "fetch promtool and node exporter"
	@mk/packages.sh unpack $(BUILD)/prometheus prometheus prometheus-node-exporter
	@touch $@
BENCH_PACKAGES += libbpf-tools
