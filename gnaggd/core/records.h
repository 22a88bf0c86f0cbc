/* records.h: a gateway stores nothing, so it leaves a record of each host with the site's schedulers, which
 * store it and pass it on. What counts against a quota goes at once. Before it grants under a quota, a
 * gateway also says what it is asking for, and waits for each scheduler's answer. Of two gateways that do so
 * at the same moment, at least one has then heard of the other. */
#pragma once

#include "gnaggd/core/announcer.h"

#define RECORDS_HEARTBEAT_MS (5 * SECOND_MS)

struct records {
    struct node *node;
    const struct index *index;
    const struct announcer *announcer; /* It lists the schedulers. */
    struct map urgent, later;          /* Hosts whose records are to be sent. */
    size_t turn;
    bool asked_any; /* As last sent. */
    uint64_t incarnation, sequence;
    int64_t later_at_ms, heartbeat_at_ms;
};

struct host_record records_of_host(const struct records *rec, const struct host *h, struct arena *arena);
/* After a change to its leases or its audit. */
void records_note(struct records *rec, struct host *h, bool urgent);
void records_drop(struct records *rec, const struct host *h);
/* At once, and in this gateway's name. */
void records_send(struct records *rec, struct host_record *r);
/* For a new scheduler, or new quotas. */
void records_resend(struct records *rec);
/* Sends it to one scheduler as it is, if that one keeps the site's state. */
void records_pass_on(struct records *rec, link_id scheduler, struct site_state state);
/* Sends what is urgent. */
void records_flush(struct records *rec);
/* Tells the schedulers what has been asked for `q`. Returns how many times `done` will run; after the last,
 * what other gateways asked for earlier has been counted. */
size_t records_sync(struct records *rec, const struct query *q, call_fn *done, void *context);
int64_t records_run(struct records *rec);
