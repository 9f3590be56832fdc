/* Copies stacks and mappings out of a stopped thread. The keeper never opens a target's binary. */
#include "probes/ptrace/capture.h"

#include "probes/ptrace/glance.h"

#define PAGE 4096ULL
#define STORM_CHECK_NS NS_PER_MS

/* How far beyond its stack's end a frame may have put the stack pointer. */
#define OVERSHOOT_MAX (1 << 20)

/*
 * A number that changes when code is mapped or unmapped: the size of the address space does, and
 * where new code takes the exact place of old, running it takes a page fault. 0 if unknown.
 */
static uint64_t layout_read(pid_t tid, uint64_t *stack_start)
{
	struct glance glance;

	if (!glance_take(tid, &glance))
		return 0;
	*stack_start = glance.stack_start;
	return glance.faults << 36 ^ glance.size / PAGE;
}

static void keep_executable_lines(char *maps)
{
	char *kept = maps;

	for (char *line = maps, *end; (end = strchr(line, '\n')); line = end + 1) {
		const char *permissions = memchr(line, ' ', end - line);

		if (permissions && end - permissions > 3 && permissions[3] == 'x')
			kept = (char *)memmove(kept, line, end + 1 - line) + (end + 1 - line);
	}
	*kept = '\0';
}

/* Sends the executable mappings if they have changed. Returns where the main stack starts. */
static uint64_t mappings_send(struct thread *thread)
{
	struct process *process = thread->process;
	uint64_t stack_start = 0;
	uint64_t layout = layout_read(thread->tid, &stack_start);

	if (layout && layout == process->layout)
		return stack_start;

	g_autofree char *maps = proc_read(thread->tid, "maps", NULL);

	if (!maps)
		return stack_start;
	keep_executable_lines(maps);

	uint64_t digest = (uint64_t)strlen(maps) << 32 | g_str_hash(maps);

	if (digest == process->maps_digest ||
	    channel_send_maps(process->tracer->channel, process->pid, maps)) {
		process->maps_digest = digest;
		process->layout = layout;
	}
	return stack_start;
}

/* A thread that sends again and again from one place is not asked each time. */
static uint64_t mappings_check(struct thread *thread)
{
	struct maps_check *last = &thread->maps_check;
	const struct machine *machine = &thread->machine;
	uint64_t now = thread->process->tracer->now;

	if (!thread->send || last->ip != machine->ip || last->sp != machine->sp ||
	    now - last->time > STORM_CHECK_NS)
		*last = (struct maps_check){ machine->ip, machine->sp, now, mappings_send(thread) };
	return last->stack_start;
}

/* Appends the stack above `sp` to the capture, as its copy number `index`. */
static void stack_copy(struct capture *capture, int index, pid_t tid, uint64_t sp, size_t size,
		       uint64_t stack_start)
{
	uint8_t *bytes = capture->bytes + (index ? capture->copies[0].size : 0);
	uint64_t address = sp - RED_ZONE;

	/* After an overflow, the stack pointer is in or beyond the guard. */
	for (; address < sp + OVERSHOOT_MAX; address = (address | (PAGE - 1)) + 1) {
		/* Above the first frame of the main stack lie the arguments and the environment. */
		size_t wanted =
			stack_start > address ? MIN(size, stack_start + 64 - address) : size;
		size_t count = memory_read_some(tid, address, bytes, wanted);

		if (count) {
			capture->copies[index].address = address;
			capture->copies[index].size = count;
			return;
		}
	}
}

/* Where a handler that runs on an alternate stack may have interrupted the thread; or 0. */
static uint64_t interrupted_sp(const struct thread *thread, const struct capture *capture)
{
	const uint64_t candidates[] = { thread->handling.sp, thread->handling.outer_sp };

	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
		if (candidates[i] - capture->copies[0].address >= capture->copies[0].size)
			return candidates[i];
	return 0;
}

struct capture *capture_take(struct thread *thread, enum capture_size size)
{
	if (!channel_wants_stack(thread->process->tracer->channel, size == CAPTURE_DEATH))
		return NULL;

	uint64_t stack_start = mappings_check(thread);
	struct capture *capture = g_malloc(sizeof(*capture) + 2 * (size_t)size);

	*capture = (struct capture){ .pid = thread->process->pid,
				     .registers = thread->machine.registers,
				     .compat = thread->machine.compat };
	stack_copy(capture, 0, thread->tid, thread->machine.sp, size, stack_start);

	uint64_t other = interrupted_sp(thread, capture);

	if (other)
		stack_copy(capture, 1, thread->tid, other, size, stack_start);
	return capture;
}

void capture_emit(struct thread *thread, enum capture_size size, const struct event *event)
{
	struct capture *capture = capture_take(thread, size);

	channel_send_event(thread->process->tracer->channel, event, capture);
	g_free(capture);
}
