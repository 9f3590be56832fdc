/* The entry point of collect. */
#include "core/command.h"

static int usage_print(int argc, char **argv)
{
	g_autofree char *commands = command_list();

	fputs(commands, stderr);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	return command_dispatch("collect", argc, argv, usage_print);
}
