/* What a flight recorder tells other systems: a JSON line for each abnormal death, and metrics. */
#pragma once

#include "core/event.h"

struct fleet;

/* `metrics_path` may be NULL. Fails if it can't be written. */
struct fleet *fleet_open(const char *metrics_path, bool with_arguments, GError **error);

void fleet_add(struct fleet *fleet, const struct event *event);
void fleet_tick(struct fleet *fleet);

/* Accepts NULL. */
void fleet_close(struct fleet *fleet);
