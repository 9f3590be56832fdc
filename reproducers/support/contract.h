/* What a reproducer and the runner agree on. */
#pragma once

/* A reproducer prints lines that start with these. */
#define NOTE_VICTIM "victim: "     /* the pid that the verdict is about */
#define NOTE_CULPRIT "culprit: "   /* the pid to blame, where that is another */
#define NOTE_OBSERVED "observed: " /* what the kernel did */
#define NOTE_SKIPPED "skipped: "   /* what this host lacks */
#define NOTE_BROKEN "broken: "     /* a step that should have worked */

/* The name of a process that did nothing, but could be taken for the culprit. */
#define IMPOSTOR_NAME "impostor"

/* A socket on which the victim sends its pid, and then waits for a byte. */
#define ENVIRONMENT_HOLD "SIGWATCH_HOLD"

/* The folder of sigwatch and collect. */
#define ENVIRONMENT_PROGRAMS "SIGWATCH_PROGRAMS"

/* Files in a run's folder. */
#define FILE_OUTPUT "output"     /* standard output and error */
#define FILE_STATUS "status"     /* a wait status in decimal, or STATUS_TIMEOUT */
#define FILE_EVIDENCE "evidence" /* the recording */
#define FILE_CGROUP "cgroup"     /* a link to a cgroup that must be removed */

#define STATUS_TIMEOUT "timeout"
