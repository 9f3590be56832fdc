/* Reads the options that say how to sample. */
#include "collector/commands/record_options.h"

#include "core/command.h"
#include "core/text.h"

#include <stdlib.h>

#define SUMMARY "Profiles a command or running processes from outside, with no signals."
#define EXAMPLES                                                                      \
	"  collect -- python3 job.py            profile a command and its children\n" \
	"  collect --with-sigwatch -- ./server  and learn who killed it\n"            \
	"  collect -p 812 -d 30s                attach for 30 seconds\n"              \
	"  collect -e page-faults -c 1 -- make  see where each page fault happens\n"  \
	"  collect report --format html -o profile.html\n"

/* The options as they were typed. */
struct words {
	char *frequency, *count, *event, *call_graph, *delay;
	gboolean stacks, with_sigwatch, no_sigwatch;
};

static void words_clear(struct words *words)
{
	g_free(words->frequency);
	g_free(words->count);
	g_free(words->event);
	g_free(words->call_graph);
	g_free(words->delay);
}

static bool positive_parse(const char *option, const char *text, uint64_t limit, uint64_t *number,
			   GError **error)
{
	return !text || g_ascii_string_to_unsigned(text, 10, 1, limit, number, NULL) ||
	       fail(error, 0, "%s takes a whole number above 0, not '%s'", option, text);
}

static bool rate_parse(const struct words *words, struct sampler_options *sampler, GError **error)
{
	uint64_t frequency = SAMPLER_FREQUENCY_DEFAULT;

	if (words->frequency && words->count)
		return fail(error, 0, "give -F or -c, not both");
	if (!positive_parse("-F", words->frequency, UINT32_MAX, &frequency, error))
		return false;
	sampler->frequency = frequency;
	return positive_parse("-c", words->count, INT64_MAX, &sampler->period, error);
}

static bool event_parse(const char *name, struct sampler_options *sampler, GError **error)
{
	if (!name || (sampler->event = event_kind_named(name)))
		return true;

	g_autofree char *known = event_kind_list();

	return fail(error, 0, "there is no event '%s'; choose one of %s", name, known);
}

static bool call_graph_parse(const char *text, struct sampler_options *sampler, GError **error)
{
	uint64_t bytes = SAMPLER_STACK_BYTES_DEFAULT;

	if (!text || g_str_equal(text, "dwarf")) {
	} else if (g_str_equal(text, "fp")) {
		bytes = 0;
	} else if (!g_str_has_prefix(text, "dwarf,")) {
		return fail(error, 0, "--call-graph takes dwarf, dwarf,SIZE or fp, not '%s'", text);
	} else if (!size_parse(text + strlen("dwarf,"), &bytes, NULL) || !bytes ||
		   bytes > SAMPLER_STACK_BYTES_MAX + sizeof(uint64_t)) {
		return fail(error, 0, "--call-graph dwarf takes a size from 1 to 64K, not '%s'",
			    text + strlen("dwarf,"));
	}
	sampler->stack_bytes = MIN((bytes + 7) / 8 * 8, SAMPLER_STACK_BYTES_MAX);
	return true;
}

static bool need_parse(const struct words *words, struct watch_options *watch, GError **error)
{
	bool asked = words->with_sigwatch || watch->backends || watch->depth != DEPTH_NONE;

	if (asked && words->no_sigwatch)
		return fail(error, 0,
			    "--no-sigwatch rules out --with-sigwatch, --backend and --depth");
	watch->need = asked                ? WATCHER_REQUIRED
		      : words->no_sigwatch ? WATCHER_OFF
					   : WATCHER_IF_CHEAP;
	return true;
}

static bool words_parse(const struct words *words, struct record_options *options, GError **error)
{
	struct watch_options *watch = &options->recorder.watch;
	struct sampler_options *sampler = &options->sampler;

	if (!rate_parse(words, sampler, error) || !event_parse(words->event, sampler, error) ||
	    !call_graph_parse(words->call_graph, sampler, error) ||
	    (words->delay && !duration_parse(words->delay, &sampler->delay_ns, error)) ||
	    !need_parse(words, watch, error))
		return false;
	if (watch->duration_ns)
		watch->duration_ns += sampler->delay_ns;
	sampler->search_dirs = watch->search_dirs;
	return true;
}

bool record_options_parse(struct record_options *options, int argc, char **argv)
{
	__attribute__((cleanup(words_clear))) struct words words = { 0 };
	const GOptionArg text = G_OPTION_ARG_FILENAME, flag = G_OPTION_ARG_NONE;
	const GOptionEntry entries[] = {
		{ "frequency", 'F', 0, text, &words.frequency,
		  "Samples a second on each busy CPU (1000)", "HZ" },
		{ "count", 'c', 0, text, &words.count, "Sample every Nth event instead", "N" },
		{ "event", 'e', 0, text, &words.event, "What to sample (cycles, or else cpu-clock)",
		  "NAME" },
		{ "call-graph", 0, 0, text, &words.call_graph,
		  "dwarf[,SIZE] copies SIZE of the stack (32K); fp follows frame pointers", "HOW" },
		{ "stacks", 'g', G_OPTION_FLAG_HIDDEN, flag, &words.stacks },
		{ "delay", 'D', 0, text, &words.delay, "Keep samples only after this long",
		  "TIME" },
		{ "with-sigwatch", 0, 0, flag, &words.with_sigwatch,
		  "Watch signals in full, with whichever back end works" },
		{ "no-sigwatch", 0, 0, flag, &words.no_sigwatch, "Watch no signals" },
		{ NULL },
	};
	g_autoptr(GError) error = NULL;

	return recorder_options_parse(&options->recorder, argc, argv, SUMMARY, EXAMPLES, entries) &&
	       (words_parse(&words, options, &error) || command_fail(false, "%s", error->message));
}
