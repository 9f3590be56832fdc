/* Reads a task's signal state from the kernel, for snapshots and after calls. */
#pragma once

#include "probes/bpf/texts.bpf.h"

#define DESCRIPTORS_MAX 65536

/* As core/event.h numbers them. */
#define DESCRIPTOR_ALL_KNOWN 7

INLINE __u64 actions_of(__u64 task)
{
	return (__u64)PEEK(task_struct, task, sighand) + OFFSET(sighand_struct, action);
}

INLINE void action_state_read(__u64 task, __u32 signo, struct call_state *state)
{
	struct kernel_sigaction action = { 0 };

	bpf_probe_read_kernel(&action, sizeof(action),
			      (void *)actions_of(task) + (signo - 1) * sizeof(action));
	state->valid = true;
	state->action.handler = action.handler;
	state->action.flags = action.flags;
	state->action.mask = action.mask;
}

INLINE void altstack_state_read(__u64 task, struct call_state *state)
{
	state->valid = true;
	state->altstack.base = PEEK(task_struct, task, sas_ss_sp);
	state->altstack.size = PEEK(task_struct, task, sas_ss_size);
}

INLINE void limit_state_read(__u64 task, __u32 resource, struct call_state *state)
{
	__u64 limits = (__u64)PEEK(task_struct, task, signal) + OFFSET(signal_struct, rlim);

	state->valid = !bpf_probe_read_kernel(&state->limit, sizeof(state->limit),
					      (void *)limits + resource * sizeof(state->limit));
}

INLINE __u64 cpu_time(__u64 signal, bool with_system)
{
	__u64 system = PEEK(signal_struct, signal, cputimer.cputime_atomic.stime.counter);

	return PEEK(signal_struct, signal, cputimer.cputime_atomic.utime.counter) +
	       (with_system ? system : 0);
}

GLOBAL int timer_state_read(__u64 task, int kind, struct call_state *state)
{
	__u64 signal = (__u64)PEEK(task_struct, task, signal);
	__s64 left;
	bool armed;

	if (!state)
		return 0;
	if (kind == TIMER_REAL) {
		__u64 timer = signal + OFFSET(signal_struct, real_timer);

		state->timer.interval_ns = PEEK(signal_struct, signal, it_real_incr);
		left = PEEK(hrtimer, timer, _softexpires) - bpf_ktime_get_ns();
		/* A periodic one leaves the queue from each expiry until its signal is taken. */
		armed = state->timer.interval_ns ||
			(bpf_core_field_exists(AS(hrtimer, 0)->state)
				 ? PEEK(hrtimer, timer, state)
				 : PEEK(hrtimer___flag, timer, is_queued));
	} else {
		__u64 timer = signal + OFFSET(signal_struct, it) +
			      (kind == TIMER_VIRTUAL ? bpf_core_type_size(struct cpu_itimer) : 0);
		__u64 expires = PEEK(cpu_itimer, timer, expires);

		state->timer.interval_ns = PEEK(cpu_itimer, timer, incr);
		left = expires - cpu_time(signal, kind == TIMER_PROF);
		armed = expires;
	}
	state->timer.value_ns = !armed ? 0 : left > 0 ? left : 1;
	state->valid = true;
	return armed;
}

INLINE __u64 file_owner(__u64 file)
{
	if (bpf_core_field_exists(AS(file___embedded_owner, 0)->f_owner))
		return file + OFFSET(file___embedded_owner, f_owner);
	return (__u64)PEEK(file, file, f_owner);
}

INLINE bool table_bit(unsigned long *bits, __u32 fd)
{
	return word_at((__u64)bits + fd / 64 * sizeof(__u64)) >> fd % 64 & 1;
}

