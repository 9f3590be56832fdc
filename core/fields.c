/* The field table. Recordings number a type's fields by their place here: only append. */
#include "core/fields.h"

#include <stddef.h>

const char *const origin_names[] = { ORIGINS(ENUM_NAME) };
const char *const via_names[] = { VIAS(ENUM_NAME) };
const char *const result_names[] = { RESULTS(ENUM_NAME) };
const char *const scope_names[] = { SCOPES(ENUM_NAME) };
const char *const action_names[] = { ACTIONS(ENUM_NAME) };
const char *const interruption_names[] = { INTERRUPTIONS(ENUM_NAME) };
const char *const timer_kind_names[] = { TIMER_KINDS(ENUM_NAME) };
const char *const trace_step_names[] = { TRACE_STEPS(ENUM_NAME) };
const char *const thread_state_names[] = { THREAD_STATES(ENUM_NAME) };
const char *const loss_names[] = { LOSSES(ENUM_NAME) };
const char *const depth_names[] = { DEPTHS(ENUM_NAME) };

/* clang-format off */
#define PLACE(member) offsetof(struct event, member), sizeof(((struct event *)0)->member)
#define NAMED(name, member, kind) { name, PLACE(member), FIELD_##kind }
#define NAMED_ENUM(name, member, names) { name, PLACE(member), FIELD_ENUM, G_N_ELEMENTS(names), names }
/* NOLINTBEGIN(bugprone-macro-parentheses): these are member names */
#define FIELD(type, member, kind) NAMED(#member, type.member, kind)
#define ENUM(type, member, names) NAMED_ENUM(#member, type.member, names)
/* NOLINTEND(bugprone-macro-parentheses) */

#define COMMON \
	NAMED("stack", stack, STACK), \
	NAMED("pid", pid, SIGNED), \
	NAMED("tid", tid, SIGNED), \
	NAMED_ENUM("via", via, via_names), \
	NAMED_ENUM("from", from, origin_names), \
	NAMED("snapshot", snapshot, BOOL), \
	NAMED("holder", holder, SIGNED)

#define SCHEMA(name, ...) \
	{ name, (const struct field[]){ COMMON, __VA_ARGS__ }, \
	  sizeof((const struct field[]){ COMMON, __VA_ARGS__ }) / sizeof(struct field) }

