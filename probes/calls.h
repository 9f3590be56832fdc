/* The one table of watched system calls, and the one decoder that turns a call into an event. */
#pragma once

#include "core/event.h"
#include "probes/call_state.h"

#define CALL_REQUESTS_MAX 8

struct watched_call {
	const char *name;
	enum via via;
	/* If request_count is not 0, only calls with one of `requests` in that argument matter. */
	int request_argument;
	int request_count;
	uint32_t requests[CALL_REQUESTS_MAX];
	/* The argument that points to the new setting, or -1. A call with NULL there only asks. */
	int input_argument;
	/* For the kill family, the argument that holds the signal; else -1. */
	int signal_argument;
};

extern const struct watched_call watched_calls[];
extern const size_t watched_call_count;

/* `arch` is an AUDIT_ARCH_ value. Returns -1 where that architecture lacks the call. */
int watched_call_number(const struct watched_call *call, uint32_t arch);

/* NULL if the call is not watched. */
const struct watched_call *watched_call_find(uint32_t arch, int number);

/* Whether a call with these arguments is one that matters. */
bool watched_call_matters(const struct watched_call *call, const uint64_t *arguments);

/* The name of any system call, or its number as text. Never freed. */
const char *syscall_name(uint32_t arch, int number);

struct raw_call {
	const struct watched_call *call;
	uint64_t arguments[6];
	int64_t result; /* negative errno on failure */
	struct call_state state;
};

/*
 * Fills `raw->state` from the caller's memory, for a probe that can't read the kernel's state.
 * Call it on entry, since a call may overwrite its own input, and for timer_create, whose id is
 * an output, on exit. `compat` is for 32-bit callers.
 */
void call_state_read(struct raw_call *raw, bool compat,
		     bool (*read)(void *context, uint64_t address, void *buffer, size_t size),
		     void *context);

/*
 * Turns a finished call into an event, or returns false if it changed nothing. `event` comes with
 * its origin, time, and the caller's pid and tid, and `caller` is who made the call.
 *
 * A call aimed at another process gives an event about that one: `state.target_pid` if the probe
 * resolved it, or else the pid in the arguments. The probe adds what only it can know: `stack`,
 * `handler_frame`, a descriptor's `object`, and credentials.
 */
bool call_decode(const struct raw_call *raw, const struct identity *caller, struct event *event);

/*
 * The origin that a siginfo implies, for sources that see nothing else. VIA_KILL, VIA_TGKILL and
 * VIA_SIGQUEUE mean only what the code claims: SIGPIPE, SIGXFSZ and the parent-death signal also
 * say SI_USER, and a sigqueue caller chooses its own code and pid.
 */
enum via via_from_siginfo(int signo, int code);

/* What a delivery does to a call whose result register holds `result`. */
enum interruption interruption_of(int64_t result, enum action action, uint64_t flags);

/* ACTION_DEFAULT, ACTION_IGNORE or ACTION_HANDLER. */
enum action action_of(uint64_t handler);

/* The scope for an F_OWNER_ value. */
enum scope owner_scope_of(int type);
