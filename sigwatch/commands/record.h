/* `sigwatch` without a subcommand. */
#pragma once

int record_run(int argc, char **argv);
