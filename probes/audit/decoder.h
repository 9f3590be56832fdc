/*
 * Turns audit records into events, for the live back end and for logs alike.
 *
 * An event's id is its audit serial number. An EVENT_PROCESS precedes each event whose subject the
 * records name; its `tid` is 0 where the name may be a thread's and not the process's.
 */
#pragma once

#include "core/event.h"
#include "probes/audit/fields.h"

struct audit_decoder;

struct audit_decoder *audit_decoder_new(struct event_sink sink);

/* Whether records of this type can matter. */
bool audit_decoder_wants(int type);

/* Takes the records of an event in any order, and mixed with those of other events. */
void audit_decoder_add(struct audit_decoder *decoder, const struct audit_record *record);

/* Decodes the events that still wait for more records. */
void audit_decoder_flush(struct audit_decoder *decoder);

/* How many signalling calls had too little on record to tell what they sent to whom. */
uint64_t audit_decoder_fragments(const struct audit_decoder *decoder);

void audit_decoder_free(struct audit_decoder *decoder);
