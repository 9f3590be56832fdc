/* Decides whether a run was skipped, broke, or has a verdict to judge. */
#include "reproducers/runner/conclude.h"

#include "core/command.h"
#include "reproducers/runner/child.h"
#include "reproducers/runner/judge.h"
#include "reproducers/runner/keep.h"
#include "reproducers/runner/libexec.h"
#include "reproducers/support/contract.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void testimony_ask(struct testimony *testimony, const char *command, const char *argument)
{
	const char *words[] = { own_executable(), command, "--json", argument, NULL };
	g_autoptr(GError) error = NULL;
	g_autofree char *answer = child_output(words, &error);

	testimony->explanation = answer ? json_loads(answer, JSON_ALLOW_NUL, NULL) : NULL;
	if (!testimony->explanation)
		testimony->problem = string_intern(error ? error->message : "it printed no JSON");
}

bool testimony_take(struct testimony *testimony, const struct round *round,
		    const struct run *watcher, const char *name, GError **error)
{
	g_autofree char *path = run_path(watcher, FILE_EVIDENCE);
	g_autofree char *data = NULL;
	size_t size;

	if (access(path, F_OK)) {
		testimony->refused = watcher->status == W_EXITCODE(EXIT_RECORDER_FAILED, 0);
		testimony->problem = string_intern(run_tail(watcher) ?: "there is no recording");
		return true;
	}
	testimony_ask(testimony, "explain", path);
	if (!round->keep)
		return true;

	g_autofree char *kept = g_strdup_printf("%s/%s.swr", round->keep, name);

	testimony->recording = string_intern(kept);
	return g_file_get_contents(path, &data, &size, error) && file_keep(kept, data, size, error);
}

void testimony_clear(struct testimony *testimony)
{
	g_clear_pointer(&testimony->explanation, json_decref);
}

static enum sight sight_of(const struct plan *plan, const struct reproducer *reproducer,
			   json_t *explanation)
{
	json_t *recording = json_object_get(explanation, "recording");
	json_t *backends = json_object_get(recording, "backends");
	bool light = !g_strcmp0(plan->depth ?: json_text(recording, "depth"), "light");
	enum sight sight = 0;
	json_t *backend;
	size_t at;

	if (reproducer->method == METHOD_CHECK || reproducer->method == METHOD_FILE)
		return EVERY_SIGHT;
	json_array_foreach (backends, at, backend) {
		const char *name = json_string_value(backend) ?: "";

		if (g_str_equal(name, "bpf"))
			sight |= light ? BPF_LIGHT : BPF_FULL;
		else if (g_str_equal(name, "ptrace"))
			sight |= light ? PTRACE_LIGHT : PTRACE_FULL;
		/* Unless it is named, audit has only the rules that the site happens to have. */
		else if (g_str_equal(name, "audit") && plan->backend && strstr(plan->backend, name))
			sight |= AUDIT;
	}
	return sight;
}

static pid_t pid_noted(const struct run *run, const char *note)
{
	return (pid_t)strtol(run_note(run, note) ?: "0", NULL, 10);
}

static struct outcome scenario_outcome(const struct round *round,
				       const struct reproducer *reproducer, const struct run *run,
				       json_t *explanation)
{
	struct evidence evidence = {
		.explanation = explanation,
		.sight = sight_of(round->plan, reproducer, explanation),
		.victim = pid_noted(run, NOTE_VICTIM),
		.culprit = pid_noted(run, NOTE_CULPRIT),
	};

	if (!evidence.victim && reproducer->method != METHOD_FILE)
		return (struct outcome){ STATUS_FAIL, .observed = "never began" };
	return judge(reproducer, &evidence);
}

static struct outcome command_outcome(const struct run *run, json_t *explanation)
{
	if (run->status == W_EXITCODE(EXIT_RECORDER_FAILED, 0))
		return (struct outcome){ STATUS_SKIP, .detail = "it exited with status 125",
					 .log = run_tail(run) };
	return (struct outcome){ run->status ? STATUS_FAIL : STATUS_PASS,
				 .observed = command_verdict(run->status, explanation) };
}

static struct outcome outcome_of(const struct round *round, const struct reproducer *reproducer,
				 const struct run *run, const struct testimony *testimony)
{
	const char *skipped = reproducer->command ? NULL : run_note(run, NOTE_SKIPPED);
	const char *observed = run_note(run, NOTE_OBSERVED);

	if (skipped)
		return (struct outcome){ STATUS_SKIP, .detail = skipped };
	if (testimony->refused)
		return (struct outcome){ STATUS_SKIP, .observed = OBSERVED_NO_WATCHER,
					 .detail = testimony->problem };
	if (!reproducer->command && run_note(run, NOTE_BROKEN))
		return (struct outcome){ STATUS_FAIL, .observed = "broken" };
	if (!run->ended)
		return (struct outcome){ STATUS_FAIL, .observed = "timeout",
					 .detail = testimony->problem };
	if (reproducer->method == METHOD_OBSERVE)
		return (struct outcome){ observed ? STATUS_PASS : STATUS_FAIL,
					 .observed =
						 observed ?: command_verdict(run->status, NULL) };
	if (!testimony->explanation)
		return (struct outcome){ STATUS_FAIL, .observed = "no verdict",
					 .detail = testimony->problem };
	if (reproducer->command)
		return command_outcome(run, testimony->explanation);
	return scenario_outcome(round, reproducer, run, testimony->explanation);
}

void conclude(const struct round *round, const struct reproducer *reproducer, const struct run *run,
	      const struct testimony *testimony, struct result *result)
{
	struct outcome outcome = outcome_of(round, reproducer, run, testimony);

	if (outcome.status == STATUS_FAIL)
		outcome.log = run_tail(run);
	outcome.recording = testimony->recording;
	result_add(result, &outcome);
}
