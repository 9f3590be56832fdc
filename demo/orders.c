/* An innocent program that knows nothing of SIGIO. */
#include <stdio.h>
#include <stdlib.h>

static double price_order(void)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld.%02ld", random() % 500, random() % 100);
	return strtod(text, NULL);
}

int main(void)
{
	double total = 0;

	for (int order = 0; order < 20000000; order++)
		total += price_order();
	printf("took %.2f\n", total);
}
