/* What the parts of the page's data share. script/types.d.ts describes the data. */
#pragma once

#include "core/text.h"
#include "reports/profile/profile.h"

/* Bytes for each part, which keep any page under 10 MB. */
#define BUDGET_STACKS 2600000
#define BUDGET_SLICES 3400000
#define BUDGET_EVENTS 2200000
#define BUDGET_VERDICT 500000

/* A JSON string of printable text, shortened to about `limit` characters. Null for NULL. */
json_t *data_text(const char *raw, long limit);

/* Microseconds since the recording's start, or 0 for an earlier time. */
uint64_t data_time(const struct profile *profile, uint64_t time);

/* Adds a sentence that says how the page was thinned. */
void data_note(json_t *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* JSON that can't end the script element around it. The caller frees it. */
char *data_dump(const json_t *value);

/* The size of that. */
size_t data_size(const json_t *value);
