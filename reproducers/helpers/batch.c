/* `batch WIDTH CMD... ';' CMD... ';'` runs the commands in order, WIDTH at a time. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long free_places = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	if (free_places < 1)
		errx(2, "usage: batch WIDTH CMD... ';' CMD... ';'");
	for (int first = 2, at = 2; at < argc; at++) {
		if (at == first || strcmp(argv[at], ";") != 0)
			continue;
		argv[at] = NULL;
		if (free_places)
			free_places--;
		else
			wait(NULL);

		pid_t pid = fork();

		if (!pid)
			execv(argv[first], argv + first);
		if (pid <= 0)
			err(1, "can't run %s", argv[first]);
		first = at + 1;
	}
	while (wait(NULL) > 0)
		continue;
}
