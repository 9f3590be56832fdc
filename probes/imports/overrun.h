/* Ends a reader with one clear line, where its input would make it swell or crash. */
#pragma once

#include <stddef.h>

/* For reader_confine: takes SIGPROF, its timer and SIGBUS. */
void overrun_watch(void);

/* Raises the limit on memory for input of this size. There is none before the first call. */
void overrun_allow(size_t input_size);
