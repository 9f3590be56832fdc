/* cmocka, after the headers that it needs and after ours: it has a macro named `fail`. */
#pragma once

#include "core/base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