const struct event_schema event_schemas[EVENT_TYPE_COUNT] = {
	[EVENT_START] = SCHEMA("start",
		FIELD(start, backends, LIST),
		ENUM(start, depth, depth_names),
		FIELD(start, wall_time, SIGNED),
		FIELD(start, host, STRING),
		FIELD(start, kernel, STRING),
		FIELD(start, command, LIST),
		FIELD(start, signal_frame_size, UNSIGNED)),
	[EVENT_END] = SCHEMA("end",
		FIELD(end, reason, STRING)),
	[EVENT_PROCESS] = SCHEMA("process",
		FIELD(process, identity, IDENTITY),
		FIELD(process, launched, BOOL),
		FIELD(process, group, SIGNED),
		FIELD(process, session, SIGNED),
		FIELD(process, ignored, BITS),
		FIELD(process, caught, BITS)),
	[EVENT_FORK] = SCHEMA("fork",
		FIELD(fork, child, SIGNED),
		FIELD(fork, thread, BOOL),
		FIELD(fork, inner_pid, SIGNED),
		FIELD(fork, start_time, UNSIGNED),
		FIELD(fork, blocked, BITS),
		FIELD(fork, handlers_cleared, BOOL)),
	[EVENT_EXEC] = SCHEMA("exec",
		FIELD(exec, identity, IDENTITY),
		FIELD(exec, old_tid, SIGNED),
		FIELD(exec, blocked, BITS),
		FIELD(exec, pending, BITS),
		FIELD(exec, ignored, BITS),
		FIELD(exec, privilege_withheld, BOOL)),
	[EVENT_EXIT] = SCHEMA("exit",
		FIELD(exit, code, OPTIONAL),
		FIELD(exit, signo, SIGNED),
		FIELD(exit, core_dumped, BOOL),
		FIELD(exit, near_oom_kill, BOOL)),
	[EVENT_THREAD] = SCHEMA("thread",
		ENUM(thread, state, thread_state_names),
		FIELD(thread, name, STRING),
		FIELD(thread, blocked, BITS),
		FIELD(thread, pending, BITS),
		FIELD(thread, syscall, STRING),
		FIELD(thread, asleep_ns, UNSIGNED)),
	[EVENT_SIGNAL] = SCHEMA("signal",
		FIELD(signal, signo, SIGNED),
		ENUM(signal, result, result_names),
		ENUM(signal, scope, scope_names),
		FIELD(signal, code, SIGNED),
		FIELD(signal, sender, IDENTITY),
		FIELD(signal, sender_tid, SIGNED),
		FIELD(signal, claimed_pid, SIGNED),
		FIELD(signal, relayed, BOOL),
		ENUM(signal, action, action_names),
		FIELD(signal, blocked, BOOL),
		FIELD(signal, fd, OPTIONAL),
		FIELD(signal, timer, OPTIONAL),
		FIELD(signal, resource, OPTIONAL),
		FIELD(signal, address, BITS),
		FIELD(signal, ip, BITS),
		FIELD(signal, sp, BITS),
		FIELD(signal, syscall, STRING),
		FIELD(signal, object, STRING)),
	[EVENT_DELIVERY] = SCHEMA("delivery",
		FIELD(delivery, signo, SIGNED),
		FIELD(delivery, code, SIGNED),
		ENUM(delivery, action, action_names),
		FIELD(delivery, handler, BITS),
		FIELD(delivery, handler_frame, FRAME),
		FIELD(delivery, flags, BITS),
		FIELD(delivery, blocked, BITS),
		FIELD(delivery, sp, BITS),
		ENUM(delivery, interruption, interruption_names),
		FIELD(delivery, syscall, STRING)),
	[EVENT_SIGACTION] = SCHEMA("sigaction",
		FIELD(sigaction, signo, SIGNED),
		ENUM(sigaction, action, action_names),
		FIELD(sigaction, handler, BITS),
		FIELD(sigaction, handler_frame, FRAME),
		FIELD(sigaction, flags, BITS),
		FIELD(sigaction, mask, BITS)),
	[EVENT_ALTSTACK] = SCHEMA("altstack",
		FIELD(altstack, base, BITS),
		FIELD(altstack, size, UNSIGNED)),
	[EVENT_TIMER] = SCHEMA("timer",
		ENUM(timer, kind, timer_kind_names),
		NAMED("timer", timer.id, SIGNED),
		FIELD(timer, signo, SIGNED),
		FIELD(timer, clock, SIGNED),
		FIELD(timer, target_tid, SIGNED),
		FIELD(timer, armed, BOOL),
		FIELD(timer, value_ns, UNSIGNED),
		FIELD(timer, interval_ns, UNSIGNED)),
	[EVENT_DESCRIPTOR] = SCHEMA("descriptor",
		FIELD(descriptor, fd, OPTIONAL),
		FIELD(descriptor, file, BITS),
		FIELD(descriptor, object, STRING),
		FIELD(descriptor, changed, UNSIGNED),
		FIELD(descriptor, known, UNSIGNED),
		FIELD(descriptor, async, BOOL),
		FIELD(descriptor, owner, SIGNED),
		ENUM(descriptor, owner_scope, scope_names),
		FIELD(descriptor, signo, SIGNED),
		FIELD(descriptor, close_on_exec, BOOL)),
	[EVENT_LIMIT] = SCHEMA("limit",
		FIELD(limit, resource, SIGNED),
		FIELD(limit, soft, OPTIONAL),
		FIELD(limit, hard, OPTIONAL),
		FIELD(limit, setter, IDENTITY)),
	[EVENT_CREDENTIALS] = SCHEMA("credentials",
		FIELD(credentials, uid, OPTIONAL),
		FIELD(credentials, euid, OPTIONAL),
		FIELD(credentials, gid, OPTIONAL),
		FIELD(credentials, egid, OPTIONAL),
		FIELD(credentials, capabilities, BITS),
		FIELD(credentials, dumpable, BOOL)),
	[EVENT_PARENT_DEATH] = SCHEMA("parent-death",
		FIELD(parent_death, signo, SIGNED)),
	[EVENT_SECCOMP] = SCHEMA("seccomp",
		FIELD(seccomp, strict, BOOL)),
	[EVENT_TRACE] = SCHEMA("trace",
		ENUM(trace, step, trace_step_names),
		FIELD(trace, tracer, IDENTITY),
		FIELD(trace, exit_kill, BOOL)),
	[EVENT_REGION] = SCHEMA("region",
		FIELD(region, address, BITS),
		FIELD(region, mapped, BOOL),
		FIELD(region, start, BITS),
		FIELD(region, end, BITS),
		FIELD(region, protection, UNSIGNED),
		FIELD(region, path, STRING),
		FIELD(region, file_offset, UNSIGNED),
		FIELD(region, file_size, UNSIGNED)),
	[EVENT_FILE] = SCHEMA("file",
		FIELD(file, fd, OPTIONAL),
		FIELD(file, object, STRING),
		FIELD(file, writable, BOOL),
		FIELD(file, size, UNSIGNED)),
	[EVENT_OOM] = SCHEMA("oom",
		FIELD(oom, cgroup, STRING),
		FIELD(oom, limit, UNSIGNED),
		FIELD(oom, usage, UNSIGNED),
		FIELD(oom, resident, UNSIGNED)),
	[EVENT_LOSS] = SCHEMA("loss",
		ENUM(loss, kind, loss_names),
		FIELD(loss, count, UNSIGNED),
		FIELD(loss, since, UNSIGNED),
		FIELD(loss, reason, STRING)),
	[EVENT_BLIND_SPOT] = SCHEMA("blind-spot",
		FIELD(blind_spot, text, STRING),
		FIELD(blind_spot, remedy, STRING)),
	[EVENT_DAMAGE] = SCHEMA("damage",
		FIELD(damage, path, STRING),
		FIELD(damage, offset, UNSIGNED),
		FIELD(damage, size, UNSIGNED),
		FIELD(damage, cut_short, BOOL),
		FIELD(damage, recovered, UNSIGNED),
		FIELD(damage, reason, STRING)),
	[EVENT_SAMPLING] = SCHEMA("sampling",
		FIELD(sampling, event, STRING),
		FIELD(sampling, unit, STRING),
		FIELD(sampling, frequency, UNSIGNED),
		FIELD(sampling, stack_bytes, UNSIGNED),
		FIELD(sampling, kernel, BOOL)),
	[EVENT_SAMPLE] = SCHEMA("sample",
		FIELD(sample, process_name, STRING),
		FIELD(sample, thread_name, STRING),
		FIELD(sample, period, UNSIGNED)),
};
/* clang-format on */
