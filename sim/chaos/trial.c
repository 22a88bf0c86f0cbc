#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "sim/chaos/federation.h"

#define CALM_MS (120 * SECOND_MS)
#define STEP_MS 50

/* They finish in this order. Services and jobs are gone before leases are compared. */
static const struct workload *const workloads[] = {
    &faults_workload, &grants_workload,    &services_workload, &jobs_workload,
    &files_workload,  &queues_workload,    &batches_workload,  &deadlines_workload,
    &links_workload,  &evictions_workload, &leases_workload,   &drains_workload,
    &pauses_workload, &quotas_workload,    &verdicts_workload, &views_workload,
};

#define CALL_EACH(t, hook, ...)                    \
    for (size_t w = 0; w < LENGTH(workloads); w++) \
        if (workloads[w]->hook)                    \
    workloads[w]->hook(t, (t)->states[w], ##__VA_ARGS__)

void trial_say(const struct trial *t, const char *format, ...)
{
    if (!t->world->verbose)
        return;
    va_list args;
    va_start(args, format);
    printf("%9.3f ** ", (double)t->world->now_ms / SECOND_MS);
    vprintf(format, args);
    putchar('\n');
    va_end(args);
}

void trial_violation(struct trial *t, const char *format, ...)
{
    struct error what;
    FORMAT_ARGUMENTS(what.text, format);
    trial_say(t, "VIOLATION: %s", what.text);
    if (!t->result.violations++)
        error_format(&t->result.first, "at %.3f s, %s", (double)t->world->now_ms / SECOND_MS, what.text);
}

void trial_count(struct trial *t, const char *name)
{
    VEC_EACH (count, t->counts) {
        if (text_equal(count->name, name)) {
            count->n++;
            return;
        }
    }
    VEC_PUSH(t->counts, (struct chaos_count){name, 1});
}

void *trial_state(const struct trial *t, const struct workload *w)
{
    size_t i = 0;
    while (workloads[i] != w)
        i++;
    return t->states[i];
}

void trial_request(struct trial *t)
{
    uint64_t total = 0;
    for (size_t i = 0; i < LENGTH(workloads); i++)
        total += workloads[i]->weight;
    size_t which = 0;
    for (uint64_t draw = rng_below(&t->rng, total); draw >= workloads[which]->weight; which++)
        draw -= workloads[which]->weight;
    workloads[which]->request(t, t->states[which]);
    trial_count(t, "requests");
}

const struct answer *trial_ask(struct machine *scheduler, struct identity user, struct query q)
{
    return world_await(scheduler->world, world_send(scheduler, user, q));
}

struct trial_host *trial_host_of(const struct trial *t, const struct machine *m)
{
    VEC_EACH (h, &t->hosts)
        if ((*h)->machine == m)
            return *h;
    return NULL;
}

struct trial_host *trial_host_named(const struct trial *t, const char *name)
{
    VEC_EACH (h, &t->hosts)
        if (text_equal((*h)->machine->self.name, name))
            return *h;
    return NULL;
}

bool trial_lost(const struct trial *t, const struct machine *m, const char *prefix)
{
    VEC_EACH (loss, &t->losses)
        if ((!m || loss->machine == m) &&
            (!loss->key.text[0] || strncmp(loss->key.text, prefix, strlen(prefix)) == 0))
            return true;
    return false;
}

struct identity trial_user(size_t which)
{
    return identity_of(ROLE_USER, WORLD_PEOPLE, which ? "u2" : "u1");
}

struct identity trial_viewer(void)
{
    return identity_of(ROLE_VIEWER, WORLD_PEOPLE, "checker");
}

static uint64_t fingerprint(const struct trial_host *h)
{
    const struct agent *a = agent_of(h);
    uint64_t print =
        hash_number(hash_number(h->machine->run, a->host.node->journal.stored), h->machine->disk.n);
    VEC_EACH (e, &a->ledger.live)
        print = hash_number(print, 8 * (*e)->grant.order + (*e)->grant.lease.state);
    return print;
}

/* A lease that was stored just before a crash is first seen after the restart. */
static bool is_new_lease(struct trial_host *h, const struct ticket *ticket)
{
    VEC_EACH (known, &h->active)
        if (known->attempt == ticket->attempt && known->term >= ticket->term && ticket_same_id(known, ticket))
            return false;
    VEC_PUSH(&h->active, *ticket);
    return true;
}

static void watch_ledger(struct trial *t, struct trial_host *h)
{
    const struct agent *a = agent_of(h);
    uint64_t print = fingerprint(h);
    if (h->fingerprint == print)
        return;
    h->fingerprint = print;
    VEC_EACH (e, &a->ledger.live) {
        const struct grant *grant = &(*e)->grant;
        if (grant->lease.state == LEASE_HELD && grant->order > h->last_hold) {
            CALL_EACH(t, held, h, *e);
        } else if (grant->lease.state == LEASE_ACTIVE && is_new_lease(h, &grant->lease.ticket)) {
            CALL_EACH(t, granted, h, *e);
        }
    }
    h->last_hold = a->ledger.last_order;
    CALL_EACH(t, changed, h);
}

/* Faults come last, as they may stop the daemon. */
static void after_step(void *context, struct machine *m)
{
    struct trial *t = context;
    if (m->self.role == ROLE_HOST)
        watch_ledger(t, trial_host_of(t, m));
    for (size_t i = LENGTH(workloads); i-- > 0;)
        if (workloads[i]->after_step)
            workloads[i]->after_step(t, t->states[i], m);
}

static void published(void *context, struct machine *m, const struct publication *order)
{
    (void)m;
    struct trial *t = context;
    CALL_EACH(t, published, order);
}

static void storm(struct trial *t)
{
    /* Some storms are mostly requests, and some mostly faults. */
    uint64_t odds = 4 + rng_below(&t->rng, 14);
    while (t->world->now_ms < STORM_MS) {
        if (one_in(t, odds))
            trial_request(t);
        world_run(t->world, STEP_MS);
        CALL_EACH(t, poll);
    }
}

void trial_wait(struct trial *t)
{
    CALL_EACH(t, poll);
    world_run(t->world, SECOND_MS);
}

struct chaos_result chaos_run(uint64_t seed, bool verbose, chaos_counts *counts)
{
    void *states[LENGTH(workloads)];
    struct trial trial = {.rng = {hash_number(0, seed)}, .counts = counts, .states = states}, *t = &trial;
    for (size_t i = 0; i < LENGTH(workloads); i++)
        states[i] = arena_array(&t->arena, 1, workloads[i]->state_size);
    t->world = world_create(rng_next(&t->rng));
    t->world->verbose = verbose;
    t->world->after_step = after_step;
    t->world->published = published;
    t->world->context = t;
    federation_build(t);
    CALL_EACH(t, prepare);
    world_start(t->world);
    storm(t);
    trial_say(t, "healing");
    t->calm = true;
    while (t->world->now_ms < STORM_MS + CALM_MS)
        trial_wait(t);
    CALL_EACH(t, finish);

    for (size_t i = 0; i < LENGTH(workloads); i++)
        if (workloads[i]->free)
            workloads[i]->free(states[i]);
    world_destroy(t->world);
    VEC_EACH (h, &t->hosts)
        VEC_FREE(&(*h)->active);
    VEC_FREE(&t->hosts);
    VEC_FREE(&t->schedulers);
    VEC_FREE(&t->losses);
    arena_free(&t->arena);
    return t->result;
}
