/*
 * Stops a command and unwinds it twice: with our unwinder, from a copy of the stack, and with
 * libdw's. Prints a line for each stop: how our stack ended, how libdw's compares, and the frames.
 *
 *   trace_stacks signals COUNT CMD...   at each signal
 *   trace_stacks steps COUNT CMD...     at each instruction after the first signal
 *   trace_stacks samples COUNT CMD...   after each 300 microseconds of its CPU time
 *
 * SEARCH_DIR names a folder of debug files. With FEW_REGISTERS, only ip and sp are known.
 */
#include "core/stacks/spaces.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static struct spaces *spaces;
static Dwfl *dwfl;
static pid_t pid;

struct comparison {
	const struct stack *ours;
	uint32_t depth;
	bool differs;
};

static bool memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

static void read_mappings(void)
{
	static const Dwfl_Callbacks callbacks = { dwfl_linux_proc_find_elf, no_debug_file };

	spaces_load(spaces, pid);
	dwfl = dwfl ?: dwfl_begin(&callbacks);
	dwfl_report_begin(dwfl);
	dwfl_linux_proc_report(dwfl, pid);
	dwfl_report_end(dwfl, NULL, NULL);
	if (dwfl_pid(dwfl) != pid)
		dwfl_linux_proc_attach(dwfl, pid, true);
}

static int compare_frame(Dwfl_Frame *state, void *context)
{
	struct comparison *comparison = context;
	Dwarf_Addr address;
	bool interrupted;

	if (!dwfl_frame_pc(state, &address, &interrupted))
		return DWARF_CB_ABORT;
	if (comparison->depth == comparison->ours->depth) {
		comparison->differs = true;
		return DWARF_CB_ABORT;
	}

	const struct frame *ours = comparison->ours->frames[comparison->depth++];
	const struct frame *theirs = spaces_frame(spaces, pid, address - !interrupted);

	/* libdw takes the trampoline's address as exact, and we as a return address. */
	comparison->differs |= ours != theirs && !frame_is_signal_frame(ours);
	return DWARF_CB_OK;
}

static void print_stack(const struct user_regs_struct *user)
{
	static char bytes[65536];
	struct unwind_input input = { .copies = { { user->rsp, bytes } }, .read = memory_read };
	struct iovec local = { bytes, sizeof(bytes) },
		     remote = { (void *)user->rsp, sizeof(bytes) };
	ssize_t copied = process_vm_readv(pid, &local, 1, &remote, 1, 0);

	input.copies[0].size = MAX(copied, 0);
	registers_from_user(&input.registers, user);
	if (getenv("FEW_REGISTERS"))
		input.registers.known = 1U << REGISTER_IP | 1U << REGISTER_SP;

	struct comparison comparison = { spaces_stack(spaces, pid, &input) };
	const struct stack *stack = comparison.ours;

	dwfl_getthread_frames(dwfl, pid, compare_frame, &comparison);
	printf("%s\t%s\t", stack_end_name(stack->end),
	       comparison.differs                 ? "differs"
	       : comparison.depth == stack->depth ? "same"
						  : "shorter");
	for (uint32_t i = stack->depth; i--;)
		printf("%s%s", frame_name(stack->frames[i]), i ? ";" : "");
	putchar('\n');
	stack_unref(stack);
}

/* Returns the signal to pass on, or -1 when the command has ended. */
static int next_stop(void)
{
	int status;

	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return -1;
	return WSTOPSIG(status) == SIGTRAP || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
}

/* Time on the clock would give a loaded machine the same stack again and again. */
static void let_it_work(void)
{
	struct timespec start, now;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &start))
		return;
	for (int i = 0; i < 1000 && !usleep(100) && !clock_gettime(clock, &now); i++)
		if ((now.tv_sec - start.tv_sec) * NS_PER_S + now.tv_nsec - start.tv_nsec >
		    300 * NS_PER_US)
			break;
}

static void trace(const char *mode, int count)
{
	bool stepping = false;
	struct user_regs_struct user;

	for (int signo = next_stop(); count && signo >= 0;) {
		ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, pid, 0, signo);
		if (g_str_equal(mode, "samples")) {
			let_it_work();
			kill(pid, SIGSTOP);
		}
		signo = next_stop();
		if (signo < 0 || ptrace(PTRACE_GETREGS, pid, 0, &user))
			break;
		if (!stepping || (long)user.orig_rax >= 0)
			read_mappings();
		print_stack(&user);
		stepping = g_str_equal(mode, "steps");
		count--;
	}
}

int main(int argc, char **argv)
{
	const char *search_dirs[] = { getenv("SEARCH_DIR"), NULL };

	if (argc < 4)
		return 2;
	pid = fork();
	if (!pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[3], argv + 3);
		_exit(127);
	}
	spaces = spaces_new(&(struct spaces_options){ .live = true, .search_dirs = search_dirs });
	trace(argv[1], atoi(argv[2]));
	if (!waitpid(pid, NULL, WNOHANG))
		kill(pid, SIGKILL);
	spaces_free(spaces);
	return 0;
}
