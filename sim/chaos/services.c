/* Services are applied, rolled out, scaled and deleted. No replica is stopped that the wanted count needs,
 * and after healing each service has the replicas that were last asked for, and their true endpoints. */
#include <string.h>

#include "common/api/service/spec.h"
#include "sim/chaos/drains.h"

/* The pause between failed replicas grows to five minutes. */
#define SETTLE_MS (6 * MINUTE_MS)

enum { SERVICES_MAX = 2, REPLICA_CPU = 250, READY_MAX = 16 };

/* Its owner makes one change at a time, and repeats it until it is answered. */
struct deployment {
    struct machine *scheduler;
    struct ticket ticket;
    enum op op;
    struct exchange *exchange;
    uint32_t replicas, replicas_before, edition;
    struct name ready[READY_MAX]; /* As its scheduler last published them. */
    size_t n_ready;
};

struct deployments {
    struct deployment all[SERVICES_MAX];
    size_t n;
};

static bool is_answered(const struct deployment *d)
{
    return d->exchange->over && d->exchange->answer.outcome != OUTCOME_FAILED;
}

/* A replica shows its edition in its environment. */
static void send(struct trial *t, struct deployment *d)
{
    SCOPED_FREE char *text =
        alloc_printf("name: %s\ncommand: [sleep, '9000000', warm, '1500']\nenv: {EDITION: '%u'}\n"
                     "cpu: %dm\nreplicas: %u\nrollout: {steady: 1s}\n"
                     "health: {path: /ok, every: 2s, lost_after: 5s}\n",
                     d->ticket.id, d->edition, REPLICA_CPU, d->replicas);
    SCOPED(config_free) struct config file = {0};
    struct service_spec spec;
    struct error err;
    struct rescaling counts = {true, true, d->replicas, d->replicas, 0};
    struct query q = {.op = d->op, .ticket = &d->ticket};
    if (d->op == OP_APPLY)
        q.apply.spec = &spec;
    if (d->op == OP_SCALE)
        q.scale.rescaling = &counts;
    if (service_spec_parse("service.yaml", text, &file, &spec, &err) < 0)
        trial_violation(t, "%s", err.text);
    else
        d->exchange = world_send(d->scheduler, trial_user(0), q);
}

static void change(struct trial *t, struct deployment *d, enum op op)
{
    d->replicas_before = d->replicas;
    if (op == OP_DELETE)
        d->replicas = 0;
    else if (op == OP_SCALE || !d->replicas)
        d->replicas = 1 + (uint32_t)rng_below(&t->rng, 3);
    d->edition += op == OP_APPLY;
    d->op = op;
    trial_say(t, "asking %s for %u replicas of edition %u of %s", d->scheduler->address, d->replicas,
              d->edition, d->ticket.id);
    send(t, d);
}

static void request(struct trial *t, void *state)
{
    static const enum op ops[] = {OP_APPLY, OP_APPLY, OP_APPLY, OP_SCALE, OP_SCALE, OP_DELETE};
    struct deployments *all = state;
    if (!all->n || (all->n < SERVICES_MAX && one_in(t, 6))) {
        struct deployment *d = &all->all[all->n++];
        d->scheduler = PICK(t, &t->schedulers);
        TEXT_COPY(d->ticket.id, phrase_of("web%zu", all->n).text);
        change(t, d, OP_APPLY);
        return;
    }
    struct deployment *d = &all->all[rng_below(&t->rng, all->n)];
    if (is_answered(d))
        change(t, d, d->replicas ? PICK_OF(t, ops) : OP_APPLY);
}

static void poll(struct trial *t, void *state)
{
    struct deployments *all = state;
    for (struct deployment *d = all->all; d != all->all + all->n; d++)
        if (d->exchange->over && !is_answered(d) && (t->calm || one_in(t, 20)))
            send(t, d);
}

static bool is_running(const struct trial *t, const struct process *p)
{
    return process_end_ms(p) > t->world->now_ms;
}

/* The last process of a replica's job, or NULL. */
static const struct process *process_of(const struct trial *t, const struct replica_row *row)
{
    const struct trial_host *h = trial_host_named(t, row->host);
    for (size_t i = h ? h->machine->processes.n : 0; i-- > 0;)
        if (text_equal(h->machine->processes.items[i]->job, row->job))
            return h->machine->processes.items[i];
    return NULL;
}

