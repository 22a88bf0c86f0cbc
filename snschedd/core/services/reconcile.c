#include "snschedd/core/services/reconcile.h"

#include "common/model/reasons.h"
#include "snschedd/core/services/replica.h"
#include "snschedd/core/services/rollout.h"
#include "snschedd/core/services/scaling.h"
#include "snschedd/core/task/ask.h"

/* Stand-ins wait this long, so that wanted replicas get the first chance at room that comes free. */
#define STAND_IN_AFTER_MS (10 * SECOND_MS)

#define AGAIN_MS (2 * SECOND_MS)
#define AFTER_REFUSAL_MS (15 * SECOND_MS)

/* The job outlasts the task that resizes it, while its replica may not. */
struct resize {
    struct job_entry *job;
};

static void hear_resize(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    const struct resize *resize = t->context;
    struct replica *r = resize->job->controller;
    const uint64_t cpu = t->request.demand.amounts.of[RESOURCE_CPU];
    if (!r || !a || a->outcome != OUTCOME_REFUSED || a->placement.contended || r->cannot_grow ||
        cpu <= r->row.cpu || cpu > r->service->record.row.cpu || r->row.state == REPLICA_STOPPING)
        return;
    if (scaling_add_instead(t->scheduler, r->service,
                            phrase_of("%s cannot grow to %s cores", r->row.job, format_cpu(cpu).text).text))
        return;
    r->cannot_grow = true;
    TEXT_COPY(r->row.note,
              phrase_of("it cannot grow there: %s",
                        a->placement.n_reasons ? reason_meaning(a->placement.reasons[0].name) : "refused")
                  .text);
    directory_note(t->scheduler, r->service, "replace", "%s on %s/%s needs %s cores, and %s", r->row.job,
                   r->row.site, r->row.host, format_cpu(cpu).text, r->row.note);
}

static void resize_asked(struct task *t)
{
    const struct resize *resize = t->context;
    struct replica *r = resize->job->controller;
    if (r) {
        r->resize_ms = t->scheduler->node->now_ms + (r->cannot_grow ? AFTER_REFUSAL_MS : AGAIN_MS);
        replica_wake(t->scheduler, r);
    }
    resize->job->holders--;
    task_destroy(t);
}

/* A replica is resized where it runs, and replaced if its host or a quota has no room. Success shows in the
 * host's next answer to the run's tracker. */
static void resize_replica(struct scheduler *s, struct replica *r, bool may_shrink)
{
    const struct tracked_run *run = replica_run(r);
    uint64_t cpu = r->service->record.row.cpu;
    r->cannot_grow &= r->row.cpu < cpu;
    if (r->row.cpu == cpu && r->resize_ms != NEVER)
        r->resize_ms = 0;
    /* One that is on its way out need not grow, but what it gives back may be its replacement's room. */
    bool worth_it = replica_is_wanted(r) || r->cannot_grow || cpu < r->row.cpu;
    if (r->row.cpu == cpu || !run || !r->fitness || r->row.state > REPLICA_READY || !worth_it ||
        (cpu < r->row.cpu && !may_shrink) || s->node->now_ms < r->resize_ms)
        return;
    struct task *t = task_create(s, &r->job->record.user);
    t->context = alloc_copy(&(struct resize){r->job}, sizeof(struct resize));
    r->job->holders++;
    r->resize_ms = NEVER;
    t->request = (struct request){.demand = r->job->record.job.request.demand, .count = 1};
    t->request.demand.amounts.of[RESOURCE_CPU] = cpu;
    task_round(t, hear_resize, resize_asked);
    task_ask_host(t, &run->run.place,
                  (struct query){.op = OP_RESIZE, .ticket = &run->run.ticket, .request = &t->request}, 0);
    task_wait(t);
}

struct ranked {
    struct replica *replica;
    unsigned worth;
    size_t same_host; /* How many older replicas share its host. */
    size_t age;
};

