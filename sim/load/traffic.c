#include "sim/load/traffic.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <uv.h>

enum { BINS_PER_OCTAVE = 36, PATIENCE_MS = 15000, LOOK_GAP_MS = 100, PAUSE_AFTER_FAILURE_MS = 10 };

double outcomes_quantile_ms(const struct outcomes *o, double share)
{
    double total = 0, seen = 0;
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        total += (double)o->latencies[bin];
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        if ((seen += (double)o->latencies[bin]) >= share * total && seen > 0)
            return fmin(exp2((double)(bin + 1) / BINS_PER_OCTAVE) / 1000, o->longest_ms);
    return NAN;
}

static void count(struct outcomes *o, const struct answer *a, double us)
{
    o->done += a && a->outcome == OUTCOME_DONE;
    o->refused += a && a->outcome == OUTCOME_REFUSED;
    o->errors += !a || (a->outcome != OUTCOME_DONE && a->outcome != OUTCOME_REFUSED);
    o->latencies[(size_t)fmin(BINS_PER_OCTAVE * log2(fmax(us, 1)), LATENCY_BINS - 1)]++;
    o->longest_ms = fmax(o->longest_ms, us / 1000);
}

size_t traffic_held(const struct traffic *t)
{
    return t->held.n - t->first_held;
}

bool traffic_is_idle(const struct traffic *t)
{
    return !t->left && t->idle.n == t->in_flight;
}

/* Returns whether it was done. After one that was not there is a pause, or a site that is down would be
 * asked as fast as it can say no. */
static bool conclude(struct traffic *t, size_t place, const struct answer *a)
{
    VEC_PUSH(&t->idle, place);
    if (a && a->outcome == OUTCOME_DONE)
        return true;
    if (!a || a->outcome != OUTCOME_REFUSED)
        TEXT_COPY(t->last_error.text, a ? a->text : "the scheduler did not answer");
    t->resume_at_ms = t->node->now_ms + PAUSE_AFTER_FAILURE_MS;
    return false;
}

static void hear(void *context, size_t place, struct packet *packet)
{
    struct traffic *t = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    count(t->into, a, (double)(uv_hrtime() - t->started_ns[place]) / 1000);
    if (conclude(t, place, a) && t->numbers[place])
        VEC_PUSH(&t->held, t->numbers[place]);
}

static struct ticket ticket_numbered(uint64_t number)
{
    struct ticket ticket = {0};
    TEXT_COPY(ticket.id, phrase_of("%012" PRIx64, number).text);
    return ticket;
}

static uint64_t take_oldest(struct traffic *t)
{
    uint64_t number = t->held.items[t->first_held++];
    if (2 * t->first_held > t->held.n) {
        t->held.n -= t->first_held;
        memmove(t->held.items, t->held.items + t->first_held, t->held.n * sizeof *t->held.items);
        t->first_held = 0;
    }
    return number;
}

/* No two in a row are alike, so that nothing can be answered from a cache of requests. */
static struct request some_request(struct rng *rng)
{
    static const int64_t durations_ms[] = {10 * MINUTE_MS, HOUR_MS, 4 * HOUR_MS};
    static const double availabilities[] = {0.9, 0.95, 0.95, 0.99};
    struct request r = {.count = 1};
    r.demand.amounts.of[RESOURCE_CPU] = (uint64_t)rng_between(rng, 250, 4000);
    r.demand.amounts.of[RESOURCE_MEMORY] = (uint64_t)rng_between(rng, 256, 8192) * MIB;
    r.demand.duration_ms = durations_ms[rng_below(rng, LENGTH(durations_ms))];
    r.demand.availability = availabilities[rng_below(rng, LENGTH(availabilities))];
    return r;
}

