/* At report time: better names for recorded frames, and their source lines. For one thread. */
#pragma once

#include "core/stack.h"

struct sources;

/* Strings are raw text from a file, interned. */
struct source_line {
	const char *function; /* or NULL */
	const char *file;     /* or NULL */
	uint32_t line;        /* or 0 */
};

#define SOURCE_LINES_MAX 32

/*
 * Files are looked for by build id: at the recorded path, in /usr/lib/debug, recursively in
 * `search_dirs` (which may be NULL), and with `download` from the servers in DEBUGINFOD_URLS.
 * Nothing is opened until a frame asks for it.
 */
struct sources *sources_new(const char *const *search_dirs, bool download);

/* Accepts NULL. */
void sources_free(struct sources *sources);

/* The same place with a name, if `frame` has none and some file knows one; else `frame`. */
const struct frame *sources_name(struct sources *sources, const struct frame *frame);

/* The offset at which a frame's function starts, which even a stripped binary tells; or 0. */
uint64_t sources_function_start(struct sources *sources, const struct frame *frame);

/*
 * Fills `lines`, innermost first: each function inlined at the frame, then the frame's own, each
 * with the line that it is at. Returns how many; 0 if there is no debug information.
 */
size_t sources_lines(struct sources *sources, const struct frame *frame,
		     struct source_line lines[SOURCE_LINES_MAX]);
