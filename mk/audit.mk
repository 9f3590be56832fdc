# The audit tests run the real auditd in a guest, and the log benchmark runs ausearch. Installing
# their package would start auditd here, so it is only unpacked, beside the libraries that it needs.
AUDITD_LIBRARIES := libauparse0 libcap-ng0 libgssapi-krb5-2 libwrap0
TEST_PACKAGES += $(AUDITD_LIBRARIES)
BENCH_PACKAGES += $(AUDITD_LIBRARIES)
TEST_NEEDS += $(BUILD)/auditd/sbin/auditd

$(BUILD)/auditd/sbin/auditd:
	@echo "fetch auditd"
	@mk/packages.sh unpack $(BUILD)/auditd auditd
	@[ -d $(@D) ] || ln -s usr/sbin $(@D)
	@touch $@
