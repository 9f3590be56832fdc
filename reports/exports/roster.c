/* Follows names and lifetimes through forks, execs and the reuse of ids. */
#include "reports/exports/roster.h"

void roster_init(struct roster *roster)
{
	roster->actors = g_ptr_array_new_with_free_func(g_free);
	roster->by_tid = g_hash_table_new(NULL, NULL);
}

void roster_clear(struct roster *roster)
{
	g_hash_table_unref(roster->by_tid);
	g_ptr_array_unref(roster->actors);
}

/* With no `process`, the actor is one. */
static struct actor *actor_add(struct roster *roster, struct actor *process, pid_t tid,
			       uint64_t born)
{
	struct actor *actor = g_new(struct actor, 1);

	*actor = (struct actor){
		.pid = process ? process->pid : tid,
		.tid = tid,
		.process = process ?: actor,
		.earlier = g_hash_table_lookup(roster->by_tid, GINT_TO_POINTER(tid)),
		.born = born,
		.number = roster->actors->len,
	};
	g_hash_table_insert(roster->by_tid, GINT_TO_POINTER(tid), actor);
	g_ptr_array_add(roster->actors, actor);
	return actor;
}

struct actor *roster_find(struct roster *roster, pid_t pid, pid_t tid, uint64_t time)
{
	/* Bounds the search in a file that reuses one id without end. */
	int patience = 64;
	struct actor *found = NULL;

	tid = tid ?: pid;
	for (struct actor *actor = g_hash_table_lookup(roster->by_tid, GINT_TO_POINTER(tid));
	     actor && patience--; actor = actor->earlier) {
		if (actor->pid != pid)
			continue;
		found = actor;
		if (actor->born <= time)
			break;
	}
	return found
		       ?: actor_add(roster, tid == pid ? NULL : roster_find(roster, pid, 0, time),
				    tid, 0);
}

static void actor_rename(struct actor *actor, const char *name)
{
	if (name && g_strcmp0(actor->name, name) != 0)
		actor->name = string_intern(name);
}

struct actor *roster_sampled(struct roster *roster, const struct sampled_thread *thread,
			     uint64_t time)
{
	struct actor *actor = roster_find(roster, thread->pid, thread->tid, time);

	/* Events know a process's last name; samples may predate its exec. */
	if (actor != actor->process)
		actor->name = thread->thread_name;
	actor->process->name = actor->process->name ?: thread->process_name;
	actor->process->watched = true;
	return actor;
}

struct actor *roster_subject(struct roster *roster, const struct event *event)
{
	bool whole = event->type == EVENT_EXIT || event->type == EVENT_EXEC;

	if (event->pid <= 0 || event->type == EVENT_START || event->type == EVENT_END ||
	    event->type == EVENT_SAMPLING)
		return NULL;
	return roster_find(roster, event->pid, whole ? 0 : event->tid, event->time);
}

struct actor *roster_sender(struct roster *roster, const struct event *event)
{
	const struct identity *sender = event->signal.sender;

	if (event->type != EVENT_SIGNAL ||
	    (!sender && (event->via == VIA_UNKNOWN || via_is_send(event->via))))
		return NULL;
	if (sender && sender->pid > 0) {
		struct actor *actor =
			roster_find(roster, sender->pid, event->signal.sender_tid, event->time);

		if (!actor->process->watched || !actor->process->name)
			actor_rename(actor->process, sender->comm);
		return actor;
	}

	struct actor *stand_in = roster_find(roster, sender ? PID_OUTSIDE : PID_KERNEL, 0, 0);

	actor_rename(stand_in, sender ? "outside the pid namespace" : "kernel");
	return stand_in;
}

static void fork_note(struct roster *roster, struct actor *parent, const struct event *event)
{
	struct actor *child = actor_add(roster, event->fork.thread ? parent->process : NULL,
					event->fork.child, event->time);

	child->name = parent->name ?: parent->process->name;
	child->watched = true;
}

void roster_note(struct roster *roster, const struct event *event)
{
	struct actor *actor = roster_subject(roster, event);

	if (!actor)
		return;
	if (event->type == EVENT_PROCESS || event->type == EVENT_EXEC) {
		const struct identity *identity =
			event->type == EVENT_EXEC ? event->exec.identity : event->process.identity;

		actor->process->watched = true;
		if (event->type == EVENT_EXEC && actor->own_program)
			actor->former = actor->name;
		actor->own_program = event->type == EVENT_EXEC || !event->process.launched;
		actor_rename(actor->process, identity ? identity->comm : NULL);
	} else if (event->type == EVENT_FORK) {
		fork_note(roster, actor, event);
	} else if (event->type == EVENT_EXIT) {
		actor->ended = event->time;
	} else if (event->type == EVENT_THREAD && actor != actor->process) {
		actor_rename(actor, event->thread.name);
		if (event->thread.state == THREAD_ENDED)
			actor->ended = event->time;
	}
}

const char *actor_name(const struct actor *actor)
{
	return actor->name ?: actor->process->name ?: "?";
}
