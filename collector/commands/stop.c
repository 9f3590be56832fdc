/* `collect stop`: finishes a recording from another terminal. */
#include "core/command.h"
#include "sigwatch/watch/recorder_options.h"

static int stop_run(int argc, char **argv)
{
	static const GOptionEntry no_options[] = { { NULL } };
	g_autoptr(GError) error = NULL;

	if (!command_parse(&argc, argv, "stop [FILE]",
			   "Finishes the recording that is being written to FILE, and leaves its "
			   "target running.",
			   "  collect stop\n  sudo collect stop /var/tmp/orders.swr\n", no_options,
			   NULL))
		return EXIT_USAGE;
	if (argc > 2)
		return command_fail(EXIT_USAGE, "stop takes one file");
	if (!watch_stop(argv[1] ?: DEFAULT_RECORDING, &error))
		return command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
	return 0;
}

COMMAND(stop, "finish a recording, and leave its target running", stop_run);
