/* The seccomp filter of the readers. */
#include "probes/imports/confine.h"

#include "core/command.h"
#include "probes/imports/overrun.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WRITING_FLAGS (O_ACCMODE | O_CREAT | O_TRUNC)

static const char reading_calls[] =
	"read readv pread64 write writev lseek close fstat newfstatat stat lstat statx fstatfs "
	"statfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd fadvise64 fsync "
	"fdatasync dup poll ppoll mmap munmap mremap mprotect madvise brk futex set_robust_list "
	"rseq sched_yield sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack "
	"restart_syscall clock_gettime clock_nanosleep gettimeofday getrandom getrusage sysinfo "
	"uname getpid gettid getuid geteuid getgid getegid exit exit_group";

static const char debuginfod_calls[] =
	"socket socketpair connect bind sendto sendmsg sendmmsg recvfrom recvmsg shutdown "
	"getsockname getpeername getsockopt setsockopt pipe2 eventfd2 pselect6 open openat mkdir "
	"mkdirat rename renameat unlink unlinkat rmdir fchmod utimensat ftruncate flock";

/* Calls that are harmless with one value of an argument. */
static const struct {
	int call;
	unsigned argument;
	uint32_t mask;
	uint32_t value;
} narrow_calls[] = {
	{ SCMP_SYS(open), 1, WRITING_FLAGS, O_RDONLY },
	{ SCMP_SYS(openat), 2, WRITING_FLAGS, O_RDONLY },
	{ SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETFD },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFL },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_SETFL },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_DUPFD_CLOEXEC },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETLK },
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_OFD_GETLK },
	{ SCMP_SYS(ioctl), 1, UINT32_MAX, TCGETS },
	{ SCMP_SYS(ioctl), 1, UINT32_MAX, TIOCGWINSZ },
	{ SCMP_SYS(ioctl), 1, UINT32_MAX, FIONREAD },
	{ SCMP_SYS(prctl), 0, UINT32_MAX, PR_SET_NAME },
	{ SCMP_SYS(prlimit64), 0, UINT32_MAX, 0 },
};

static bool confined;

/* In a sanitized build, the leak check would fail at exit, since it works by tracing. */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
	return confined;
}

static void calls_allow(scmp_filter_ctx filter, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, " ", -1);

	for (char **name = names; *name; name++)
		seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
}

void reader_confine(void)
{
	/* With ENOSYS, libraries fall back from calls that a filter can't inspect, like clone3. */
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	const char *servers = g_getenv("DEBUGINFOD_URLS");

	overrun_watch();
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	calls_allow(filter, reading_calls);
	if (servers && *servers)
		calls_allow(filter, debuginfod_calls);
	for (size_t i = 0; i < G_N_ELEMENTS(narrow_calls); i++)
		seccomp_rule_add(filter, SCMP_ACT_ALLOW, narrow_calls[i].call, 1,
				 SCMP_CMP(narrow_calls[i].argument, SCMP_CMP_MASKED_EQ,
					  narrow_calls[i].mask, narrow_calls[i].value));
	seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1,
			 SCMP_A0(SCMP_CMP_EQ, getpid()));

	int result = seccomp_load(filter);

	confined = result >= 0;
	if (!confined)
		command_fail(0, "reading without a seccomp sandbox, which this host refuses: %s",
			     g_strerror(-result));
	seccomp_release(filter);
}
