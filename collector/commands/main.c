/* The entry point of collect. */
#include "collector/commands/record.h"
#include "core/command.h"

int main(int argc, char **argv)
{
	return command_dispatch("collect", argc, argv, record_run);
}
