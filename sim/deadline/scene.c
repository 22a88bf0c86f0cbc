/* Tasks are cut from a schedule that is known to be feasible. Each host's time is split into lanes, whose
 * shares of its CPU and of its memory add up to the load. A lane is a chain of windows, and each window is a
 * task that needs the lane's share throughout. The densities never add up to more than 1, so EDF meets them.
 */
#include "sim/deadline/scene.h"

#include <math.h>

enum { LANES = 3, USUAL_TASKS = 30 };

/* A trace has slots of minutes and hosts of many cores, so tasks are longer, and several run at once. */
enum { TRACE_STRETCH = 30, TRACE_WIDTHS = 4 };

#define SHORTEST_MS (20 * SECOND_MS)
#define LONGEST_MS (100 * SECOND_MS)
#define LEAST_INPUT INT64_C(10000000)
#define MOST_INPUT INT64_C(200000000)

struct lane {
    uint32_t host;
    uint64_t cpu;
    struct load_sum share;
    int64_t stretch, until_at;
};

static void cut_lane(struct scene *s, const struct lane *lane, struct rng *rng)
{
    const struct scene_host *h = &s->hosts[lane->host];
    int64_t at = rng_between(rng, 0, SHORTEST_MS) * lane->stretch;
    while (at < lane->until_at) {
        int64_t window_ms = rng_between(rng, SHORTEST_MS, LONGEST_MS) * lane->stretch;
        double work_ms = lane->share.cpu * (double)window_ms * h->speed * (double)lane->cpu / 1000;
        struct scene_task task = {at,
                                  window_ms,
                                  GREATER((int64_t)work_ms, 1),
                                  lane->cpu,
                                  (uint64_t)(lane->share.memory * (double)h->memory),
                                  .made_for = lane->host};
        task.input_bytes = (uint64_t)rng_between(rng, LEAST_INPUT, MOST_INPUT);
        task.input_bytes = LESSER(task.input_bytes, task.memory);
        task.origin = (uint32_t)rng_below(rng, s->topology.nodes.n);
        VEC_PUSH(&s->tasks, task);
        at += window_ms;
    }
}

static void deal(double total, double shares[LANES], struct rng *rng)
{
    double sum = 0;
    for (size_t i = 0; i < LANES; i++)
        sum += shares[i] = 0.5 + rng_uniform(rng);
    for (size_t i = 0; i < LANES; i++)
        shares[i] *= total / sum;
}

static int by_arrival(const void *left, const void *right)
{
    const struct scene_task *a = left, *b = right;
    if (a->arrives_at != b->arrives_at)
        return COMPARE(a->arrives_at, b->arrives_at);
    return a->made_for != b->made_for ? COMPARE(a->made_for, b->made_for) : COMPARE(a->work_ms, b->work_ms);
}

int scene_make(struct scene *s, const struct scene_plan *plan, struct error *err)
{
    struct rng rng = {hash_number(0, plan->seed)};
    *s = (struct scene){0};
    if (scene_network(&s->topology, plan, &rng, err) < 0)
        return -1;
    size_t n = s->topology.nodes.n;
    s->hosts = alloc_array(n, sizeof *s->hosts);
    for (size_t i = 0; i < n; i++) {
        s->hosts[i] = (struct scene_host){1000, (uint64_t)rng_between(&rng, 16, 48) * GIB, .speed = 1};
        s->hosts[i].speed += plan->trace ? 0 : 2 * rng_uniform(&rng);
    }
    uint32_t widths = plan->trace ? TRACE_WIDTHS : 1;
    double windows = (plan->tasks ? (double)plan->tasks / (double)n / widths : USUAL_TASKS) / LANES;
    struct lane lane = {.stretch = plan->trace ? TRACE_STRETCH : 1};
    lane.until_at = llround(windows * (double)((SHORTEST_MS + LONGEST_MS) * lane.stretch) / 2);
    int64_t longest_ms = LONGEST_MS * lane.stretch;
    if (plan->trace && scene_trace_hosts(s, plan, longest_ms, lane.until_at, &rng, err) < 0)
        return -1;
    for (size_t i = 0; i < n * widths; i++) {
        double cpu[LANES], memory[LANES];
        deal(plan->load, cpu, &rng);
        deal(plan->load / widths, memory, &rng);
        lane.host = (uint32_t)(i / widths);
        lane.cpu = s->hosts[lane.host].cpu / widths;
        for (size_t k = 0; k < LANES; k++) {
            lane.share = (struct load_sum){cpu[k], memory[k]};
            cut_lane(s, &lane, &rng);
        }
    }
    VEC_SORT(&s->tasks, by_arrival);
    return 0;
}

void scene_free(struct scene *s)
{
    for (size_t i = 0; s->hosts && i < s->topology.nodes.n; i++)
        free(s->hosts[i].quotes);
    free(s->hosts);
    topology_free(&s->topology);
    VEC_FREE(&s->tasks);
}