/* Returns whether the file has anything to do with signals. */
GLOBAL int descriptor_state_read(__u64 task, __u32 fd, struct call_state *state)
{
	__u64 file = file_find(task, fd);

	if (!state || !file)
		return false;

	__u64 owner = file_owner(file);
	__u64 owner_pid = owner ? (__u64)PEEK(fown_struct, owner, pid) : 0;
	int type = owner_pid ? PEEK(fown_struct, owner, pid_type) : PIDTYPE_TGID;
	__u64 inode = (__u64)PEEK(file, file, f_inode);

	state->valid = true;
	state->descriptor.file = mix(mix(settings.salt, file), PEEK(inode, inode, i_ino)) >> 16;
	state->descriptor.known = DESCRIPTOR_ALL_KNOWN;
	/* A directory notification signals without O_ASYNC. */
	state->descriptor.async =
		PEEK(file, file, f_flags) & FILE_ASYNC ||
		(owner_pid && (PEEK(inode, inode, i_mode) & MODE_TYPE) == MODE_FOLDER);
	state->descriptor.owner = pid_number(owner_pid);
	state->descriptor.owner_scope = type == PIDTYPE_PID    ? SCOPE_THREAD
					: type == PIDTYPE_PGID ? SCOPE_GROUP
							       : SCOPE_PROCESS;
	state->descriptor.signo = owner ? PEEK(fown_struct, owner, signum) : 0;
	state->descriptor.close_on_exec =
		table_bit(PEEK(task_struct, task, files, fdt, close_on_exec), fd);
	return state->descriptor.async || owner_pid;
}

GLOBAL int credentials_read(struct credentials *credentials)
{
	__u64 task = bpf_get_current_task();
	__u64 cred = (__u64)PEEK(task_struct, task, cred),
	      memory = (__u64)PEEK(task_struct, task, mm);

	if (!credentials)
		return 0;
	credentials->uid = PEEK(cred, cred, uid.val);
	credentials->euid = PEEK(cred, cred, euid.val);
	credentials->gid = PEEK(cred, cred, gid.val);
	credentials->egid = PEEK(cred, cred, egid.val);
	credentials->capabilities = word_at(cred + OFFSET(cred, cap_effective));
	if (bpf_core_field_exists(AS(task_struct, 0)->exec_state))
		credentials->dumpable = PEEK(task_struct, task, exec_state, dumpable) == 1;
	else if (bpf_core_field_exists(AS(mm_struct, 0)->flags))
		credentials->dumpable = (PEEK(mm_struct, memory, flags) & 3) == 1;
	else
		credentials->dumpable =
			(word_at(memory + OFFSET(mm_struct___bitmap, flags)) & 3) == 1;
	return 0;
}

struct state_walk {
	__u64 task;
	__u64 time;
	__u64 open_bits; /* of the table of descriptors */
	int pid, tid;
	__u32 abnormal;
};

INLINE struct state_note state_blank(const struct state_walk *walk, enum via via, __u32 subject)
{
	return (struct state_note){ note_head(NOTE_STATE, walk->time, walk->pid, walk->tid), via,
				    subject };
}

static long handler_step(__u32 index, struct state_walk *walk)
{
	struct state_note note = state_blank(walk, VIA_SIGACTION, index + 1);

	action_state_read(walk->task, index + 1, &note.state);
	if (note.state.action.handler > 1)
		SEND(note, PRIORITY_STEP);
	return 0;
}

static long timer_step(__u32 kind, struct state_walk *walk)
{
	struct state_note note = state_blank(walk, VIA_SETITIMER, kind);

	if (timer_state_read(walk->task, kind, &note.state))
		SEND(note, PRIORITY_STEP);
	return 0;
}

/* Most of a table is empty, and one word tells that for 64 descriptors. */
INLINE bool descriptor_is_open(struct state_walk *walk, __u32 fd)
{
	if (!(fd % 64))
		walk->open_bits = word_at(
			(__u64)PEEK(task_struct, walk->task, files, fdt, open_fds) + fd / 8);
	return walk->open_bits >> fd % 64 & 1;
}

