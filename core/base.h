/* What every file shares: GLib, errors, time and descriptor clean-up. */
#pragma once

#if !(__GNUC__ >= 16 || __clang_major__ >= 22)
#error "sigwatch needs GCC 16 or clang 22; choose one with make CC=..."
#endif

#include <glib.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/*
 * Sets `error` and returns false. `code` is an errno value, or 0. The message is one line that
 * says what failed, on what, and what to do.
 */
bool fail(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same with the current errno as the code, and its text after the message. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* CLOCK_MONOTONIC, the clock of every live event. */
uint64_t clock_now(void);

/* The one lasting copy of a string, or NULL for NULL. Thread-safe. */
const char *string_intern(const char *string);

/* Zeroed memory that will be used all over, such as a hash table's. Free it with g_free. */
void *table_alloc(size_t size);

void descriptor_close(int *fd);

/* `auto_close int fd = open(...)` closes at the end of the scope, unless negative. */
#define auto_close __attribute__((cleanup(descriptor_close)))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
