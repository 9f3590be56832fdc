/* A core file as events: the process, each thread's stack, the fatal signal and the exit. */
#include "core/stacks/spaces.h"
#include "probes/calls.h"
#include "probes/imports/core_file.h"
#include "probes/imports/imports.h"

#include <linux/audit.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/user.h>

#define VDSO_SIZE_MAX (1 << 20)

/* In the frame that the kernel pushes, the siginfo follows a ucontext with a 64-bit mask. */
#define SIGINFO_OFFSET (offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t))
#define CONTEXT_SLOT(slot) (offsetof(ucontext_t, uc_mcontext) + 8 * (slot))

struct reading {
	struct core_file core;
	struct event_sink sink;
	struct spaces *spaces;
	pid_t pid;
	const struct identity *identity;
	GHashTable *missing; /* the modules already reported as not found */
};

/* A thread with its stack. */
struct thread {
	const struct elf_prstatus *status;
	struct user_regs_struct registers;
	const struct stack *stack;
	uint64_t signal_context;
};

static struct event blank(const struct reading *reading, enum event_type type, pid_t tid)
{
	return event_blank(type, FROM_CORE, 0, reading->pid, tid);
}

static void emit_blind_spot(const struct reading *reading, const char *text, const char *remedy)
{
	struct event event = blank(reading, EVENT_BLIND_SPOT, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(reading->sink, &event);
}

static void map_files(struct reading *reading)
{
	const struct core_file *core = &reading->core;
	g_autoptr(GHashTable) first_pages = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < core->mappings->len; i++) {
		const struct core_range *range =
			&g_array_index(core->mappings, struct core_range, i);
		const struct core_range *segment = core_range_find(core->segments, range->start);
		struct span memory = core_file_memory(core, range->start);
		struct mapping mapping = { range->start, range->end - range->start,
					   range->file_offset, range->path };

		if (!range->file_offset && memory.size >= FIRST_PAGE_SIZE)
			g_hash_table_insert(first_pages, (char *)range->path, (void *)memory.bytes);
		mapping.first_page = g_hash_table_lookup(first_pages, range->path);
		/* gdb lists no segment for code that it leaves out. */
		if (!segment || segment->flags & PF_X)
			spaces_map(reading->spaces, reading->pid, &mapping);
	}
}

static void map_the_rest(struct reading *reading)
{
	const struct core_file *core = &reading->core;
	uint64_t vdso = core_file_auxiliary(core, AT_SYSINFO_EHDR);

	for (size_t i = 0; i < core->segments->len; i++) {
		const struct core_range *range =
			&g_array_index(core->segments, struct core_range, i);
		struct mapping mapping = { range->start, range->end - range->start };

		if (range->start == vdso && range->dumped.size == mapping.size &&
		    mapping.size <= VDSO_SIZE_MAX) {
			mapping.path = MODULE_VDSO;
			mapping.contents = range->dumped.bytes;
		}
		if (range->flags & PF_X && !core_range_find(core->mappings, range->start))
			spaces_map(reading->spaces, reading->pid, &mapping);
	}
}

