/* Places each task as the daemons do: widest paths, a bid from every host, a choice in each site, and one at
 * the origin. */

#include "common/os/clock.h"
#include "sim/deadline/scene.h"

struct host_state {
    struct edf schedule;
    struct service service;
};

struct play {
    const struct scene *scene;
    const struct chooser *chooser;
    struct contest contest;
    struct rng *rng;
    struct observer *observer;
    struct episode episode;

    struct host_state *hosts;
    struct edge *edges;
    struct paths paths;
    VEC(struct reserved) transfers; /* Those that are going on. */
    uint32_t *by_site;              /* The hosts. `bids` is in this order. */
    struct candidate_bid *bids, *proposals;
    size_t *proposed; /* For each site, an index into `bids`. */
    double *scores;
};

static void end_transfers(struct play *p, int64_t now_at)
{
    for (size_t i = p->transfers.n; i-- > 0;) {
        if (p->transfers.items[i].until_at <= now_at) {
            p->edges[p->transfers.items[i].edge].free += p->transfers.items[i].width;
            p->transfers.items[i] = p->transfers.items[--p->transfers.n];
        }
    }
}

static struct edf_task task_on(const struct play *p, const struct scene_task *task, uint32_t host)
{
    return (struct edf_task){.ready_at =
                                 task->arrives_at + transfer_ms(task->input_bytes, p->paths.to[host].width),
                             .due_at = task->arrives_at + task->deadline_ms,
                             .left_ms = bid_run_ms(task->work_ms, task->cpu, p->scene->hosts[host].speed),
                             .cpu = task->cpu,
                             .memory = task->memory};
}

static uint64_t quoted(const struct scene *s, uint32_t host, int64_t at)
{
    return s->slot_ms ? s->hosts[host].quotes[at / s->slot_ms] : s->hosts[host].cpu;
}

static struct candidate_bid ask(struct play *p, const struct scene_task *task, uint32_t host)
{
    const struct scene_host *h = &p->scene->hosts[host];
    struct edf *schedule = &p->hosts[host].schedule;
    edf_advance(schedule, task->arrives_at);
    edf_drop_finished(schedule);
    uint64_t memory = task->memory, promised = schedule->capacity;
    for (size_t i = 0; i < schedule->n; i++)
        memory += schedule->tasks[i].memory;
    schedule->capacity = quoted(p->scene, host, task->arrives_at);
    struct bid bid =
        bid_make(&(struct bidder){schedule, h->memory, p->hosts[host].service}, task_on(p, task, host));
    schedule->capacity = promised;
    bid.fits &= memory <= h->memory;
    return candidate_bid_of(&bid);
}

static size_t choose(struct play *p, enum echelon echelon, const struct candidate_bid *candidate_bids,
                     size_t n)
{
    p->contest.echelon = echelon;
    p->contest.candidate_bids = candidate_bids;
    p->contest.n = n;
    size_t chosen = chooser_choose(p->chooser, &p->contest, p->rng, p->scores);
    if (p->observer && chosen < n)
        p->observer->chose(p->observer, &p->contest, chosen, p->scores);
    return chosen;
}

/* Returns an index into `bids`, or the count of hosts. */
static size_t decide(struct play *p, const struct scene_task *task)
{
    const struct topology *t = &p->scene->topology;
    p->contest.deadline_ms = task->deadline_ms;
    paths_search(&p->paths, task->origin);
    for (size_t site = 0, end = 0; site < t->schedulers.n; site++) {
        size_t first = end;
        for (; end < t->nodes.n && t->nodes.items[p->by_site[end]].site == site; end++)
            p->bids[end] = ask(p, task, p->by_site[end]);
        p->proposed[site] = first + choose(p, ECHELON_SITE, p->bids + first, end - first);
        p->proposals[site].bid = p->proposed[site] < end ? p->bids[p->proposed[site]].bid : (struct bid){0};
        p->proposals[site].host_sum = contest_host_sum(&p->contest);
    }
    size_t site = choose(p, ECHELON_ORIGIN, p->proposals, t->schedulers.n);
    return site < t->schedulers.n ? p->proposed[site] : t->nodes.n;
}

static void admit(struct play *p, size_t index, uint32_t host, const struct bid *bid)
{
    const struct scene_task *task = &p->scene->tasks.items[index];
    struct edf *schedule = &p->hosts[host].schedule;
    struct edf_task placed = task_on(p, task, host);
    uint64_t quote = quoted(p->scene, host, task->arrives_at), widths = 0;
    for (size_t i = 0; i < schedule->n; i++)
        widths += schedule->tasks[i].cpu;
    schedule->capacity = GREATER(LESSER(schedule->capacity, widths), LESSER(quote, widths + task->cpu));
    edf_add(schedule, placed);
    service_add(&p->hosts[host].service, bid->added, task->arrives_at);
    VEC_PUSH(&p->episode.admitted,
             (struct admitted){index, host, placed.ready_at, placed.left_ms, schedule->capacity});
    for (uint32_t at = host; at != task->origin && task->input_bytes; at = p->paths.to[at].previous) {
        struct reserved r = {p->paths.to[at].edge, p->paths.to[host].width, task->arrives_at,
                             placed.ready_at};
        p->edges[r.edge].free -= r.width;
        VEC_PUSH(&p->transfers, r);
        VEC_PUSH(&p->episode.reserved, r);
    }
}