static int least_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->worth != b->worth)
        return COMPARE(a->worth, b->worth);
    return a->same_host != b->same_host ? COMPARE(b->same_host, a->same_host) : COMPARE(a->age, b->age);
}

static void stop_surplus(struct scheduler *s, struct service_entry *e, size_t surplus)
{
    SCOPED(vec_free) VEC(struct ranked) all = {0};
    struct map hosts = {0};
    for (size_t i = 0; i < e->replicas.n; i++) {
        struct replica *r = e->replicas.items[i];
        if (!replica_is_wanted(r))
            continue;
        struct phrase key = phrase_of("%s/%s", r->row.site, r->row.host);
        size_t *same_host = map_get(&hosts, key.text);
        if (!same_host)
            map_put(&hosts, key.text, same_host = alloc_array(1, sizeof *same_host));
        VEC_PUSH(&all,
                 (struct ranked){r, r->row.state + replica_is_serving(r), (*same_host)++, e->replicas.n - i});
    }
    VEC_SORT(&all, least_first);
    for (size_t i = 0; i < surplus && i < all.n; i++)
        replica_retire(s, all.items[i].replica,
                       e->record.deleted ? "the service is deleted" : "it is not needed");
    map_free_all(&hosts);
}

struct replica_counts {
    uint32_t kept, steady; /* Wanted replicas, and those of them that have been ready for long enough. */
    uint32_t serving;      /* Wanted replicas that are serving. */
    uint32_t outgoing;     /* Replicas that are not wanted, but are serving. */
    uint32_t queued;       /* Wanted replicas that are queued. */
    uint32_t others;       /* Not wanted, but ready. After a restart their hosts may not have answered yet. */
    uint32_t stand_ins;    /* Stand-ins that are not ready yet. */
    bool short_of_room;    /* No host has room for some wanted replica. */
};

static struct replica_counts count(const struct scheduler *s, const struct service_entry *e)
{
    struct replica_counts n = {0};
    VEC_EACH (each, &e->replicas) {
        const struct replica *r = *each;
        bool kept = replica_is_wanted(r), serving = replica_is_serving(r);
        n.kept += kept;
        n.serving += kept && serving;
        n.steady += kept && serving && s->node->now_ms - r->since_ms >= e->record.row.spec.steady_ms;
        n.outgoing += !kept && serving;
        n.queued += kept && r->row.state == REPLICA_QUEUED;
        n.others += !kept && r->row.state == REPLICA_READY;
        n.short_of_room |= kept && r->row.state == REPLICA_QUEUED && r->row.note[0];
    }
    return n;
}

static bool is_short(const struct replica_counts *n, uint32_t wanted)
{
    return n->kept - n->queued + n->others + n->stand_ins < wanted;
}

static bool can_stand_in(const struct replica *r, const struct replica_counts *n)
{
    struct replica_plan reserve = directory_reserve(r->service);
    if (r->row.revision != reserve.revision || r->leaving)
        return false;
    return r->row.state == REPLICA_STARTING ||
           (r->row.state == REPLICA_QUEUED && n->short_of_room && r->row.cpu <= reserve.cpu);
}

static const char *why_unwanted(const struct replica *r)
{
    if (r->service->record.deleted)
        return "the service is deleted";
    if (r->row.state == REPLICA_LOST)
        return "its host is silent";
    if (r->row.state == REPLICA_UNHEALTHY)
        return "it fails its health check";
    if (r->leaving)
        return r->leaving;
    if (r->cannot_grow)
        return "its host has no room for it to grow";
    return r->row.revision == directory_wanted(r->service).revision ? "it needs another size"
                                                                    : "another revision takes its place";
}

static bool can_go(const struct replica *r, const struct replica_counts *n, uint32_t wanted)
{
    /* One that fails its checks may hold the room that its replacement needs. */
    if (r->row.state < REPLICA_READY || (r->row.state == REPLICA_UNHEALTHY && n->short_of_room))
        return true;
    return n->steady + n->outgoing >= wanted + replica_is_serving(r);
}

