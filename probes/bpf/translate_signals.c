/* Notes about signals, their deliveries and their circumstances. */
#include "core/model/process.h"
#include "probes/bpf/translate.h"
#include "probes/calls.h"
#include "probes/kernel_names.h"

#include <sys/mman.h>
#include <sys/resource.h>

void memory_translate(struct translator *translator, const struct note *note,
		      const struct attachments *attachments)
{
	translator->memory = *(const struct memory_note *)note;
	g_free(translator->memory_cgroup);
	translator->memory_cgroup = g_strdup(attachments ? attachments->texts[TEXT_CGROUP] : NULL);
}

static bool kernel_was_in(const struct attachments *attachments, const char *part)
{
	for (int i = 0; attachments && i < KERNEL_FRAMES && attachments->kernel[i]; i++) {
		const char *function = NULL;

		if (kernel_name_by_bpf(attachments->kernel[i] - 1, &function) && function &&
		    strstr(function, part))
			return true;
	}
	return false;
}

static void oom_emit(struct translator *translator, const struct note *note, bool in_cgroup)
{
	const struct memory_note *memory = &translator->memory;
	struct event event = note_event(EVENT_OOM, note);

	event.via = VIA_OOM;
	if (memory->note.pid == note->pid) {
		event.oom.resident = MAX((int64_t)memory->resident, 0) * PAGE_BYTES;
		if (in_cgroup && translator->memory_cgroup) {
			event.oom.cgroup = translator->memory_cgroup;
			event.oom.limit = memory->limit * PAGE_BYTES;
			event.oom.usage = memory->usage * PAGE_BYTES;
		}
	}
	/* Without the cgroup's name, the event would blame the host. */
	if (!in_cgroup || event.oom.cgroup)
		event_emit(translator->sink, &event);
}

static enum via kernel_kill_origin(struct translator *translator, const struct note *note,
				   const struct attachments *attachments)
{
	if (kernel_was_in(attachments, "oom_kill")) {
		oom_emit(translator, note,
			 kernel_was_in(attachments, "mem_cgroup") ||
				 kernel_was_in(attachments, "memcg"));
		return VIA_OOM;
	}
	return kernel_was_in(attachments, "cpu_timers") ? VIA_LIMIT : VIA_KERNEL;
}

static void detail_place(struct event *event, int detail)
{
	struct signal_event *signal = &event->signal;

	if (via_is_send(event->via))
		signal->claimed_pid = detail;
	else if (event->via == VIA_POSIX_TIMER)
		signal->timer = detail;
	else if (event->via == VIA_LIMIT && signal->signo != SIGXFSZ)
		signal->resource = detail;
	else if (event->via == VIA_DESCRIPTOR || event->via == VIA_PIPE || event->via == VIA_LIMIT)
		signal->fd = detail;
	if (event->via == VIA_LIMIT && signal->signo == SIGXFSZ)
		signal->resource = RLIMIT_FSIZE;
}

/* NULL unless the code is a timer's or a descriptor's, whose signals are born in interrupts. */
static uint64_t *awaited_count(struct translator *translator, pid_t pid, int signo, int code)
{
	if (!signal_is_valid(signo) || !via_is_source(via_from_siginfo(signo, code)))
		return NULL;

	uint64_t *counts = g_hash_table_lookup(translator->awaited, GINT_TO_POINTER(pid));

	if (!counts) {
		counts = g_new0(uint64_t, SIGNAL_MAX + 1);
		g_hash_table_insert(translator->awaited, GINT_TO_POINTER(pid), counts);
	}
	return &counts[signo];
}

