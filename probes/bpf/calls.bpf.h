/* The hook at the end of every system call, which only full depth loads. */
#pragma once

#include "probes/bpf/identity.bpf.h"
#include "probes/bpf/stacks.bpf.h"
#include "probes/bpf/state.bpf.h"

#define EAGAIN 11
#define COMMAND_SET_FLAGS 4
#define SIGNALFD_RECORD_BYTES 128
#define GROUP_MEMBERS_MAX 4096
#define CREDENTIAL_SLOTS 256

/* The C library repeats a change of user in every thread. */
static __u64 last_credentials[CREDENTIAL_SLOTS];

/* Reads up to the page's end first, since the next page may not be there. */
GLOBAL int excerpt_attach(__u64 time, __u64 address)
{
	struct excerpt_note *excerpt =
		address ? attachment_begin(NOTE_EXCERPT, time, sizeof(*excerpt)) : 0;
	__u64 first = PAGE_BYTES - address % PAGE_BYTES;

	if (!excerpt)
		return 0;
	OPAQUE(first);
	if (first > EXCERPT_BYTES)
		first = EXCERPT_BYTES;
	excerpt->address = address;
	excerpt->size = first;
	if (first < EXCERPT_BYTES &&
	    !bpf_probe_read_user(excerpt->bytes + first, EXCERPT_BYTES, (void *)address + first))
		excerpt->size += EXCERPT_BYTES;
	attachment_end(excerpt, !bpf_probe_read_user(excerpt->bytes, first, (void *)address));
	return 0;
}

INLINE __u64 pidfd_pid(__u32 fd)
{
	__u64 file = file_find(bpf_get_current_task(), fd),
	      inode = (__u64)PEEK(file, file, f_inode);
	__u64 magic = PEEK(inode, inode, i_sb, s_magic);

	if (magic == PIDFS_MAGIC)
		return (__u64)PEEK(inode, inode, i_private);
	if (magic == PROC_SUPER_MAGIC)
		return (__u64)PEEK(proc_inode, inode - OFFSET(proc_inode, vfs_inode), pid);
	return file_name_begins(file, "[pidfd]") ? (__u64)PEEK(file, file, private_data) : 0;
}

struct group_walk {
	__u64 link;
	__u64 found;
};

static long member_step(__u32 step, struct group_walk *walk)
{
	__u64 task = link_task(walk->link, PIDTYPE_PGID);

	if (task && is_watched(process_number(task)))
		walk->found = task;
	walk->link = word_at(walk->link);
	return walk->found || !walk->link;
}

/* Finds whom a call is aimed at: for a process group, its first watched member. */
GLOBAL int target_find(struct call_note *call, int via, __u64 *task)
{
	if (!call || !task)
		return 0;

	int number = call->arguments[via == VIA_TGKILL || via == VIA_TGSIGQUEUE || via == VIA_PTRACE
					     ? 1
					     : 0];
	__u64 pid = 0;

	if (via == VIA_PIDFD)
		pid = pidfd_pid(number);
	else if (via == VIA_KILL && number < -1)
		pid_find(-number, &pid);
	else if (number > 0)
		pid_find(number, &pid);
	if (via == VIA_KILL && number < 0) {
		struct group_walk walk = { pid_first_link(pid, PIDTYPE_PGID), 0 };

		bpf_loop(GROUP_MEMBERS_MAX, member_step, &walk, 0);
		*task = walk.found;
	} else {
		*task = number || via == VIA_PIDFD
				? link_task(pid_first_link(pid, PIDTYPE_PID), PIDTYPE_PID)
				: bpf_get_current_task();
	}
	if (*task) {
		call->state.target_pid = process_number(*task);
		call->state.target_tid = thread_number(*task);
	}
	return 0;
}

INLINE bool credentials_are_news(struct call_note *call)
{
	struct credentials *now = &call->credentials;
	__u64 *last = &last_credentials[(__u32)call->note.pid % CREDENTIAL_SLOTS];
	__u64 program = program_key((__u64)PEEK(task_struct, bpf_get_current_task(), group_leader));

	credentials_read(now);

	__u64 hash = mix(mix(mix(program + now->dumpable, now->capabilities),
			     (__u64)now->uid << 32 | now->euid),
			 (__u64)now->gid << 32 | now->egid);

	if (*last == hash)
		return false;
	*last = hash;
	return true;
}

/* Reads what the call left behind. Returns whether it is worth recording. */
GLOBAL int outcome_read(struct call_note *call, int via, __u64 target)
{
	__u64 task = bpf_get_current_task();

	if (!call)
		return false;

	__u64 *arguments = call->arguments;

	switch (via) {
	case VIA_SIGACTION:
		action_state_read(task, arguments[0], &call->state);
		return true;
	case VIA_SIGALTSTACK:
		altstack_state_read(task, &call->state);
		return true;
	case VIA_SETITIMER:
		/* The input is better while it lasts: a short timer may have expired already. */
		if (arguments[1] && arguments[1] == arguments[2])
			timer_state_read(task, arguments[0], &call->state);
		excerpt_attach(call->note.time, arguments[1]);
		return true;
	case VIA_TIMER_CREATE:
	case VIA_TIMER_SETTIME:
		excerpt_attach(call->note.time, arguments[1] * (via == VIA_TIMER_CREATE));
		excerpt_attach(call->note.time, arguments[2]);
		return true;
	case VIA_PERF_EVENT_OPEN:
		excerpt_attach(call->note.time, arguments[0]);
		file_attach(call->note.time, file_find(task, call->result));
		return true;
	case VIA_FCNTL:
	case VIA_IOCTL:
		if (!descriptor_state_read(task, arguments[0], &call->state) && via == VIA_FCNTL &&
		    (__u32)arguments[1] == COMMAND_SET_FLAGS)
			return false;
		file_attach(call->note.time, file_find(task, arguments[0]));
		return true;
	case VIA_SETRLIMIT:
		limit_state_read(task, arguments[0], &call->state);
		return true;
	case VIA_PRLIMIT:
		limit_state_read(target, arguments[1], &call->state);
		return true;
	case VIA_PRCTL:
		credentials_read(&call->credentials);
		return true;
	case VIA_SETUID ... VIA_CAPSET:
		return credentials_are_news(call);
	default:
		return true;
	}
}

