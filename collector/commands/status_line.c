/* Draws the status line, without getting in the way of a command on the same terminal. */
#include "collector/commands/status_line.h"

#include "sigwatch/watch/recorder_options.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define REDRAW_NS (500 * NS_PER_MS)
#define COLUMNS_ASSUMED 80

#define CURSOR_SAVE "\0337"
#define CURSOR_RESTORE "\0338"
#define CURSOR_TO_COLUMN "\033[%dG"
#define ERASE_TO_END "\033[K"

/* 0 while we are in the background, or a program has the terminal in raw mode. */
static int terminal_columns(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct termios modes;
	struct winsize size = { 0 };

	if (tcgetattr(STDERR_FILENO, &modes) || !(modes.c_lflag & ICANON) ||
	    (foreground > 0 && foreground != getpgrp()))
		return 0;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: COLUMNS_ASSUMED;
}

static void line_draw(struct status_line *line, const char *text)
{
	int columns = terminal_columns();
	int width = MAX((int)strlen(text), line->drawn_width);

	if (width >= columns)
		return;
	/* The command's output keeps its place: ours goes to the right, and the cursor back. */
	if (line->shares_terminal)
		console_print(CURSOR_SAVE CURSOR_TO_COLUMN "%*s" CURSOR_RESTORE, columns - width,
			      width, text);
	else
		console_print("\r%s" ERASE_TO_END, text);
	line->drawn_width = *text ? width : 0;
}

void status_line_update(struct status_line *line, uint64_t file_size)
{
	uint64_t now = clock_now();

	if (!line->wanted || now < MAX(line->drawn_at, line->began) + REDRAW_NS)
		return;

	g_autofree char *size = g_format_size(file_size);
	/* GLib puts a no-break space before the unit, which would make two bytes of one column. */
	g_autofree char *plain_size = g_str_to_ascii(size, "C");
	g_autofree char *text = g_strdup_printf("%llu s, %" PRIu64 " samples, %" PRIu64 " lost, %s",
						(now - line->began) / NS_PER_S, line->samples,
						line->lost, plain_size);

	line->drawn_at = now;
	line_draw(line, text);
}

void status_line_erase(struct status_line *line)
{
	if (line->drawn_width)
		line_draw(line, "");
}
