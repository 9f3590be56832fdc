/* The x86-64 registers as perf samples hold them. */
#pragma once

#include "core/stacks/registers.h"

#include <stdint.h>

/* The `sample_regs_user` that unwinding needs. */
uint64_t perf_registers_wanted(void);

/* `values` has one entry for each bit of `mask`. */
void perf_registers_decode(struct registers *registers, uint64_t mask, const uint64_t *values);
