/* The request that `collect stop` sends to a recorder. */
#pragma once

#include "core/base.h"

#include <sys/signalfd.h>

bool stop_is_request(const struct signalfd_siginfo *info);
