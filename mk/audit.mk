# The audit tests run the real auditd and journald in a guest; the log benchmark runs ausearch.
TEST_PACKAGES += auditd systemd
BENCH_PACKAGES += auditd
