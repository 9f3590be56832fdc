/* The line that shows, on a terminal, how a recording is going. */
#pragma once

#include "core/base.h"

struct status_line {
	bool wanted;
	bool shares_terminal; /* with a launched command */
	uint64_t began;
	uint64_t samples;
	uint64_t lost;
	uint64_t drawn_at;
	int drawn_width;
};

/* Draws it again if that is due. Never blocks. */
void status_line_update(struct status_line *line, uint64_t file_size);

void status_line_erase(struct status_line *line);