/* Those on drained hosts go first. */
static void stop_replaced(struct scheduler *s, struct service_entry *e, struct replica_counts *n)
{
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH (each, &e->replicas) {
            struct replica *r = *each;
            if (r->row.state == REPLICA_STOPPING || replica_is_wanted(r) || (!pass && !r->leaving) ||
                !can_go(r, n, e->record.row.wanted))
                continue;
            if (can_stand_in(r, n) && is_short(n, e->record.row.wanted)) {
                n->stand_ins++;
                continue;
            }
            n->outgoing -= replica_is_serving(r);
            n->others -= r->row.state == REPLICA_READY;
            replica_retire(s, r, why_unwanted(r));
        }
    }
}

static void start(struct scheduler *s, struct service_entry *e, struct replica_plan plan)
{
    if (s->node->now_ms >= e->start_ms && e->replicas.n < REPLICA_ROWS_MAX)
        replica_start(s, e, plan);
}

/* Each refusal of the wanted kind wakes the service, so this needs no timer. */
static void start_stand_ins(struct scheduler *s, struct service_entry *e, struct replica_counts n)
{
    struct replica_plan wanted = directory_wanted(e), reserve = directory_reserve(e);
    if (!n.short_of_room || !is_short(&n, e->record.row.wanted) ||
        (reserve.revision == wanted.revision && reserve.cpu == wanted.cpu)) {
        e->stand_in_ms = 0;
        return;
    }
    e->stand_in_ms = e->stand_in_ms ? e->stand_in_ms : s->node->now_ms + STAND_IN_AFTER_MS;
    if (s->node->now_ms < GREATER(e->stand_in_ms, e->start_ms))
        return;
    directory_note(s, e, "replace", "revision %u with %s cores stands in, until a host has room",
                   reserve.revision, format_cpu(reserve.cpu).text);
    for (; is_short(&n, e->record.row.wanted); n.stand_ins++)
        start(s, e, reserve);
}

static void start_missing(struct scheduler *s, struct service_entry *e, struct replica_counts n)
{
    const struct service_row *row = &e->record.row;
    uint32_t most = row->wanted + row->spec.surge;
    /* Stand-ins that have come since take up the surge. */
    if (n.queued > 1 && n.kept + n.others > most)
        stop_surplus(s, e, LESSER(n.queued - 1, n.kept + n.others - most));
    for (; n.kept < row->wanted && n.kept + n.others < most; n.kept++)
        start(s, e, directory_wanted(e));
}

static void note_served_cpu(struct service_entry *e)
{
    uint64_t least = UINT64_MAX;
    VEC_EACH (r, &e->replicas)
        if ((*r)->row.state == REPLICA_READY)
            least = LESSER(least, (*r)->row.cpu);
    e->served_cpu = least == UINT64_MAX ? e->served_cpu : least;
}

void reconcile_replicas(struct scheduler *s, struct service_entry *e)
{
    struct replica_counts n = count(s, e);
    if (n.short_of_room && scaling_add_instead(s, e, "no host has room for a replica of that size"))
        n = count(s, e);
    /* Replicas that have grown carry the load until those that were added in place of growth serve. */
    bool bridging =
        s->node->now_ms < e->no_room_until_ms && n.serving < e->record.row.wanted && !n.short_of_room;
    VEC_EACH (r, &e->replicas)
        resize_replica(s, *r, !bridging);
    note_served_cpu(e);
    n = count(s, e);
    if (n.kept > e->record.row.wanted) {
        stop_surplus(s, e, n.kept - e->record.row.wanted);
        n = count(s, e);
    }
    stop_replaced(s, e, &n);
    rollout_note_progress(s, e, n.steady);
    start_missing(s, e, n);
    start_stand_ins(s, e, n);
}
