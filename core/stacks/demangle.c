/* C++ and Rust names as their authors wrote them. */
#include "core/stacks/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define NAME_SIZE_MAX 4096

struct output {
	char text[NAME_SIZE_MAX + 1];
	size_t length;
	jmp_buf full;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref emit, void *context);

/* Back-references let a short name expand without bound, and a demangler can't be told to stop. */
static void append(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	size_t taken = MIN(size, NAME_SIZE_MAX - output->length);

	if (taken)
		memcpy(output->text + output->length, piece, taken);
	output->length += taken;
	output->text[output->length] = '\0';
	if (taken < size)
		longjmp(output->full, 1);
}

static bool run(demangler *demangle, const char *mangled, struct output *output)
{
	output->length = 0;
	if (setjmp(output->full))
		return true;
	return demangle(mangled, DMGL_ANSI, append, output) && output->length;
}

/*
 * Rust's demangler counts through all the lifetimes that "FG" or "DG" and a number declare, even
 * where it prints nothing. The same letters occur in names and hashes, so they are changed in a
 * copy: that still parses only if none of them declared lifetimes.
 */
static bool lifetimes_are_few(const char *mangled, struct output *output)
{
	g_autofree char *copy = NULL;

	for (const char *at = mangled; mangled[1] == 'R' && (at = strchr(at + 1, 'G'));) {
		if ((at[-1] == 'F' || at[-1] == 'D') && g_ascii_isalnum(at[1]) &&
		    g_ascii_isalnum(at[2])) {
			copy = copy ?: g_strdup(mangled);
			copy[at - mangled] = 'H';
		}
	}
	return !copy || run(rust_demangle_callback, copy, output);
}

const char *symbol_demangle(const char *raw)
{
	if (!raw || !*raw)
		return NULL;

	g_autofree char *name = g_strndup(raw, strnlen(raw, NAME_SIZE_MAX));
	struct output output;

	name[1 + strcspn(name + 1, "@")] = '\0';
	/* Rust's older names are also valid C++ names, with a hash at the end. */
	if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') &&
	    lifetimes_are_few(name, &output) &&
	    (run(rust_demangle_callback, name, &output) ||
	     run(cplus_demangle_v3_callback, name, &output)))
		return string_intern(output.text);
	return string_intern(name);
}