static void emit_opening(struct reading *reading)
{
	const struct core_file *core = &reading->core;
	const struct core_range *program =
		core_range_find(core->mappings, core_file_auxiliary(core, AT_ENTRY));
	g_autofree char *name = g_strndup(core->process.pr_fname, sizeof(core->process.pr_fname));
	g_auto(GStrv) arguments = core_file_arguments(core);
	struct identity draft = IDENTITY_UNKNOWN;
	struct event event = event_blank(EVENT_START, FROM_CORE, 0, 0, 0);

	event.start.backends = (const char *const[]){ "core", NULL };
	event.start.signal_frame_size = core_file_auxiliary(core, AT_MINSIGSTKSZ);
	event_emit(reading->sink, &event);

	draft.pid = reading->pid;
	draft.uid = core->process.pr_pid ? core->process.pr_uid : UID_UNKNOWN;
	draft.comm = *name ? name : NULL;
	draft.exe = program ? program->path : NULL;
	draft.cmdline = (const char *const *)arguments;
	reading->identity = identity_new(&draft);
	event = blank(reading, EVENT_PROCESS, reading->pid);
	event.snapshot = true;
	event.process = (struct process_event){ reading->identity, .group = core->process.pr_pgrp,
						.session = core->process.pr_sid };
	event_emit(reading->sink, &event);

	emit_blind_spot(reading,
			"a core shows only the last moment: not earlier signals, who set a handler "
			"or timer, or a sender's name",
			"sigwatch -- COMMAND");
	if (!core->x86)
		emit_blind_spot(reading, "stacks are read only from x86-64 cores",
				"gdb PROGRAM CORE");
}

static bool memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
	return span_copy(core_file_memory(context, address), 0, buffer, size);
}

static void report_missing_binary(struct reading *reading, const struct raw_stack *raw,
				  const struct stack *stack)
{
	for (size_t i = 0; i < raw->depth; i++) {
		const struct module *module = stack->frames[i]->module;

		if (!raw_frame_lacks_binary(&raw->frames[i]) ||
		    !g_hash_table_add(reading->missing, (void *)module))
			continue;

		g_autofree char *text = g_strdup_printf(
			"%s is missing or is another build, so stacks through it are cut short",
			module->path);

		emit_blind_spot(reading, text, "--search-dir FOLDER, with the build that crashed");
	}
}

static struct thread thread_read(struct reading *reading, size_t index)
{
	struct thread thread = { &g_array_index(reading->core.threads, struct elf_prstatus,
						index) };
	struct unwind_input input = { .read = memory_read, .read_context = &reading->core };
	struct raw_stack raw;

	if (!reading->core.x86)
		return thread;
	memcpy(&thread.registers, thread.status->pr_reg, sizeof(thread.registers));
	registers_from_user(&input.registers, &thread.registers);
	spaces_unwind(reading->spaces, reading->pid, &input, &raw);
	thread.stack = raw_stack_name(reading->spaces, raw.frames, raw.depth, raw.end);
	thread.signal_context = raw.signal_context;
	report_missing_binary(reading, &raw, thread.stack);
	return thread;
}

static void emit_thread(const struct reading *reading, const struct thread *thread)
{
	struct event event = blank(reading, EVENT_THREAD, thread->status->pr_pid);

	event.snapshot = true;
	event.stack = thread->stack;
	event.thread.state = THREAD_STOPPED;
	event.thread.blocked = thread->status->pr_sighold;
	event.thread.pending = thread->status->pr_sigpend;
	if (reading->core.x86 && (int)thread->registers.orig_rax >= 0)
		event.thread.syscall = syscall_name(AUDIT_ARCH_X86_64, thread->registers.orig_rax);
	event_emit(reading->sink, &event);
}

static void emit_region(const struct reading *reading, pid_t tid, uint64_t address)
{
	const struct core_range *segment = core_range_find(reading->core.segments, address);
	const struct core_range *file = core_range_find(reading->core.mappings, address);
	struct event event = blank(reading, EVENT_REGION, tid);

	/* Only the kernel lists every segment. */
	if (!segment && reading->core.from_debugger)
		return;
	event.region.address = address;
	if (segment) {
		event.region.mapped = true;
		event.region.start = segment->start;
		event.region.end = segment->end;
		event.region.protection = (segment->flags & PF_R ? PROT_READ : 0) |
					  (segment->flags & PF_W ? PROT_WRITE : 0) |
					  (segment->flags & PF_X ? PROT_EXEC : 0);
		event.region.path = file ? file->path : NULL;
		event.region.file_offset = file ? file->file_offset + address - file->start : 0;
	}
	event_emit(reading->sink, &event);
}

