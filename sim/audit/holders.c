#include "sim/audit/holders.h"

#include <string.h>

#include "sim/world/cpu.h"

struct holder {
    enum ingredient kind;
    struct ticket ticket;
    struct request request;
    char cgroup[CGROUP_SIZE];
    uint64_t burns;
    struct audited_host *host; /* NULL until it has its lease. */
    struct promise_truth truth;

    const struct process *process; /* Of a job. */

    /* Of a lease. */
    struct exchange *exchange; /* The query that has yet to be answered. */
    struct cgroup_use *use;
    int64_t sent_ms, ends_ms, renews_until_ms;
};

static bool one_in(struct holders *h, uint64_t n)
{
    return rng_below(&h->rng, n) == 0;
}

static bool is_job(const struct holder *x)
{
    return x->kind == WITH_FIXED_JOBS || x->kind == WITH_OPEN_JOBS;
}

static struct exchange *send(const struct holders *h, struct query q)
{
    return world_send(h->scheduler, identity_of(ROLE_USER, WORLD_PEOPLE, "u"), q);
}

static void send_lease(const struct holders *h, struct holder *x, enum op op)
{
    struct query q = {.op = op, .ticket = &x->ticket, .request = &x->request, .fresh = op == OP_LEASE};
    TEXT_COPY(q.cgroup, x->cgroup);
    x->exchange = send(h, q);
    x->sent_ms = h->scheduler->world->now_ms;
}

