/* What running here and in guests have in common. */
#include "reproducers/runner/plan.h"

#include <unistd.h>

uint64_t plan_batch_limit(const struct plan *plan)
{
	return plan->limit_ns + plan->limit_ns / 20 * plan->reproducers->len;
}

char *round_folder(const char *base, int round)
{
	return round == 1 ? g_strdup(base) : g_strdup_printf("%s/run-%d", base, round);
}

void progress_show(const char *what)
{
	g_autofree char *printable = text_printable(what);

	if (isatty(STDERR_FILENO))
		fprintf(stderr, what ? "\r\033[Krunning %.70s" : "\r\033[K", printable);
}
