/* Numbers as text without printf, for output that has millions of them. */
#pragma once

#include "core/base.h"

#include <string.h>

#define DIGITS_MAX 20

/* Writes at least `width` digits where there is room for DIGITS_MAX, and returns their end. */
static inline char *digits_write(char *text, uint64_t number, unsigned base, int width)
{
	char digits[2 * DIGITS_MAX], *end = digits + DIGITS_MAX, *at = end;

	for (; number || width > 0; number /= base, width--)
		*--at = "0123456789abcdef"[number % base];
	/* A fixed size needs no call. */
	memcpy(text, at, DIGITS_MAX);
	return text + (end - at);
}

static inline void digits_append(GString *text, uint64_t number, unsigned base, int width)
{
	char digits[DIGITS_MAX];

	g_string_append_len(text, digits, digits_write(digits, number, base, width) - digits);
}