static long descriptor_step(__u32 fd, struct state_walk *walk)
{
	if (!descriptor_is_open(walk, fd))
		return 0;

	struct state_note note = state_blank(walk, VIA_FCNTL, fd);

	if (descriptor_state_read(walk->task, fd, &note.state) && note.state.descriptor.async) {
		file_attach(walk->time, file_find(walk->task, fd));
		SEND(note, PRIORITY_STEP);
	}
	return 0;
}

INLINE __u32 descriptor_count(__u64 task)
{
	__u32 count = PEEK(task_struct, task, files, fdt, max_fds);

	return count < DESCRIPTORS_MAX ? count : DESCRIPTORS_MAX;
}

INLINE struct state_walk state_walk_begin(__u64 task, __u64 time)
{
	return (struct state_walk){ task, time, 0, process_number(task), thread_number(task) };
}

/* Each part of a snapshot has a function of its own, to spare the 512 bytes of stack. */

GLOBAL int handlers_send(__u64 task, __u64 time)
{
	struct state_walk walk = state_walk_begin(task, time);

	return bpf_loop(64, handler_step, &walk, 0);
}

GLOBAL int timers_send(__u64 task, __u64 time)
{
	struct state_walk walk = state_walk_begin(task, time);

	return bpf_loop(TIMER_POSIX, timer_step, &walk, 0);
}

GLOBAL int descriptors_send(__u64 task, __u64 time)
{
	struct state_walk walk = state_walk_begin(task, time);

	return bpf_loop(descriptor_count(task), descriptor_step, &walk, 0);
}

/* Its alternate stack and its parent-death signal. */
GLOBAL int thread_state_send(__u64 task, __u64 time)
{
	struct state_walk walk = state_walk_begin(task, time);
	struct state_note note = state_blank(&walk, VIA_SIGALTSTACK, 0);

	altstack_state_read(task, &note.state);
	if (note.state.altstack.size)
		SEND(note, PRIORITY_STEP);
	note.via = VIA_PRCTL;
	note.subject = PEEK(task_struct, task, pdeath_signal);
	if (note.subject)
		SEND(note, PRIORITY_STEP);
	return 0;
}

INLINE void process_state_send(__u64 task, __u64 time)
{
	handlers_send(task, time);
	timers_send(task, time);
	descriptors_send(task, time);
}

GLOBAL int limit_snapshot_send(__u64 task, __u64 time, __u32 resource)
{
	struct state_walk walk = state_walk_begin(task, time);
	struct state_note note = state_blank(&walk, VIA_SETRLIMIT, resource);

	limit_state_read(task, resource, &note.state);
	return SEND(note, PRIORITY_STEP);
}

static long file_step(__u32 fd, struct state_walk *walk)
{
	if (!descriptor_is_open(walk, fd))
		return 0;

	__u64 file = file_find(walk->task, fd), inode = (__u64)PEEK(file, file, f_inode);
	__u32 type = PEEK(inode, inode, i_mode) & MODE_TYPE;
	struct file_note note = { note_head(NOTE_FILE, walk->time, walk->pid, walk->tid),
				  PEEK(inode, inode, i_size), fd,
				  !!(PEEK(file, file, f_mode) & FMODE_WRITE) };

	if (note.writable ? !walk->abnormal || type != MODE_REGULAR || !PEEK(inode, inode, i_nlink)
			  : type != MODE_FIFO)
		return 0;
	if (ring_has_room(PRIORITY_STEP))
		file_attach(walk->time, file);
	SEND(note, PRIORITY_STEP);
	return 0;
}

GLOBAL int files_send(__u64 time, int abnormal)
{
	__u64 task = bpf_get_current_task();
	struct state_walk walk = state_walk_begin(task, time);

	walk.abnormal = abnormal;
	bpf_loop(descriptor_count(task), file_step, &walk, 0);
	return 0;
}
