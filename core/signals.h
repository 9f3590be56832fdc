/* Signal names, default actions and masks. */
#pragma once

#include "core/base.h"

#include <signal.h>

#define SIGNAL_MAX 64

/* As glibc's programs number them: the kernel's first two are its own. */
#define SIGNAL_RT_FIRST 34

/* The bit of `signo` (1 to SIGNAL_MAX) in a mask. */
#define SIGNAL_BIT(signo) (1ULL << ((signo) - 1))

enum default_action {
	DEFAULT_TERMINATE,
	DEFAULT_CORE,
	DEFAULT_IGNORE,
	DEFAULT_STOP,
	DEFAULT_CONTINUE,
};

static inline bool signal_is_valid(int signo)
{
	return signo >= 1 && signo <= SIGNAL_MAX;
}

/* "SIGIO", "SIGRTMIN+4", or the number where there is no name. Never freed. */
const char *signal_name(int signo);

/* For prose: "SIGIO", "38 (SIGRTMIN+4)". Never freed. */
const char *signal_label(int signo);

/* Reads "TERM", "sigterm", "15" or "RTMIN+4"; -1 if it is none of those. */
int signal_parse(const char *text);

enum default_action signal_default_action(int signo);

/* Whether the default action ends the process. */
bool signal_is_fatal(int signo);

/* "SEGV_MAPERR", "SI_TKILL", or NULL for a code that has no name. */
const char *signal_code_name(int signo, int code);
