/* Helper processes that must outlive the recorder. */
#pragma once

/*
 * Makes a freshly forked process a stranger to its parent: its own session, name and command line,
 * every signal blocked, and no descriptor but the one kept, whose new number it returns. Safe
 * after fork in a program with threads.
 */
int helper_detach(const char *name, int kept);

/* The same for a helper that must stay in its parent's process group. */
int helper_begin(const char *name, int kept);