static struct bytes word_of(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static void submit(struct holders *h, struct holder *x)
{
    bool open = x->kind == WITH_OPEN_JOBS;
    int64_t runs_ms = rng_between(&h->rng, AUDIT_TERM_MS / 4, open ? 4 * AUDIT_TERM_MS : 2 * AUDIT_TERM_MS);
    struct phrase sleep = phrase_of("%d", (int)runs_ms), burn = phrase_of("%d", (int)x->burns);
    const struct bytes words[] = {word_of("sleep"), word_of(sleep.text), word_of("burn"), word_of(burn.text)};
    struct job job = {.invocation = {.arguments = words, .n_arguments = LENGTH(words)},
                      .request = x->request};
    job.request.purpose = open ? PURPOSE_OPEN_JOB : PURPOSE_JOB;
    TEXT_COPY(job.id, x->ticket.id);
    send(h, (struct query){.op = OP_SUBMIT, .submit.job = &job, .ticket = &x->ticket, .fresh = true});
}

/* Most use all that they lease. A greedy one leases next to nothing, and burns whatever it finds. */
void holders_request(struct holders *h)
{
    static const double availabilities[] = {1, 0.95, 0.95, 0.8};
    enum ingredient kind;
    do
        kind = (enum ingredient)rng_below(&h->rng, WITH_OPEN_JOBS + 1);
    while (!h->has[kind]);
    bool greedy = h->has[WITH_GREEDY] && one_in(h, 6), tiny = greedy || (kind == WITH_PLAIN && one_in(h, 2));
    uint64_t cpu = tiny ? 100 : 500 * (1 + rng_below(&h->rng, 6));
    struct holder *x = alloc_array(1, sizeof *x);
    *x = (struct holder){.kind = kind, .request = {.demand.amounts = {{cpu}}, .count = 1}};
    x->burns = greedy ? 8000 : one_in(h, 8) ? rng_below(&h->rng, cpu) : cpu;
    struct demand *d = &x->request.demand;
    d->availability = availabilities[rng_below(&h->rng, LENGTH(availabilities))];
    d->duration_ms =
        kind == WITH_OPEN_JOBS ? AUDIT_TERM_MS : rng_between(&h->rng, AUDIT_TERM_MS / 2, AUDIT_TERM_MS);
    x->truth = (struct promise_truth){cpu, d->availability, AUDIT_SLOT_MS, d->duration_ms,
                                      .renewed = kind == WITH_OPEN_JOBS};
    TEXT_COPY(x->ticket.id, phrase_of("id%u", h->requests++).text);
    if (kind == WITH_CGROUPS || kind == WITH_RENEWALS)
        TEXT_COPY(x->cgroup, phrase_of("/%s", x->ticket.id).text);
    if (kind == WITH_RENEWALS)
        x->renews_until_ms = h->scheduler->world->now_ms + rng_between(&h->rng, 0, 3 * AUDIT_TERM_MS);
    if (is_job(x))
        submit(h, x);
    else
        send_lease(h, x, OP_LEASE);
    VEC_PUSH(&h->all, x);
}

static void find_new_processes(struct holders *h, struct audited_host *host)
{
    while (host->processes_seen < host->machine->processes.n) {
        const struct process *p = host->machine->processes.items[host->processes_seen++];
        VEC_EACH (x, &h->all) {
            if (text_equal((*x)->ticket.id, p->job)) {
                (*x)->process = p;
                (*x)->host = host;
                truth_begin(&(*x)->truth, p->started_ms);
            }
        }
    }
}

/* These two return whether it is over. */
static bool observe_job(struct holders *h, struct holder *x, int64_t now_ms)
{
    if (!x->process)
        return false;
    if (process_end_ms(x->process) <= now_ms) {
        truth_end(&x->truth, process_ending(x->process).cause == CAUSE_LOST, &h->truth);
        return true;
    }
    truth_observe(&x->truth, now_ms, cpu_open_to(x->host->machine, x->process, x->truth.millicores), false,
                  &h->truth);
    return false;
}

static void move_in(struct holders *h, struct holder *x, const char *name)
{
    for (size_t i = 0; i < AUDIT_HOSTS; i++) {
        struct audited_host *host = &h->hosts[i];
        for (size_t j = 0; text_equal(host->machine->self.name, name) && !x->use && j < HOLDERS_MAX; j++) {
            if (host->holders[j].cgroup)
                continue;
            x->host = host;
            x->use = &host->holders[j];
            *x->use = (struct cgroup_use){x->cgroup[0] ? x->cgroup : "/elsewhere", {{x->burns}}, true};
        }
    }
    truth_begin(&x->truth, x->sent_ms);
}

static void take_answer(struct holders *h, struct holder *x)
{
    const struct answer *a = &x->exchange->answer;
    x->exchange = NULL;
    if (a->outcome != OUTCOME_DONE)
        return;
    x->ends_ms = x->sent_ms + x->request.demand.duration_ms;
    if (x->use)
        x->truth.renewed = true;
    else
        move_in(h, x, a->placement.places[0].host);
}

static bool observe_lease(struct holders *h, struct holder *x, int64_t now_ms)
{
    struct outcomes unjudged = {0}, *sum = x->kind == WITH_PLAIN ? &unjudged : &h->truth;
    if (x->exchange && x->exchange->over)
        take_answer(h, x);
    if (!x->use)
        return !x->exchange;
    if (now_ms >= x->ends_ms) {
        truth_end(&x->truth, false, sum);
        *x->use = (struct cgroup_use){0};
        return true;
    }
    truth_observe(&x->truth, now_ms, cpu_open_to(x->host->machine, x->use, x->truth.millicores), x->host->off,
                  sum);
    if (!x->exchange && now_ms < x->renews_until_ms && now_ms - x->sent_ms >= x->truth.term_ms / 4)
        send_lease(h, x, OP_RENEW);
    return false;
}

void holders_observe(struct holders *h)
{
    int64_t now_ms = h->scheduler->world->now_ms;
    for (size_t i = 0; i < AUDIT_HOSTS; i++)
        find_new_processes(h, &h->hosts[i]);
    for (size_t i = h->all.n; i-- > 0;) {
        struct holder *x = h->all.items[i];
        if ((is_job(x) ? observe_job : observe_lease)(h, x, now_ms)) {
            VEC_REMOVE(&h->all, i);
            free(x);
        }
    }
}

void holders_free(struct holders *h)
{
    VEC_EACH (x, &h->all)
        free(*x);
    VEC_FREE(&h->all);
}
