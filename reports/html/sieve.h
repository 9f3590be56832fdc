/*
 * Keeps a bounded, even selection of any number of events. Only the most repeated kinds are
 * thinned, so a rare event survives a storm; so do the last events and those that are pinned.
 */
#pragma once

#include "core/event.h"
#include "core/text.h"

struct sieve;

struct sieve *sieve_new(void);
void sieve_free(struct sieve *sieve);

void sieve_add(struct sieve *sieve, const struct event *event);

/* Keeps the event whatever happens. */
void sieve_pin(struct sieve *sieve, const struct event *event);

bool sieve_is_pinned(const struct sieve *sieve, uint64_t id);

/* Halves what it keeps. False if that is nothing already. */
bool sieve_tighten(struct sieve *sieve);

/* The kept events by time, borrowed from the sieve. */
GPtrArray *sieve_events(const struct sieve *sieve);

uint64_t sieve_seen(const struct sieve *sieve);

/* Says in `notes` what was left out, if anything. */
void sieve_describe(const struct sieve *sieve, json_t *notes);
