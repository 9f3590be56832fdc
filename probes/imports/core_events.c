/* A core file as events: the process, each thread's stack, the fatal signal and the exit. */
#include "core/stacks/spaces.h"
#include "probes/calls.h"
#include "probes/imports/core_reading.h"
#include "probes/imports/imports.h"

#include <linux/audit.h>

#define VDSO_SIZE_MAX (1 << 20)

static void emit_blind_spot(const struct core_reading *reading, const char *text,
			    const char *remedy)
{
	struct event event = core_event(reading, EVENT_BLIND_SPOT, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(reading->sink, &event);
}

static void map_files(struct core_reading *reading)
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

static void map_the_rest(struct core_reading *reading)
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

static void emit_opening(struct core_reading *reading)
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
	event = core_event(reading, EVENT_PROCESS, reading->pid);
	event.snapshot = true;
	event.process = (struct process_event){ reading->identity, .group = core->process.pr_pgrp,
						.session = core->process.pr_sid };
	event_emit(reading->sink, &event);

	emit_blind_spot(reading,
			"a core shows only the last moment: not earlier signals, who set a handler "
			"or timer, or a sender's name",
			"sigwatch -- COMMAND");
	if (core->more_threads)
		emit_blind_spot(
			reading,
			"only a core's first " G_STRINGIFY(CORE_THREADS_MAX) " threads are read",
			"gdb PROGRAM CORE");
	if (!core->x86)
		emit_blind_spot(reading, "stacks are read only from x86-64 cores",
				"gdb PROGRAM CORE");
}

static bool memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
	return span_copy(core_file_memory(context, address), 0, buffer, size);
}

static void report_missing_binary(struct core_reading *reading, const struct raw_stack *raw,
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

static struct core_thread thread_read(struct core_reading *reading, size_t index)
{
	struct core_thread thread = { &g_array_index(reading->core.threads, struct elf_prstatus,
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

static void emit_thread(const struct core_reading *reading, const struct core_thread *thread)
{
	struct event event = core_event(reading, EVENT_THREAD, thread->status->pr_pid);

	event.snapshot = true;
	event.stack = thread->stack;
	event.thread.state = THREAD_STOPPED;
	event.thread.blocked = thread->status->pr_sighold;
	event.thread.pending = thread->status->pr_sigpend;
	if (reading->core.x86 && (int)thread->registers.orig_rax >= 0)
		event.thread.syscall = syscall_name(AUDIT_ARCH_X86_64, thread->registers.orig_rax);
	event_emit(reading->sink, &event);
}

static void emit_threads_and_death(struct core_reading *reading)
{
	const struct core_file *core = &reading->core;
	struct core_thread first = thread_read(reading, 0);
	struct event exit = core_event(reading, EVENT_EXIT, first.status->pr_pid);
	int signo = first.status->pr_cursig;

	emit_thread(reading, &first);
	for (size_t i = 1; i < core->threads->len; i++) {
		struct core_thread thread = thread_read(reading, i);

		emit_thread(reading, &thread);
		stack_unref(thread.stack);
	}
	/* A debugger's own stops are no news. */
	if (signal_is_valid(signo) && core->signal.si_signo == signo &&
	    !(core->from_debugger && (signo == SIGSTOP || signo == SIGTRAP)))
		core_emit_signals(reading, &first);
	exit.exit = (struct exit_event){ -1, signal_is_valid(signo) ? signo : 0, true };
	if (core->from_debugger)
		emit_blind_spot(reading,
				"a debugger wrote this core, so the process may have lived on",
				"sigwatch --pid PID");
	else
		event_emit(reading->sink, &exit);
	stack_unref(first.stack);
}

static void emit_damage(const struct core_reading *reading, const char *path, size_t size)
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
	struct core_reading reading = { .sink = sink };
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
