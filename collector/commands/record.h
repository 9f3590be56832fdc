/* `collect` itself: the command that runs when no other is named. */
#pragma once

int record_run(int argc, char **argv);