void signal_translate(struct translator *translator, const struct note *note,
		      const struct attachments *attachments)
{
	const struct signal_note *raw = (const struct signal_note *)note;
	struct event event = note_event(EVENT_SIGNAL, note);
	struct signal_event *signal = &event.signal;
	uint64_t *awaited = awaited_count(translator, note->pid, raw->signo, raw->code);

	if (awaited && raw->result == RESULT_QUEUED)
		++*awaited;
	event.via = raw->via;
	if (!event.via && raw->signo == SIGKILL)
		event.via = kernel_kill_origin(translator, note, attachments);
	else if (!event.via)
		event.via = via_from_siginfo(raw->signo, raw->code);
	/* Only the kernel's side can tell a true send from a siginfo that claims to be one. */
	if (via_is_send(event.via) && !raw->via)
		event.via = VIA_KERNEL;
	signal->signo = raw->signo;
	signal->result = raw->result;
	signal->scope = raw->scope;
	signal->code = raw->code;
	signal->sender = identities_find(translator->identities, raw->sender);
	signal->sender_tid = raw->sender_tid;
	signal->action = raw->action;
	signal->blocked = raw->blocked;
	signal->address = raw->address;
	signal->ip = raw->ip;
	signal->sp = raw->sp;
	signal->syscall = raw->syscall < 0 ? NULL : syscall_name(note_arch(note), raw->syscall);
	signal->object = attached_object(attachments);
	detail_place(&event, raw->detail);
	event_finish(translator, &event, note, attachments);
}

/* Some kernels skip a few hooks in interrupts, and count nothing. The delivery tells of those. */
static void unseen_signal_recover(struct translator *translator, const struct delivery_note *raw)
{
	uint64_t *awaited = awaited_count(translator, raw->note.pid, raw->signo, raw->code);

	if (!awaited)
		return;
	if (!*awaited) {
		struct signal_note unseen = {
			.note = raw->note,
			.code = raw->code,
			.detail = -1,
			.syscall = -1,
			.signo = raw->signo,
			.result = RESULT_QUEUED,
			.action = action_of(raw->handler),
			.blocked = raw->via == VIA_SIGNALFD,
		};

		unseen.note.time--;
		signal_translate(translator, &unseen.note, NULL);
	}
	--*awaited;
}

void delivery_translate(struct translator *translator, const struct note *note,
			const struct attachments *attachments)
{
	const struct delivery_note *raw = (const struct delivery_note *)note;
	struct event event = note_event(EVENT_DELIVERY, note);
	struct delivery_event *delivery = &event.delivery;

	unseen_signal_recover(translator, raw);
	event.via = raw->via;
	delivery->signo = raw->signo;
	delivery->code = raw->code;
	delivery->action = raw->via == VIA_SIGNALFD ? ACTION_READ : action_of(raw->handler);
	delivery->flags = raw->flags;
	delivery->blocked = raw->blocked;
	delivery->sp = raw->sp;
	if (delivery->action == ACTION_HANDLER) {
		delivery->handler = raw->handler;
		delivery->handler_frame = handler_frame(translator, note, raw->handler);
	}
	/* A call does not restart in a process that is dying. */
	if (raw->syscall >= 0 &&
	    (delivery->action != ACTION_DEFAULT || !signal_is_fatal(raw->signo)))
		delivery->interruption = interruption_of(raw->result, delivery->action, raw->flags);
	if (delivery->interruption)
		delivery->syscall = syscall_name(note_arch(note), raw->syscall);
	event_finish(translator, &event, note, attachments);
}

void region_translate(struct translator *translator, const struct note *note,
		      const struct attachments *attachments)
{
	const struct region_note *raw = (const struct region_note *)note;
	struct event event = note_event(EVENT_REGION, note);

	event.region = (struct region_event){
		.address = raw->address,
		.mapped = raw->end,
		.start = raw->start,
		.end = raw->end,
		/* The kernel's VM_ flags begin like PROT_. */
		.protection = raw->flags & (PROT_READ | PROT_WRITE | PROT_EXEC),
		.path = attached_object(attachments),
		.file_offset = raw->file_offset,
		.file_size = raw->file_size,
	};
	event_emit(translator->sink, &event);
}
