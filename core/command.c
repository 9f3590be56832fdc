/* Subcommand dispatch and option parsing. */
#include "core/command.h"

#include "core/text.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

/* The linker gathers every COMMAND between these. */
extern const struct command __start_commands[] __attribute__((weak));
extern const struct command __stop_commands[] __attribute__((weak));

/* Otherwise a file of ours could take a closed descriptor's number, and receive our messages. */
static void standard_descriptors_reserve(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int command_dispatch(const char *program, int argc, char **argv,
		     int (*record)(int argc, char **argv))
{
	standard_descriptors_reserve();
	g_set_prgname(program);
	/* GLib prints help in the locale's character set; numbers stay in C's form. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc == 2 && g_str_equal(argv[1], "--version")) {
		printf("%s %s\n", program, VERSION);
		return 0;
	}
	for (const struct command *at = __start_commands; argc > 1 && at < __stop_commands; at++)
		if (g_str_equal(argv[1], at->name))
			return at->run(argc - 1, argv + 1);
	return record(argc, argv);
}

char *command_list(void)
{
	GString *list = g_string_new(NULL);

	for (const struct command *at = __start_commands; at < __stop_commands; at++)
		g_string_append_printf(list, "  %s %-10s %s\n", g_get_prgname(), at->name,
				       at->summary);
	return g_string_free(list, false);
}

static int separator_find(int argc, char **argv)
{
	int at = 1;

	while (at < argc && !g_str_equal(argv[at], "--"))
		at++;
	return at;
}

bool command_parse(int *argc, char **argv, const char *usage, const char *summary,
		   const char *examples, const GOptionEntry *entries, char ***command)
{
	int name_size = g_ascii_islower(*usage) ? (int)strcspn(usage, " ") : 0;
	g_autofree char *program = g_strdup(g_get_prgname());
	g_autofree char *title = g_strdup_printf("%s %.*s", program, name_size, usage);
	g_autoptr(GOptionContext) context =
		g_option_context_new(usage + name_size + (usage[name_size] == ' '));
	g_autofree char *description = g_strconcat("Examples:\n", examples, NULL);
	g_autoptr(GError) error = NULL;
	int total = *argc;
	int separator = separator_find(total, argv);

	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, description);
	g_option_context_add_main_entries(context, entries, NULL);
	*argc = separator;
	/* Options follow the subcommand, and --help shows them right after the program's name. */
	g_set_prgname(g_strchomp(title));
	g_option_context_parse(context, argc, &argv, &error);
	g_set_prgname(program);
	if (error)
		return command_fail(false, "%s; --help lists the options", error->message);
	if (command)
		*command = separator + 1 < total ? argv + separator + 1 : NULL;
	else
		for (int at = separator + 1; at < total; at++)
			argv[(*argc)++] = argv[at];
	argv[*argc] = NULL;
	return true;
}

int command_fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *printable = text_printable(message);
	fprintf(stderr, "%s: %s\n", g_get_prgname(), printable);
	return status;
}
