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
	if (reproducer->racy)
		return g_str_equal(pattern, reproducer->name);
	return g_str_equal(pattern, group->name) || !fnmatch(pattern, reproducer->name, 0) ||
	       !g_strcmp0(pattern, reproducer->cause ?: reproducer->finding);
}

static GPtrArray *patterns_pick(const char *const *patterns)
{
	GPtrArray *chosen = g_ptr_array_new();

	for (const struct group *group = groups; group->name; group++) {
		for (const struct reproducer *at = group->reproducers; at->name; at++) {
			const char *const *pattern = patterns;

			while (*pattern && !pattern_picks(*pattern, group, at))
				pattern++;
			if (*pattern)
				g_ptr_array_add(chosen, (void *)at);
		}
	}
	return chosen;
}

GPtrArray *catalogue_select(const char *const *patterns, GError **error)
{
	for (const char *const *pattern = patterns; *pattern; pattern++) {
		g_autoptr(GPtrArray) picked = patterns_pick((const char *[]){ *pattern, NULL });

		if (!picked->len) {
			fail(error, ENOENT, "no reproducer matches '%s'; --list names them",
			     *pattern);
			return NULL;
		}
	}
	return patterns_pick(patterns);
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

static json_t *bits_json(unsigned bits, const char *const *names)
{
	json_t *list = json_array();

	for (; *names; names++, bits >>= 1)
		if (bits & 1)
			json_array_append_new(list, json_string(*names));
	return list;
}

static json_t *reproducer_json(const struct reproducer *reproducer)
{
	static const char *const methods[] = { "launch", "attach", "check", "file", "observe" };
	static const char *const blames[] = { "nobody", "victim", "another process", NULL };
	static const char *const sights[] = { "bpf",          "bpf light", "ptrace",
					      "ptrace light", "audit",     NULL };

	return json_pack("{ss ss ss ss? ss? ss? so ss? ss? so sb}", "name", reproducer->name,
			 "description", reproducer->description, "method",
			 methods[reproducer->method], "cause", reproducer->cause, "finding",
			 reproducer->finding, "signal",
			 reproducer->signo ? signal_name(reproducer->signo) : NULL, "culprit",
			 bits_json(reproducer->blame, blames), "function", reproducer->function,
			 "backend", reproducer->backend, "right_under",
			 bits_json(reproducer->promised, sights), "racy", reproducer->racy);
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
