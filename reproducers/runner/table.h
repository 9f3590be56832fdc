/* A matrix of results for people, and for test harnesses. */
#pragma once

#include "reproducers/runner/results.h"

void matrix_print(const struct matrix *matrix, FILE *stream);

/* TAP version 13. Where there is a baseline, a change is what fails. */
void matrix_print_tap(const struct matrix *matrix, FILE *stream);