static void check_steering(struct trial *t, struct deployment *d, const struct publication *order)
{
    uint32_t wanted = is_answered(d) ? d->replicas : LESSER(d->replicas, d->replicas_before);
    struct name ready[READY_MAX];
    size_t n_ready = 0;
    const char *stopped = NULL;
    for (size_t i = 0; i < order->n_replicas; i++) {
        const struct replica_row *row = &order->replicas[i];
        bool was_ready = names_have(d->ready, d->n_ready, row->job);
        if (row->state == REPLICA_READY && n_ready < READY_MAX) {
            TEXT_COPY(ready[n_ready].text, row->job);
            n_ready++;
        }
        if (row->state != (was_ready ? REPLICA_STOPPING : REPLICA_READY))
            continue;
        const struct process *p = process_of(t, row);
        if (was_ready && p && is_running(t, p))
            stopped = row->job;
        if (!was_ready && (!p || p->warm_ms > t->world->now_ms))
            trial_violation(t, "%s is called ready before it is", row->job);
    }
    if (stopped && n_ready < wanted && !trial_lost(t, d->scheduler, ""))
        trial_violation(t, "%s was stopped, which leaves %zu of %u replicas", stopped, n_ready, wanted);
    memcpy(d->ready, ready, n_ready * sizeof *ready);
    d->n_ready = n_ready;
}

static void published(struct trial *t, void *state, const struct publication *order)
{
    struct deployments *all = state;
    for (size_t i = 0; i < all->n; i++)
        if (text_equal(all->all[i].ticket.id, order->service))
            check_steering(t, &all->all[i], order);
}

struct headcount {
    uint32_t running, current, listed;
};

static struct headcount count_replicas(const struct trial *t, const struct deployment *d)
{
    struct headcount n = {0};
    struct phrase prefix = phrase_of("%s.", d->ticket.id);
    const char *file = map_get(&d->scheduler->endpoints, d->ticket.id);
    VEC_EACH (h, &t->hosts) {
        VEC_EACH (p, &(*h)->machine->processes) {
            if (!is_running(t, *p) || strncmp((*p)->job, prefix.text, strlen(prefix.text)) != 0)
                continue;
            n.running++;
            /* A host that lost its drain grants nothing, but no longer sends replicas away. */
            bool drained = drains_hold(t, *h) && !trial_lost(t, (*h)->machine, "drain");
            n.current += process_number(*p, "EDITION") == d->edition && !drained;
            n.listed += file && strstr(file, phrase_of("%s:%u\n", (*h)->machine->self.name, (*p)->port).text);
        }
    }
    return n;
}

static uint32_t count_endpoints(const struct deployment *d)
{
    uint32_t lines = 0;
    for (const char *at = map_get(&d->scheduler->endpoints, d->ticket.id); at && *at; at++)
        lines += *at == '\n';
    return lines;
}

static bool has_room(const struct deployment *d)
{
    struct request r = {.demand = {.amounts = {{REPLICA_CPU, 256 * MIB}},
                                   .availability = 1,
                                   .duration_ms = d->scheduler->scheduler.jobs_lease_ms},
                        .count = 1,
                        .purpose = PURPOSE_OPEN_JOB};
    return trial_ask(d->scheduler, trial_user(0), (struct query){.op = OP_MATCH, .request = &r})->outcome ==
           OUTCOME_DONE;
}

/* NULL once it is as it should be. */
static const char *flaw_of(const struct trial *t, const struct deployment *d)
{
    const struct answer *a =
        trial_ask(d->scheduler, trial_user(0), (struct query){.op = OP_SERVICES, .ticket = &d->ticket});
    struct headcount n = count_replicas(t, d);
    if (!is_answered(d))
        return "was never answered";
    if (!d->replicas || (!a->services.n_rows && trial_lost(t, d->scheduler, "service/")))
        return n.running ? "is gone, but its replicas run" : a->services.n_rows ? "was not deleted" : NULL;
    if (!a->services.n_rows)
        return "was acknowledged, and is lost";
    if (n.listed != n.running || count_endpoints(d) != n.running)
        return "has endpoints that are not its replicas";
    if (a->services.rows->state == SERVICE_WAITING)
        return has_room(d) ? "waits though a host has room" : NULL;
    bool as_asked = n.running == d->replicas && n.current == d->replicas;
    return as_asked && a->services.rows->state == SERVICE_READY ? NULL
                                                                : "does not have the replicas that it wants";
}

static void settle(struct trial *t, const struct deployment *d)
{
    const char *flaw;
    int64_t until_ms = t->world->now_ms + SETTLE_MS;
    while ((flaw = flaw_of(t, d)) && t->world->now_ms < until_ms)
        trial_wait(t);
    if (flaw)
        trial_violation(t, "the service %s %s", d->ticket.id, flaw);
}

static void finish(struct trial *t, void *state)
{
    struct deployments *all = state;
    for (size_t i = 0; i < all->n; i++) {
        settle(t, &all->all[i]);
        trial_count(t, "services");
    }
    for (size_t i = 0; i < all->n; i++) {
        change(t, &all->all[i], OP_DELETE);
        settle(t, &all->all[i]);
    }
    for (int i = 0; i < 10; i++)
        trial_wait(t); /* For what the room that they leave brings about. */
}

const struct workload services_workload = {sizeof(struct deployments), 2,
                                           .request = request,         .poll = poll,
                                           .published = published,     .finish = finish};