static struct event signal_of(const struct reading *reading, const siginfo_t *info, pid_t tid)
{
	struct event event = blank(reading, EVENT_SIGNAL, tid);

	event.via = via_from_siginfo(info->si_signo, info->si_code);
	event.signal.signo = info->si_signo;
	event.signal.code = info->si_code;
	event.signal.action = ACTION_DEFAULT;
	if (event.via == VIA_FAULT || event.via == VIA_TGKILL || event.via == VIA_SECCOMP)
		event.signal.scope = SCOPE_THREAD;
	if (event.via == VIA_FAULT && info->si_code != SI_KERNEL) {
		event.signal.address = (uint64_t)info->si_addr;
		emit_region(reading, tid, event.signal.address);
	}
	return event;
}

/*
 * Crash reporters catch a fault and then abort. The fault's siginfo is still on the stack if the
 * handler asked for it; otherwise that space holds old bytes, so it must agree with the context.
 */
static void emit_handled_fault(const struct reading *reading, const struct thread *thread)
{
	struct span frame = core_file_memory(&reading->core, thread->signal_context);
	const struct stack *whole = thread->stack;
	siginfo_t info;

	if (!thread->signal_context || !span_copy(frame, SIGINFO_OFFSET, &info, sizeof(info)) ||
	    info.si_code == SI_KERNEL || via_from_siginfo(info.si_signo, info.si_code) != VIA_FAULT)
		return;

	bool of_memory = info.si_signo == SIGSEGV || info.si_signo == SIGBUS;
	uint32_t first = whole->depth;

	if ((uint64_t)info.si_addr != span_u64(frame, CONTEXT_SLOT(of_memory ? REG_CR2 : REG_RIP)))
		return;
	while (first && !frame_is_signal_frame(whole->frames[first - 1]))
		first--;

	struct stack *stack = stack_new(whole->depth - first, whole->end);
	struct event event = signal_of(reading, &info, thread->status->pr_pid);
	struct event delivery = blank(reading, EVENT_DELIVERY, event.tid);

	memcpy(stack->frames, whole->frames + first, stack->depth * sizeof(void *));
	event.stack = delivery.stack = stack;
	event.signal.sender_tid = event.tid;
	event.signal.action = ACTION_HANDLER;
	event.signal.ip = span_u64(frame, CONTEXT_SLOT(REG_RIP));
	event.signal.sp = span_u64(frame, CONTEXT_SLOT(REG_RSP));
	event_emit(reading->sink, &event);
	delivery.delivery =
		(struct delivery_event){ info.si_signo,
					 info.si_code,
					 ACTION_HANDLER,
					 .flags = SA_SIGINFO,
					 .handler_frame =
						 first > 1 ? whole->frames[first - 2] : NULL,
					 .sp = event.signal.sp };
	event_emit(reading->sink, &delivery);
	stack_unref(stack);
}

static bool is_sending(const struct thread *thread)
{
	uint64_t call = thread->registers.orig_rax;

	return call == SYS_kill || call == SYS_tkill || call == SYS_tgkill;
}

