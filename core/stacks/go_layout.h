/* How to get from a Go thread to its goroutine. Includes nothing, so that BPF programs share it. */
#pragma once

/* The same in every Go release that we read. */
#define GO_G_M 48        /* g.m */
#define GO_G_SCHED_SP 56 /* g.sched.sp */

/* Read from the machine code of the program's runtime, so no table of releases is needed. */
struct go_layout {
	int tls_g;      /* the running g is at this offset from the thread's FS base */
	int m_curg;     /* m.curg */
	int g_sched_bp; /* g.sched.bp */
	int frameless;  /* asmcgocall has no frame: its return address is the word at g.sched.sp */
};
