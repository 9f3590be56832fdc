/* Where our programs are, in the build folder and when installed. */
#pragma once

#include "core/base.h"

/* This executable. Never freed. */
const char *own_executable(void);

/* The folder of reproducers and their helpers, or NULL. Never freed. */
const char *libexec_folder(GError **error);
