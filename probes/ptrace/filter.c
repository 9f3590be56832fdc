/* Builds the seccomp filter from the table of watched calls. */
#include "probes/ptrace/filter.h"

#include "probes/calls.h"
#include "probes/ptrace/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STOP SCMP_ACT_TRACE(FILTER_MARK)
#define BINARY_SEARCH 2

static int call_add(scmp_filter_ctx filter, const struct watched_call *call)
{
	int number = seccomp_syscall_resolve_name(call->name);
	struct scmp_arg_cmp conditions[2];
	unsigned int count = 0;
	int result = 0;

	/* A call that this libseccomp has no name for is one that it can't filter. */
	if (number == __NR_SCMP_ERROR)
		return 0;
	if (call->input_argument >= 0 && !call->request_count)
		conditions[count++] = SCMP_CMP(call->input_argument, SCMP_CMP_NE, 0);
	if (!call->request_count)
		return seccomp_rule_add_array(filter, STOP, number, count, conditions);
	/* The kernel ignores the upper half of a request. */
	for (int i = 0; i < call->request_count && !result; i++)
		result = seccomp_rule_add(filter, STOP, number, 1,
					  SCMP_CMP(call->request_argument, SCMP_CMP_MASKED_EQ,
						   UINT32_MAX, call->requests[i]));
	return result;
}

static int rules_add(scmp_filter_ctx filter)
{
	int result = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
			     ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_SEARCH);

	for (int i = 1; i < MACHINE_ARCH_COUNT && !result; i++)
		result = seccomp_arch_add(filter, machine_arches[i]);
	for (size_t i = 0; i < watched_call_count && !result; i++)
		result = call_add(filter, &watched_calls[i]);

	/* A filter can't tell a signalfd from another descriptor, except by the size read. */
	result = result
			 ?: seccomp_rule_add(filter, STOP, SCMP_SYS(read), 2,
					     SCMP_A0(SCMP_CMP_GT, STDERR_FILENO),
					     SCMP_A2(SCMP_CMP_EQ, sizeof(struct signalfd_siginfo)));
	result = result ?: seccomp_rule_add(filter, STOP, SCMP_SYS(signalfd4), 0);

	/* A child that escaped the tracer would keep the filter, and its calls would fail. */
	return result
		       ?: seccomp_rule_add(
				  filter, STOP, SCMP_SYS(clone), 1,
				  SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_UNTRACED, CLONE_UNTRACED));
}

/* The longest program that the kernel takes fits in a pipe. */
static int program_export(scmp_filter_ctx filter, GBytes **program)
{
	struct sock_filter instructions[BPF_MAXINSNS];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -errno;

	int result = seccomp_export_bpf(filter, ends[1]);
	ssize_t size = read(ends[0], instructions, sizeof(instructions));

	close(ends[0]);
	close(ends[1]);
	if (result || size <= 0)
		return result ?: -EIO;
	*program = g_bytes_new(instructions, size);
	return 0;
}

GBytes *filter_build(GError **error)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	GBytes *program = NULL;
	int result = filter ? rules_add(filter) ?: program_export(filter, &program) : -ENOMEM;

	seccomp_release(filter);
	if (result)
		fail(error, -result, "can't build the seccomp filter: %s; --depth light needs none",
		     g_strerror(-result));
	return program;
}

static int program_load(const struct sock_fprog *program)
{
	/* Without the flag, some kernels slow a filtered program down with mitigations. */
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		    program) == 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0)
		return 0;
	return errno;
}

int filter_install(GBytes *program)
{
	const struct sock_fprog loaded = {
		.len = g_bytes_get_size(program) / sizeof(struct sock_filter),
		.filter = (void *)g_bytes_get_data(program, NULL),
	};
	int result = program_load(&loaded);

	/* Only those who must give up set-user-id programs do. */
	if (result == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		result = program_load(&loaded);
	return result;
}
