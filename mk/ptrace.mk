# The ptrace tests drive a real shell on a terminal, give a file capabilities, and use a rival tracer.
TEST_PACKAGES += bash libcap2-bin strace
