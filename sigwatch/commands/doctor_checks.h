/* The things that `sigwatch doctor` tries. None leaves a change on the host. */
#pragma once

#include "core/base.h"

struct doctor_check {
	const char *name;
	bool (*try)(GError **error);
	const char *gives;
	const char *hides;   /* when it fails */
	const char *as_root; /* the fix for any other user; if NULL, the error names one */
	const char *backend; /* that `auto` takes, if this is the first such check to work */
};

extern const struct doctor_check doctor_checks[];
extern const size_t doctor_check_count;
