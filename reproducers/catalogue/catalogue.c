/* Picks reproducers from the catalogue, and lists them. */
#include "reproducers/catalogue/catalogue.h"

#include "core/signals.h"
#include "core/text.h"

#include <errno.h>
#include <fnmatch.h>

static const struct group {
	const char *name;
	const struct reproducer *reproducers;
} groups[] = {
	{ "causes", cause_reproducers },
	{ "findings", finding_reproducers },
	{ "behaviours", behaviour_reproducers },
	{ NULL },
};

const struct reproducer *catalogue_find(const char *name)
{
	for (const struct group *group = groups; group->name; group++)
		for (const struct reproducer *at = group->reproducers; at->name; at++)
			if (g_str_equal(at->name, name))
				return at;
	return NULL;
}

static bool pattern_picks(const char *pattern, const struct group *group,
			  const struct reproducer *reproducer)
{
	if (catalogue_find(pattern) || reproducer->racy)
		return g_str_equal(pattern, reproducer->name);
	return g_str_equal(pattern, group->name) || !fnmatch(pattern, reproducer->name, 0) ||
	       !g_strcmp0(pattern, reproducer->cause ?: reproducer->finding);
}

GPtrArray *catalogue_select(const char *const *patterns, GError **error)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	g_autofree bool *used = g_new0(bool, g_strv_length((char **)patterns));

	for (const struct group *group = groups; group->name; group++) {
		for (const struct reproducer *at = group->reproducers; at->name; at++) {
			bool picked = false;

			for (size_t index = 0; patterns[index]; index++)
				if (pattern_picks(patterns[index], group, at))
					picked = used[index] = true;
			if (picked)
				g_ptr_array_add(chosen, (void *)at);
		}
	}
	for (size_t index = 0; patterns[index]; index++) {
		if (!used[index]) {
			fail(error, ENOENT, "no reproducer matches '%s'; --list names them",
			     patterns[index]);
			return NULL;
		}
	}
	return g_steal_pointer(&chosen);
}

const char *sight_name(int index)
{
	static const char *const names[SIGHT_COUNT] = { "bpf", "bpf light", "ptrace",
							"ptrace light", "audit" };

	return names[index];
}

void catalogue_print(const GPtrArray *reproducers, FILE *stream)
{
	for (unsigned at = 0; at < reproducers->len; at++) {
		const struct reproducer *reproducer = reproducers->pdata[at];

		fprintf(stream, "%-38s %-28s %s\n", reproducer->name,
			reproducer->cause ?: reproducer->finding ?: "(kernel behaviour)",
			reproducer->description);
	}
}

static json_t *bits_json(unsigned bits, const char *(*name)(int index))
{
	json_t *list = json_array();

	for (int index = 0; bits >> index; index++)
		if (bits >> index & 1)
			json_array_append_new(list, json_string(name(index)));
	return list;
}

static const char *blame_name(int index)
{
	return (const char *[]){ "nobody", "victim", "another process" }[index];
}

static json_t *reproducer_json(const struct reproducer *reproducer)
{
	static const char *const methods[] = { "launch", "attach", "check", "file", "observe" };

	return json_pack("{ss ss ss ss? ss? ss? so ss? ss? so sb}", "name", reproducer->name,
			 "description", reproducer->description, "method",
			 methods[reproducer->method], "cause", reproducer->cause, "finding",
			 reproducer->finding, "signal",
			 reproducer->signo ? signal_name(reproducer->signo) : NULL, "culprit",
			 bits_json(reproducer->blame, blame_name), "function", reproducer->function,
			 "backend", reproducer->backend, "right_under",
			 bits_json(reproducer->promised, sight_name), "racy", reproducer->racy);
}

void catalogue_print_json(const GPtrArray *reproducers, FILE *stream)
{
	json_t *list = json_array();
	g_autoptr(json_t) document = json_pack("{so}", "reproducers", list);

	for (unsigned at = 0; at < reproducers->len; at++)
		json_array_append_new(list, reproducer_json(reproducers->pdata[at]));
	json_dumpf(document, stream, JSON_INDENT(2));
	fputc('\n', stream);
}
