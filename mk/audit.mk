# The audit tests run the real auditd in a guest, and the log benchmark runs ausearch.
TEST_PACKAGES += auditd
BENCH_PACKAGES += auditd