/* Φ over what the hosts have planned, times the square of the interval. Moves `until_at` to the plans' end.
 */
static double unevenness_ahead(const struct play *p, int64_t now_at, int64_t *until_at)
{
    size_t n = p->scene->topology.nodes.n;
    struct load_sum sum = {0};
    double squares = 0;
    for (size_t i = 0; i < n; i++) {
        const struct edf *now = &p->hosts[i].schedule;
        struct edf end;
        edf_copy(&end, now);
        edf_advance(&end, NEVER);
        struct load_sum own = {0};
        for (size_t k = 0; k < end.n; k++) {
            own.cpu +=
                (double)now->tasks[k].left_ms * (double)end.tasks[k].cpu / (double)p->scene->hosts[i].cpu;
            own.memory += (double)(end.tasks[k].finished_at - now_at) * (double)end.tasks[k].memory /
                          (double)p->scene->hosts[i].memory;
        }
        *until_at = GREATER(*until_at, end.now_at);
        sum = (struct load_sum){sum.cpu + own.cpu, sum.memory + own.memory};
        squares += own.cpu * own.cpu + own.memory * own.memory;
    }
    return squares - (sum.cpu * sum.cpu + sum.memory * sum.memory) / (double)n;
}

static void place(struct play *p, size_t index)
{
    const double delta = 0.1;
    const struct scene_task *task = &p->scene->tasks.items[index];
    end_transfers(p, task->arrives_at);
    size_t chosen = decide(p, task);
    bool placed = chosen < p->scene->topology.nodes.n;
    int64_t until_at = task->arrives_at + 1;
    double fall = p->observer ? unevenness_ahead(p, task->arrives_at, &until_at) : 0;
    if (placed)
        admit(p, index, p->by_site[chosen], &p->bids[chosen].bid);
    if (!p->observer)
        return;
    fall -= unevenness_ahead(p, task->arrives_at, &until_at);
    double span_ms = (double)(until_at - task->arrives_at);
    p->observer->rewarded(p->observer, placed ? fall / span_ms / span_ms : -delta);
}

struct episode episode_play(const struct scene *s, const struct chooser *chooser,
                            const struct learned *learned, struct rng *rng, struct observer *observer)
{
    const struct topology *t = &s->topology;
    SCOPED(arena_free) struct arena arena = {0};
    struct play p = {
        .scene = s, .chooser = chooser, .contest.learned = learned, .rng = rng, .observer = observer};
    p.hosts = arena_array(&arena, t->nodes.n, sizeof *p.hosts);
    p.edges = arena_copy(&arena, t->edges.items, t->edges.n * sizeof *p.edges);
    p.paths = paths_create(t->nodes.n, p.edges, t->edges.n);
    p.by_site = arena_array(&arena, t->nodes.n, sizeof *p.by_site);
    p.bids = arena_array(&arena, t->nodes.n, sizeof *p.bids);
    p.scores = arena_array(&arena, t->nodes.n, sizeof *p.scores);
    p.proposals = arena_array(&arena, t->schedulers.n, sizeof *p.proposals);
    p.proposed = arena_array(&arena, t->schedulers.n, sizeof *p.proposed);
    for (uint32_t site = 0, n = 0; site < t->schedulers.n; site++)
        for (uint32_t i = 0; i < t->nodes.n; i++)
            if (t->nodes.items[i].site == site)
                p.by_site[n++] = i;

    double started = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < s->tasks.n; i++)
        place(&p, i);
    p.episode.seconds = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - started;
    VEC_FREE(&p.transfers);
    paths_free(&p.paths);
    return p.episode;
}

struct episode episode_reference(const struct scene *s)
{
    struct episode e = {0};
    VEC_EACH (task, &s->tasks) {
        const struct scene_host *h = &s->hosts[task->made_for];
        VEC_PUSH(&e.admitted, (struct admitted){e.admitted.n, task->made_for, task->arrives_at,
                                                bid_run_ms(task->work_ms, task->cpu, h->speed), h->cpu});
    }
    return e;
}

void episode_free(struct episode *e)
{
    VEC_FREE(&e->admitted);
    VEC_FREE(&e->reserved);
}
