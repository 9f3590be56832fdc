/* Starts a profiler, prepares some data, and then becomes the real program. */
#include "demo/prof.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRODUCTS 200000

static char catalogue[PRODUCTS][24];

static void load_catalogue(void)
{
	for (int i = 0; i < PRODUCTS; i++)
		snprintf(catalogue[i], sizeof(catalogue[i]), "%08lx %.2f", random(), i / 7.0);
}

static int compare_products(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void index_catalogue(void)
{
	qsort(catalogue, PRODUCTS, sizeof(catalogue[0]), compare_products);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: launcher PROGRAM [ARG...]");
	prof_init("orders.prof");
	for (int round = 0; round < 8; round++) {
		load_catalogue();
		index_catalogue();
	}
	execv(argv[1], argv + 1);
	err(1, "can't run %s", argv[1]);
}