static void ask(struct traffic *t, size_t place)
{
    struct request request = some_request(&t->node->rng);
    t->numbers[place] = t->op == OP_LEASE ? ++t->last_number : 0;
    struct ticket ticket = ticket_numbered(t->op == OP_RELEASE ? take_oldest(t) : t->numbers[place]);
    struct query q = {.op = t->op,
                      .request = t->op == OP_RELEASE ? NULL : &request,
                      .ticket = t->op == OP_MATCH ? NULL : &ticket,
                      .fresh = t->op == OP_LEASE};
    t->left--;
    t->sent++;
    t->started_ns[place] = uv_hrtime();
    node_call(t->node, t->link, q, PATIENCE_MS, hear, t, place);
}

static void hear_look(void *context, size_t op, struct packet *packet)
{
    struct traffic *t = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    t->looking -= !a || !a->more;
    if (a && a->status.n_censuses)
        t->hosts_up = a->status.censuses[0].up - a->status.censuses[0].closed;
    if (!a || op != OP_GROUPS || !a->groups.n_sites)
        return;
    const struct announcement *announced = &a->groups.sites[0].announcement;
    t->announced_bytes = a->groups.sites[0].bytes;
    t->hosts_grouped = 0;
    for (size_t i = 0; i < announced->n_groups; i++)
        t->hosts_grouped += announced->groups[i].id ? announced->groups[i].hosts : 0;
}

static int64_t look(struct traffic *t)
{
    static const enum op ops[] = {OP_STATUS, OP_GROUPS};
    if (!t->watching || t->looking)
        return NEVER;
    if (t->node->now_ms < t->look_at_ms)
        return t->look_at_ms;
    t->look_at_ms = t->node->now_ms + LOOK_GAP_MS;
    for (; t->looking < LENGTH(ops); t->looking++)
        node_call(t->node, t->link, (struct query){.op = ops[t->looking]}, PATIENCE_MS, hear_look, t,
                  ops[t->looking]);
    return NEVER;
}

static int64_t tick(void *core)
{
    struct traffic *t = core;
    if (!t->link)
        return NEVER;
    int64_t look_ms = look(t);
    if (t->node->now_ms < t->resume_at_ms)
        return t->resume_at_ms;
    double gap_ms = t->per_s > 0 ? SECOND_MS / t->per_s : 0, burst = (double)t->in_flight;
    while (t->left && t->idle.n) {
        if (gap_ms > 0 && !bucket_take(&t->pace, t->node->now_ms, gap_ms, burst))
            return t->node->now_ms + 1;
        ask(t, t->idle.items[--t->idle.n]);
    }
    return look_ms;
}

static void start(void *core, const struct boot *boot)
{
    (void)core, (void)boot;
}

static int admit(void *core, const struct link *link, struct error *err)
{
    (void)core;
    return link->peer.role == ROLE_SCHEDULER ? 0 : error_set(err, "it is no scheduler");
}

static void link_up(void *core, struct link *link)
{
    ((struct traffic *)core)->link = link->id;
}

static void link_down(void *core, struct link *link, const char *why)
{
    (void)link, (void)why;
    ((struct traffic *)core)->link = 0;
}

static void receive(void *core, struct link *link, struct packet *packet)
{
    (void)core, (void)link, (void)packet;
}

static void destroy(void *core)
{
    struct traffic *t = core;
    free(t->started_ns);
    free(t->numbers);
    VEC_FREE(&t->idle);
    VEC_FREE(&t->held);
}

struct node *traffic_create(struct traffic *t, const struct node_settings *settings)
{
    static const struct core_ops ops = {.start = start,
                                        .admit = admit,
                                        .link_up = link_up,
                                        .link_down = link_down,
                                        .receive = receive,
                                        .tick = tick,
                                        .destroy = destroy};
    t->started_ns = alloc_array(t->in_flight, sizeof *t->started_ns);
    t->numbers = alloc_array(t->in_flight, sizeof *t->numbers);
    for (size_t place = 0; place < t->in_flight; place++)
        VEC_PUSH(&t->idle, place);
    return t->node = node_create(settings, &ops, t);
}
