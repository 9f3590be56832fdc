/* `sigwatch doctor`: what works on this host, found by trying, and how to get the rest. */
#include "core/command.h"
#include "core/text.h"
#include "sigwatch/commands/doctor_checks.h"

#include <unistd.h>

static const char summary[] =
	"Tries each way of watching and sampling as the present user, and changes nothing.\n"
	"For each that fails it says why, what that hides, and how to get it.\n"
	"Exits 0 if some back end can watch a command, and 1 if none can.";

static const char examples[] = "  sigwatch doctor\n"
			       "  sudo -u www-data sigwatch doctor --json\n";

static gboolean json;

static const GOptionEntry entries[] = {
	{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON" },
	{ NULL },
};

/* Errors read "what failed and why; what to do". */
static json_t *check_run(const struct doctor_check *check)
{
	g_autoptr(GError) error = NULL;
	bool works = check->try(&error);
	g_auto(GStrv) parts = g_strsplit(works ? "" : error->message, "; ", 2);

	const char *fix = works ? NULL : geteuid() && check->as_root ? check->as_root : parts[1];

	return json_pack("{s:s, s:s, s:b, s:o, s:o, s:o}", "name", check->name, "gives",
			 check->gives, "works", works, "reason", text_json(parts[0]), "hides",
			 text_json(works ? NULL : check->hides), "fix", text_json(fix));
}

static void line_print(const char *label, const json_t *value)
{
	g_autofree char *text = text_printable(json_string_value(value));

	if (json_is_string(value))
		printf("%21s%-7s%s\n", "", label, text);
}

static void result_print(const json_t *result)
{
	printf("%-16s%-5s%s\n", json_string_value(json_object_get(result, "name")),
	       json_is_true(json_object_get(result, "works")) ? "yes" : "NO",
	       json_string_value(json_object_get(result, "gives")));
	line_print("Why:", json_object_get(result, "reason"));
	line_print("Hides:", json_object_get(result, "hides"));
	line_print("Fix:", json_object_get(result, "fix"));
}

static int doctor_run(int argc, char **argv)
{
	if (!command_parse(&argc, argv, "doctor", summary, examples, entries, NULL))
		return EXIT_USAGE;
	if (argc > 1)
		return command_fail(EXIT_USAGE, "doctor takes no argument, and was given %s",
				    argv[1]);

	g_autoptr(json_t) results = json_array();
	const char *backend = NULL;

	for (size_t i = 0; i < doctor_check_count; i++) {
		json_t *result = check_run(&doctor_checks[i]);

		if (!backend && json_is_true(json_object_get(result, "works")))
			backend = doctor_checks[i].backend;
		if (!json)
			result_print(result);
		json_array_append_new(results, result);
	}

	g_autoptr(json_t) report =
		json_pack("{s:o, s:O}", "backend", text_json(backend), "checks", results);

	if (json) {
		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else if (backend) {
		printf("\n`sigwatch -- CMD` will use %s.\n", backend);
	} else {
		printf("\n`sigwatch -- CMD` has no back end to use.\n");
	}
	return backend ? 0 : EXIT_UNUSABLE_INPUT;
}

COMMAND(doctor, "show what works on this host, and how to get the rest", doctor_run);
