/* Runs reproducers that wait, at their victim, for sigwatch to come to them. */
#include "reproducers/runner/methods.h"

#include "reproducers/runner/child.h"
#include "reproducers/support/contract.h"

#include <sys/socket.h>
#include <unistd.h>

struct held {
	struct run run;
	int socket;
};

static void held_clear(void *pointer)
{
	struct held *held = pointer;

	run_clear(&held->run);
	descriptor_close(&held->socket);
}

static bool held_start(struct held *held, const struct reproducer *reproducer, uint64_t limit_ns,
		       GError **error)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "can't start %s", reproducer->name);

	g_autofree char *number = g_strdup_printf("%d", ends[1]);
	auto_close int theirs = ends[1];

	held->socket = ends[0];
	run_words_add(&held->run, words, limit_ns, NULL);
	program_words_add(reproducer, words);
	g_setenv(ENVIRONMENT_HOLD, number, true);

	bool started = run_start(&held->run, words, theirs, error);

	g_unsetenv(ENVIRONMENT_HOLD);
	return started;
}

/* The victims' pids, with commas. A reproducer that never gets that far has none. */
static char *victims_await(const GArray *all)
{
	GString *pids = g_string_new(NULL);

	for (unsigned at = 0; at < all->len; at++) {
		int socket = g_array_index(all, struct held, at).socket;
		pid_t pid;

		if (interruptible_poll(&(struct pollfd){ socket, POLLIN }, 1, UINT64_MAX) &&
		    read(socket, &pid, sizeof(pid)) == sizeof(pid))
			g_string_append_printf(pids, "%s%d", pids->len ? "," : "", pid);
	}
	return g_string_free(pids, false);
}

static bool watcher_attach(const struct plan *plan, const char *backend, struct run *watcher,
			   const char *pids, uint64_t limit_ns, GError **error)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	run_words_add(watcher, words, limit_ns, NULL);
	watcher_words_add(plan, backend, watcher, words);
	g_strv_builder_add(words, pids);
	if (!run_start(watcher, words, 0, error))
		return false;
	/* A recorder prints its first line once it is recording. */
	run_await_line(watcher);
	return true;
}

static bool each_release(const GArray *all, GError **error)
{
	for (unsigned at = 0; at < all->len; at++) {
		struct held *held = &g_array_index(all, struct held, at);

		send(held->socket, "", 1, MSG_NOSIGNAL);
		if (!run_collect(&held->run, error))
			return false;
	}
	return true;
}

bool hold_many(const struct round *round, const struct entrant *entrants, size_t count,
	       GError **error)
{
	const struct reproducer *first = entrants->reproducer;
	uint64_t limit_ns = count > 1 ? plan_batch_limit(round->plan) : round->plan->limit_ns;
	g_autoptr(GArray) all = g_array_sized_new(false, false, sizeof(struct held), count);
	auto_testimony testimony = { 0 };
	auto_run watcher = { 0 };

	g_array_set_clear_func(all, held_clear);
	for (size_t at = 0; at < count; at++) {
		g_array_append_vals(all, &(struct held){ .socket = -1 }, 1);

		struct held *held = &g_array_index(all, struct held, at);

		run_init(&held->run, round->scratch, entrants[at].reproducer->name);
		if (!held_start(held, entrants[at].reproducer, limit_ns, error))
			return false;
	}

	g_autofree char *victims = victims_await(all);
	g_autofree char *pids = g_strconcat("--pid=", victims, NULL);
	bool attaching = *victims && first->method != METHOD_CHECK;

	run_init(&watcher, g_array_index(all, struct held, 0).run.folder, "watcher");
	if (*victims && !attaching)
		testimony_ask(&testimony, "check", pids);
	if (attaching &&
	    !watcher_attach(round->plan, first->backend, &watcher, pids, limit_ns, error))
		return false;
	if (!each_release(all, error) || !run_collect(&watcher, error))
		return false;
	if (attaching && !testimony_take(&testimony, round, &watcher,
					 count > 1 ? NAME_ATTACHED : first->name, error))
		return false;
	for (size_t at = 0; at < count; at++)
		conclude(round, entrants[at].reproducer, &g_array_index(all, struct held, at).run,
			 &testimony, entrants[at].result);
	return true;
}
