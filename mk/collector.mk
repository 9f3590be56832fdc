# What the collector's tests need.
TEST_PACKAGES += linux-perf golang-go g++ make

$(BUILD)/tests/programs/old_perf: PROGRAM_FLAGS = -shared -fPIC