static void emit_signal(const struct reading *reading, const struct thread *thread)
{
	const siginfo_t *info = &reading->core.signal;
	struct event event = signal_of(reading, info, thread->status->pr_pid);
	struct event delivery = blank(reading, EVENT_DELIVERY, event.tid);
	struct identity outsider = IDENTITY_UNKNOWN;
	bool own = info->si_pid == reading->pid, caused_here = false;

	outsider.pid = info->si_pid;
	outsider.uid = info->si_uid;
	if (event.via == VIA_KILL && own && info->si_signo == SIGXFSZ && !is_sending(thread)) {
		event.via = VIA_LIMIT;
		event.signal.resource = RLIMIT_FSIZE;
		caused_here = true;
	} else if (event.via == VIA_KILL || event.via == VIA_TGKILL) {
		event.signal.sender =
			identity_ref(own ? reading->identity : NULL) ?: identity_new(&outsider);
		caused_here = own && is_sending(thread);
	} else if (event.via == VIA_SIGQUEUE) {
		event.signal.claimed_pid = info->si_pid;
	} else if (event.via == VIA_SECCOMP) {
		event.signal.syscall = syscall_name(info->si_arch, info->si_syscall);
	} else if (event.via == VIA_LIMIT && info->si_signo == SIGXCPU) {
		event.signal.resource = RLIMIT_CPU;
	}
	if (caused_here || event.via == VIA_FAULT || event.via == VIA_SECCOMP) {
		event.stack = thread->stack;
		event.signal.sender_tid = event.tid;
		event.signal.ip = thread->registers.rip;
		event.signal.sp = thread->registers.rsp;
	}
	event_emit(reading->sink, &event);
	identity_unref(event.signal.sender);

	delivery.stack = thread->stack;
	delivery.delivery = (struct delivery_event){ info->si_signo, info->si_code, ACTION_DEFAULT,
						     .blocked = thread->status->pr_sighold,
						     .sp = thread->registers.rsp };
	if (!reading->core.from_debugger)
		event_emit(reading->sink, &delivery);
}

static void emit_threads_and_death(struct reading *reading)
{
	const struct core_file *core = &reading->core;
	struct thread first = thread_read(reading, 0);
	struct event exit = blank(reading, EVENT_EXIT, first.status->pr_pid);
	int signo = first.status->pr_cursig;

	emit_thread(reading, &first);
	for (size_t i = 1; i < core->threads->len; i++) {
		struct thread thread = thread_read(reading, i);

		emit_thread(reading, &thread);
		stack_unref(thread.stack);
	}
	/* A debugger's own stops are no news. */
	if (signal_is_valid(signo) && core->signal.si_signo == signo &&
	    !(core->from_debugger && (signo == SIGSTOP || signo == SIGTRAP))) {
		emit_handled_fault(reading, &first);
		emit_signal(reading, &first);
	}
	exit.exit = (struct exit_event){ -1, signal_is_valid(signo) ? signo : 0, true };
	if (core->from_debugger)
		emit_blind_spot(reading,
				"a debugger wrote this core, so the process may have lived on",
				"sigwatch --pid PID");
	else
		event_emit(reading->sink, &exit);
	stack_unref(first.stack);
}

static void emit_damage(const struct reading *reading, const char *path, size_t size)
{
	struct event event = event_blank(EVENT_DAMAGE, FROM_CORE, 0, 0, 0);

	event.damage = (struct damage_event){
		.path = path,
		.offset = size,
		.size = reading->core.full_size - size,
		.cut_short = true,
		.reason = "the core ends early, as it does at `ulimit -c` or on a full disk",
	};
	event_emit(reading->sink, &event);
}

static bool parse(const char *path, GBytes *bytes, const struct import_options *options,
		  struct event_sink sink, GError **error)
{
	struct reading reading = { .sink = sink };
	struct span file = { g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) };
	bool parsed = core_file_parse(path, file, &reading.core, error);

	if (parsed) {
		reading.pid = reading.core.process.pr_pid
				      ?: g_array_index(reading.core.threads, struct elf_prstatus, 0)
						 .pr_pid;
		reading.missing = g_hash_table_new(NULL, NULL);
		reading.spaces = spaces_new(&(struct spaces_options){
			.search_dirs = options ? options->search_dirs : NULL, .download = true });
		map_files(&reading);
		map_the_rest(&reading);
		emit_opening(&reading);
		emit_threads_and_death(&reading);
		if (reading.core.full_size > file.size)
			emit_damage(&reading, path, file.size);
		spaces_free(reading.spaces);
		g_hash_table_unref(reading.missing);
		identity_unref(reading.identity);
	}
	core_file_clear(&reading.core);
	return parsed;
}

const struct importer core_importer = { "core", core_file_detect, parse };