INLINE enum priority call_priority(enum via via)
{
	return via_is_send(via) ? PRIORITY_ROUTINE : PRIORITY_STEP;
}

INLINE bool call_is_aimed(enum via via)
{
	return via_is_send(via) || via == VIA_PTRACE || via == VIA_VM_WRITE || via == VIA_PRLIMIT;
}

GLOBAL int call_matters(const struct call_note *call)
{
	if (!call)
		return false;

	const volatile struct call_filter *filter =
		call_filter_of((__u32)call->number, call->note.compat);
	__u64 input = (__u8)filter->input_argument, request = filter->request_argument;
	bool listed = !filter->request_count;

	OPAQUE(input);
	OPAQUE(request);
	if ((input < 6 && !call->arguments[input]) || request >= 6)
		return false;
	request = (__u32)call->arguments[request];
#pragma nounroll
	for (__u32 i = 0; i < 8 && i < filter->request_count && !listed; i++)
		listed = filter->requests[i] == request;
	return listed;
}

GLOBAL int call_record(int via, __s64 result)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct user_registers *registers = current_registers(current);
	bool compat = call_is_compat(current);
	struct call_note call = { note_head(NOTE_CALL, 0, pid_of(current), tid_of(current)) };
	bool own = is_watched(call.note.pid);
	__u64 target = 0;

	call.note.compat = compat;
	call.number = registers->orig_ax;
	call.result = result;
#pragma unroll
	for (int i = 0; i < 6; i++)
		call.arguments[i] = call_argument(registers, compat, i);
	if (!call_matters(&call))
		return 0;
	if (call_is_aimed(via)) {
		target_find(&call, via, &target);
		if (call.note.pid == settings.recorder ||
		    (!own && !is_watched(call.state.target_pid)))
			return 0;
		call.caller = identify(current, call_priority(via));
	}
	call.note.time = bpf_ktime_get_ns();
	if (!outcome_read(&call, via, target))
		return 0;
	/* Between vfork and exec, the C library resets every handler. */
	if (own && via != VIA_SIGWAIT && !(via == VIA_SIGACTION && current->vfork_done))
		stack_attach_rationed(call.note.time, current,
				      mix(via, via_is_send(via) ? 0 : call.arguments[0]));
	SEND(call, call_priority(via));
	return 0;
}

struct signalfd_walk {
	struct delivery_note delivery;
	__u64 buffer;
};

static long signalfd_step(__u32 index, struct signalfd_walk *walk)
{
	struct signal_info info = { 0 };

	if (bpf_probe_read_user(&info, sizeof(info),
				(void *)walk->buffer + index * SIGNALFD_RECORD_BYTES))
		return 1;
	walk->delivery.signo = info.signo;
	walk->delivery.code = info.code;
	SEND(walk->delivery, PRIORITY_STEP);
	return 0;
}

GLOBAL int read_examine(__u64 size)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct user_registers *registers = current_registers(current);
	bool compat = call_is_compat(current);
	__u64 file = file_find(bpf_get_current_task(), call_argument(registers, compat, 0));

	if (!file_name_begins(file, "[signalf") ||
	    PEEK(file, file, f_inode, i_sb, s_magic) != ANON_INODE_FS_MAGIC)
		return 0;

	struct signalfd_walk walk = {
		{ note_head(NOTE_DELIVERY, bpf_ktime_get_ns(), pid_of(current), tid_of(current)),
		  .syscall = -1, .via = VIA_SIGNALFD },
		call_argument(registers, compat, 1),
	};

	bpf_loop(size / SIGNALFD_RECORD_BYTES, signalfd_step, &walk, 0);
	return 0;
}

/* Arguments: registers, result. Every process on the host pays for the first lines. */
SEC("hook/sys_exit")
int call_returned(__u64 *context)
{
	struct user_registers *registers = (struct user_registers *)context[0];
	__u64 number = registers->orig_ax;
	__s64 result = context[1];

	if (number >= CALL_NUMBERS ||
	    !(settings.calls[0][number].via | settings.calls[1][number].via))
		return 0;

	struct task_struct *current = bpf_get_current_task_btf();
	bool compat = call_is_compat(current);
	const volatile struct call_filter *filter = call_filter_of(number, compat);
	int via = filter->via;

	if (via == CALL_READ) {
		if (result > 0 && !(result % (__u64)SIGNALFD_RECORD_BYTES) &&
		    is_watched(pid_of(current)))
			read_examine(result);
	} else if (via_is_send(via)) {
		int second = call_argument(registers, compat, 1),
		    third = call_argument(registers, compat, 2);

		/* The others were recorded as they were generated. */
		if (result ? result != -EAGAIN : !(filter->signal_argument == 1 ? second : third))
			call_record(via, result);
	} else if (via && result >= 0 && (call_is_aimed(via) || is_watched(pid_of(current)))) {
		call_record(via, result);
	}
	return 0;
}
