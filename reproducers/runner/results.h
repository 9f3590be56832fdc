/* What each reproducer did on each kernel. */
#pragma once

#include "core/text.h"

#define REPEAT_MAX 10000

/* What a skipped run observes if it is the watcher that can't work. */
#define OBSERVED_NO_WATCHER "no watcher"

/* Both rise with badness, and repeated runs keep the worst. */
enum status {
	STATUS_SKIP,
	STATUS_PASS,
	STATUS_FAIL,
};

enum grade {
	GRADE_NONE, /* there was no verdict to expect */
	GRADE_RIGHT,
	GRADE_WEAKER, /* true, but less than the whole */
	GRADE_WRONG,
};

/* One run. Its strings are borrowed. */
struct outcome {
	enum status status;
	enum grade grade;
	const char *observed; /* the same whenever the same happens: no pids, no times */
	const char *detail;   /* why it was skipped, or what went wrong */
	const char *log;      /* the last lines of its output, or of a guest's console */
	const char *recording;
};

enum comparison {
	NOT_COMPARED,
	SAME,
	CHANGED,
};

struct result {
	const char *name;
	const char *kernel;
	struct outcome worst; /* its strings are interned */
	json_t *tally;        /* how many runs observed each thing, skipped ones apart */
	enum comparison comparison;
	const char *before; /* what the baseline observed */
};

/* A result for each reproducer (row) and kernel (column). */
struct matrix {
	unsigned rows, columns;
	struct result *cells;
};

static inline struct result *matrix_at(const struct matrix *matrix, unsigned row, unsigned column)
{
	return &matrix->cells[column * matrix->rows + row];
}

void matrix_init(struct matrix *matrix, const GPtrArray *reproducers, unsigned columns);
void matrix_clear(struct matrix *matrix);
void matrix_name_kernel(struct matrix *matrix, unsigned column, const char *kernel);

/* Whether the kernels that ran this reproducer disagree. */
bool matrix_row_differs(const struct matrix *matrix, unsigned row);

void result_add(struct result *result, const struct outcome *outcome);

/* "survived", or for mixed runs "survived (7/10), killed by SIGIO (3/10)". Interned. */
const char *tally_text(json_t *tally);
const char *result_observed(const struct result *result);

/* Whether two tallies are unlikely to come from one behaviour. */
bool tallies_differ(json_t *before, json_t *now);

const char *status_name(enum status status);

json_t *matrix_json(const struct matrix *matrix);

/* Reads back one entry of that JSON's `results`, of a single run. */
struct outcome outcome_from_json(json_t *entry);

/* A member of an object, or NULL if it is not a string. */
const char *json_text(json_t *object, const char *key);
