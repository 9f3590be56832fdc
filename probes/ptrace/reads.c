/* Reads the siginfo that sigwait and signalfd hand to their callers. */
#include "probes/ptrace/reads.h"

#include "probes/ptrace/delivery.h"

#include <sys/signalfd.h>

/* A 32-bit siginfo has no padding before its union, whose first fields are all ints. */
static void siginfo_widen(siginfo_t *info)
{
	char *fields = (char *)&info->si_pid;
	int fd;

	memmove(fields, fields - sizeof(int), 4 * sizeof(int));
	memcpy(&fd, fields + sizeof(int), sizeof(fd));
	if (via_from_siginfo(info->si_signo, info->si_code) == VIA_DESCRIPTOR)
		info->si_fd = fd;
}

static void sigwait_end(struct thread *thread)
{
	uint64_t address = thread->call.arguments[1];
	siginfo_t info;

	if (thread->call.result <= 0)
		return;

	bool known = address && memory_read(thread->tid, address, &info, sizeof(info));

	if (!known)
		info = (siginfo_t){ .si_signo = thread->call.result };
	else if (thread->machine.compat_call)
		siginfo_widen(&info);
	delivery_read(thread, &info, known, VIA_SIGWAIT);
}

static void signalfd_end(struct thread *thread)
{
	struct signalfd_siginfo record;

	for (int64_t at = 0; at + (int64_t)sizeof(record) <= thread->call.result;
	     at += sizeof(record)) {
		if (!memory_read(thread->tid, thread->call.arguments[1] + at, &record,
				 sizeof(record)))
			return;

		siginfo_t info = { .si_signo = record.ssi_signo, .si_code = record.ssi_code };
		enum via via = via_from_siginfo(info.si_signo, info.si_code);

		if (via == VIA_POSIX_TIMER) {
			info.si_timerid = record.ssi_tid;
		} else if (via == VIA_DESCRIPTOR) {
			info.si_fd = record.ssi_fd;
		} else {
			info.si_pid = record.ssi_pid;
			info.si_uid = record.ssi_uid;
		}
		delivery_read(thread, &info, true, VIA_SIGNALFD);
	}
}

static bool reads_signalfd(const struct thread *thread)
{
	const uint64_t *arguments = thread->call.arguments;

	if (arguments[2] < sizeof(struct signalfd_siginfo))
		return false;

	g_autofree char *object = proc_descriptor_object(thread->tid, arguments[0]);

	return !g_strcmp0(object, "anon_inode:[signalfd]");
}

void read_begin(struct thread *thread)
{
	const char *name = machine_call_name(&thread->machine);

	if (g_str_has_prefix(name, "rt_sigtimedwait"))
		thread->call_end = sigwait_end;
	else if (g_str_equal(name, "read") && reads_signalfd(thread))
		thread->call_end = signalfd_end;
	else if (g_str_equal(name, "signalfd4") && thread->process->tracer->filtered)
		process_emit_blind_spot(thread->process, BLIND_SIGNALFD);
}
