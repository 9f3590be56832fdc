/* Recognises and joins twins. */
#include "probes/imports/twins.h"

static bool origin_is_vague(enum via via)
{
	return via == VIA_UNKNOWN || via == VIA_KERNEL;
}

static bool send_failed(enum signal_result result)
{
	return result == RESULT_DENIED || result == RESULT_NO_RECEIVER || result == RESULT_INVALID;
}

static bool signals_are_twins(const struct event *a, const struct event *b)
{
	const struct identity *one = a->signal.sender, *other = b->signal.sender;

	if (a->signal.signo != b->signal.signo ||
	    send_failed(a->signal.result) != send_failed(b->signal.result))
		return false;
	if (via_is_send(a->via) && via_is_send(b->via))
		return !one || !other || !one->pid || !other->pid || one->pid == other->pid;
	if (via_is_send(a->via) || via_is_send(b->via))
		return a->via == VIA_UNKNOWN || b->via == VIA_UNKNOWN;
	return a->via == b->via || origin_is_vague(a->via) || origin_is_vague(b->via);
}

static bool status_is_unknown(const struct exit_event *exit)
{
	return exit->code < 0 && !exit->signo;
}

bool events_are_twins(const struct event *a, const struct event *b)
{
	if (a->type != b->type)
		return false;
	if (a->type == EVENT_SIGNAL)
		return signals_are_twins(a, b);
	if (a->type == EVENT_EXIT)
		return a->exit.signo == b->exit.signo || status_is_unknown(&a->exit) ||
		       status_is_unknown(&b->exit);
	return a->type == EVENT_OOM;
}

static const struct identity *identity_enrich(const struct identity *kept,
					      const struct identity *other)
{
	if (!kept || !other)
		return identity_ref(kept ?: other);

	struct identity draft = *kept;

	draft.pid = kept->pid ?: other->pid;
	draft.uid = kept->uid != UID_UNKNOWN ? kept->uid : other->uid;
	draft.login_uid = kept->login_uid != UID_UNKNOWN ? kept->login_uid : other->login_uid;
	draft.user = kept->user ?: other->user;
	draft.login_user = kept->login_user ?: other->login_user;
	draft.comm = kept->comm ?: other->comm;
	draft.exe = kept->exe ?: other->exe;
	draft.cmdline = kept->cmdline ?: other->cmdline;
	draft.cgroup = kept->cgroup ?: other->cgroup;
	draft.parent = kept->parent ?: other->parent;
	return identity_new(&draft);
}

static void signal_enrich(struct event *kept, const struct event *other)
{
	struct signal_event *signal = &kept->signal;

	/* Audit saw the call itself, where a siginfo can't tell kill from a pidfd or a group. */
	if ((origin_is_vague(kept->via) && other->via != VIA_UNKNOWN) ||
	    (other->from == FROM_AUDIT && kept->from != FROM_BPF && via_is_send(other->via))) {
		kept->via = other->via;
		signal->scope = other->signal.scope;
	}
	signal->address = signal->address ?: other->signal.address;
	signal->ip = signal->ip ?: other->signal.ip;
	signal->sp = signal->sp ?: other->signal.sp;
	signal->syscall = signal->syscall ?: other->signal.syscall;
	signal->object = signal->object ?: other->signal.object;
}

const struct event *twin_enrich(const struct event *kept, const struct event *other)
{
	struct event draft = *kept;
	const struct identity *identity = NULL;

	draft.stack = kept->stack ?: other->stack;
	if (kept->type == EVENT_SIGNAL) {
		signal_enrich(&draft, other);
		identity = identity_enrich(kept->signal.sender, other->signal.sender);
		draft.signal.sender = identity;
	} else if (kept->type == EVENT_PROCESS) {
		identity = identity_enrich(kept->process.identity, other->process.identity);
		draft.process.identity = identity;
	} else if (kept->type == EVENT_EXIT) {
		draft.exit = status_is_unknown(&kept->exit) ? other->exit : kept->exit;
		draft.exit.core_dumped |= other->exit.core_dumped;
	}

	const struct event *copy = event_copy(&draft);

	identity_unref(identity);
	return copy;
}
