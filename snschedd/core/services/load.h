/* load.h: hosts report running totals, and a period's load is how much they have grown in it. Each replica
 * counts for the part of the period in which it was ready, so that one that comes or goes moves no total. */
#pragma once

#include "snschedd/core/services/directory.h"

struct reading {
    struct scaler_observation seen;
    const char *source;
    char gap[NOTE_SIZE]; /* What is missing, or "". */
};

void meter_take_pulse(struct replica_meter *m, const struct pulse *v);
void meter_clear(struct replica_meter *m);
/* Call it before the replica's state changes. */
void load_note_change(const struct scheduler *s, struct replica *r);
void load_begin(const struct scheduler *s, struct service_entry *e);
/* Ends the period. */
struct reading load_read(const struct scheduler *s, struct service_entry *e);
