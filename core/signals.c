/* The signal tables. */
#include "core/signals.h"

#include <string.h>

static const char *text_keep(char *text)
{
	const char *kept = string_intern(text);

	g_free(text);
	return kept;
}

static const char *name_build(int signo)
{
	const char *abbreviation = signo == SIGIO ? "IO" : sigabbrev_np(signo);

	if (abbreviation)
		return text_keep(g_strconcat("SIG", abbreviation, NULL));
	if (signo == SIGNAL_RT_FIRST)
		return "SIGRTMIN";
	if (signo > SIGNAL_RT_FIRST && signo <= SIGNAL_MAX)
		return text_keep(g_strdup_printf("SIGRTMIN+%d", signo - SIGNAL_RT_FIRST));
	return text_keep(g_strdup_printf("%d", signo));
}

const char *signal_name(int signo)
{
	static thread_local const char *names[SIGNAL_MAX + 1];

	if (!signal_is_valid(signo))
		return name_build(signo);
	if (!names[signo])
		names[signo] = name_build(signo);
	return names[signo];
}

const char *signal_label(int signo)
{
	if (signo >= 1 && signo <= SIGSYS)
		return signal_name(signo);
	if (signo >= SIGNAL_RT_FIRST && signo <= SIGNAL_MAX)
		return text_keep(g_strdup_printf("%d (%s)", signo, signal_name(signo)));
	return text_keep(g_strdup_printf("signal %d", signo));
}

int signal_parse(const char *text)
{
	guint64 number;

	if (g_ascii_string_to_unsigned(text, 10, 0, SIGNAL_MAX, &number, NULL))
		return number;
	if (!g_ascii_strncasecmp(text, "SIG", 3))
		text += 3;
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const char *name = signal_name(signo);

		if (g_str_has_prefix(name, "SIG") && !g_ascii_strcasecmp(text, name + 3))
			return signo;
	}
	return g_ascii_strcasecmp(text, "POLL") ? -1 : SIGIO;
}

enum default_action signal_default_action(int signo)
{
	static const enum default_action actions[SIGNAL_MAX + 1] = {
		[SIGQUIT] = DEFAULT_CORE,    [SIGILL] = DEFAULT_CORE,
		[SIGTRAP] = DEFAULT_CORE,    [SIGABRT] = DEFAULT_CORE,
		[SIGBUS] = DEFAULT_CORE,     [SIGFPE] = DEFAULT_CORE,
		[SIGSEGV] = DEFAULT_CORE,    [SIGXCPU] = DEFAULT_CORE,
		[SIGXFSZ] = DEFAULT_CORE,    [SIGSYS] = DEFAULT_CORE,
		[SIGCHLD] = DEFAULT_IGNORE,  [SIGURG] = DEFAULT_IGNORE,
		[SIGWINCH] = DEFAULT_IGNORE, [SIGSTOP] = DEFAULT_STOP,
		[SIGTSTP] = DEFAULT_STOP,    [SIGTTIN] = DEFAULT_STOP,
		[SIGTTOU] = DEFAULT_STOP,    [SIGCONT] = DEFAULT_CONTINUE,
	};

	return signal_is_valid(signo) ? actions[signo] : DEFAULT_IGNORE;
}

bool signal_is_fatal(int signo)
{
	return signal_default_action(signo) <= DEFAULT_CORE;
}

#define CODE(signo, code) { signo, code, #code }

const char *signal_code_name(int signo, int code)
{
	static const struct {
		int signo; /* 0: any */
		int code;
		const char *name;
	} codes[] = {
		CODE(0, SI_USER),
		CODE(0, SI_KERNEL),
		CODE(0, SI_QUEUE),
		CODE(0, SI_TIMER),
		CODE(0, SI_MESGQ),
		CODE(0, SI_ASYNCIO),
		CODE(0, SI_SIGIO),
		CODE(0, SI_TKILL),
		CODE(SIGSEGV, SEGV_MAPERR),
		CODE(SIGSEGV, SEGV_ACCERR),
		CODE(SIGSEGV, SEGV_PKUERR),
		CODE(SIGBUS, BUS_ADRALN),
		CODE(SIGBUS, BUS_ADRERR),
		CODE(SIGBUS, BUS_OBJERR),
		CODE(SIGBUS, BUS_MCEERR_AR),
		CODE(SIGILL, ILL_ILLOPC),
		CODE(SIGILL, ILL_ILLOPN),
		CODE(SIGILL, ILL_PRVOPC),
		CODE(SIGFPE, FPE_INTDIV),
		CODE(SIGFPE, FPE_INTOVF),
		CODE(SIGFPE, FPE_FLTDIV),
		CODE(SIGFPE, FPE_FLTOVF),
		CODE(SIGFPE, FPE_FLTINV),
		CODE(SIGTRAP, TRAP_BRKPT),
		CODE(SIGTRAP, TRAP_TRACE),
		CODE(SIGCHLD, CLD_EXITED),
		CODE(SIGCHLD, CLD_KILLED),
		CODE(SIGCHLD, CLD_DUMPED),
		CODE(SIGCHLD, CLD_TRAPPED),
		CODE(SIGCHLD, CLD_STOPPED),
		CODE(SIGCHLD, CLD_CONTINUED),
		CODE(SIGIO, POLL_IN),
		CODE(SIGIO, POLL_OUT),
		CODE(SIGIO, POLL_HUP),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		if (codes[i].code == code && (!codes[i].signo || codes[i].signo == signo))
			return codes[i].name;
	return NULL;
}
