/* reply.h: the whole of an answer, as a client has it. Zero is empty. */
#pragma once

#include "common/base/vec.h"
#include "common/wire/wire.h"

/* The parts of an answer, joined. Where two gateways list one host, the one that hears it counts. */
struct reply {
    struct answer last; /* For what only the last part has: outcome, text, reasons, offers, unreachable. */
    VEC(struct place) places;
    VEC(struct host_row) hosts;
    VEC(struct lease) leases;
    VEC(struct audit) audits;
    VEC(struct slots) slots;
    VEC(struct site_row) sites, regions;
    VEC(struct census) censuses;
    alert_list alerts;
    VEC(struct site_edge) edges;
    VEC(struct job) jobs;
    VEC(struct run) runs;
    VEC(struct identity) schedulers, children;
    VEC(struct parent) parents;
    const struct finish_tallies *finishes;
    const struct explanation *explanation;
    const struct reasoning *reasoning;
    VEC(struct choice) choices;
    VEC(struct proposal) proposals;
    VEC(struct service_row) services;
    VEC(struct template_row) templates;
    VEC(struct account_row) accounts;
    VEC(struct storage_row) storage;
    VEC(struct cpu_use) cpu_uses;
    VEC(struct act) acts;            /* The newest first. */
    VEC(struct calendar_hour) hours; /* Summed over the sites. */
    uint32_t count;                  /* Of the jobs or tasks that the query has changed. */
    VEC(struct packet *) packets;
};

/* Holds the packet. */
void reply_join(struct reply *r, struct packet *part);
/* After the last part: sorts the lists, and keeps one row for each thing. */
void reply_settle(struct reply *r);
void reply_free(struct reply *r);
/* Leaves only the leases that are idle, or were cut for it. */
void reply_keep_idle(struct reply *r);

/* By site, then by name, with numbers in order. */
int compare_names(const char *site_a, const char *name_a, const char *site_b, const char *name_b);
