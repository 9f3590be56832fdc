/* The entry point of sigwatch. */
#include "core/command.h"
#include "sigwatch/commands/record.h"

int main(int argc, char **argv)
{
	return command_dispatch("sigwatch", argc, argv, record_run);
}
