/* What a watched call set, beyond its registers. Includes nothing, so that BPF programs share it.
 */
#pragma once

struct call_state {
	int valid; /* the member of the union for this call is filled in */
	/* Whom the call was aimed at, in the recorder's namespace; 0 if not resolved. */
	int target_pid;
	int target_tid;
	union {
		struct {
			unsigned long long handler, flags, mask;
		} action;
		struct {
			unsigned long long base, size;
		} altstack;
		struct {
			unsigned long long value_ns, interval_ns;
			int id, signo, target_tid;
		} timer;
		struct {
			unsigned long long file;
			int known; /* enum descriptor_part */
			int async, owner, owner_scope, signo, close_on_exec;
		} descriptor;
		struct {
			unsigned long long soft, hard;
		} limit;
	};
};
