#include "sim/scale/population.h"

#include <math.h>

#include "common/base/alloc.h"
#include "sim/generator.h"

enum { DAY_H = 24, WEEK_DAYS = 7, GENERATED_HOSTS = 64 };

static const struct amounts largest = {{128000, 1024 * GIB}};

static int read_trace(struct population *p, const char *folder, int64_t for_ms, struct error *err)
{
    struct generator_plan plan = {1, GENERATED_HOSTS, (uint32_t)(WEEK_DAYS + 3 + for_ms / DAY_MS), p->seed};
    if ((folder ? trace_read(folder, &p->trace, err) : generator_make(&plan, &p->trace, err)) < 0)
        return -1;
    p->nodes = alloc_array(p->trace.n_nodes, sizeof *p->nodes);
    for (const struct trace_node *node = p->trace.nodes; node != p->trace.nodes + p->trace.n_nodes; node++)
        if (node->free[RESOURCE_CPU] && node->free[RESOURCE_MEMORY])
            p->nodes[p->n_nodes++] = node;
    return p->n_nodes ? 0 : error_set(err, "no node of the trace has both CPU and memory");
}

int population_open(struct population *p, const char *folder, int64_t for_ms, uint64_t seed,
                    struct error *err)
{
    *p = (struct population){.seed = seed};
    if (read_trace(p, folder, for_ms, err) < 0)
        return -1;
    int64_t slot_ms = p->trace.slot_s * SECOND_MS, length_ms = (int64_t)p->trace.n_slots * slot_ms;
    int64_t start_ms = LESSER((WEEK_DAYS + 1) * DAY_MS, length_ms - for_ms - DAY_MS);
    if (start_ms < 2 * DAY_MS)
        return error_set(err, "the trace lasts %s, but this takes %s", format_duration(length_ms).text,
                         format_duration(for_ms + 3 * DAY_MS).text);
    p->start_slot = start_ms / slot_ms;
    p->hours = for_ms / HOUR_MS + 2 * (int64_t)DAY_H + 1;
    p->hists = alloc_array(p->n_nodes * (size_t)p->hours, sizeof *p->hists);
    return 0;
}

void population_close(struct population *p)
{
    for (size_t i = 0; p->hists && i < p->n_nodes * (size_t)p->hours; i++)
        free(p->hists[i]);
    free(p->hists);
    free(p->nodes);
    trace_free(&p->trace);
}

/* Models have 8 to 128 cores, with 2 to 8 GiB and 3 to 12 W each. */
struct population_host population_host(const struct population *p, size_t site, size_t host)
{
    uint64_t of_site = hash_number(p->seed, site);
    struct rng own = {hash_number(of_site, host + 2)};
    struct rng model = {hash_number(of_site, rng_below(&own, 2))};
    struct population_host r = {.node = (uint32_t)rng_below(&own, p->n_nodes),
                                .zone_h = (uint32_t)(of_site % DAY_H)};
    r.levels_down[RESOURCE_CPU] = (uint32_t)rng_between(&model, 0, 4 * (int64_t)LEVELS_PER_OCTAVE);
    r.levels_down[RESOURCE_MEMORY] =
        r.levels_down[RESOURCE_CPU] + LEVELS_PER_OCTAVE * (uint32_t)rng_below(&model, 3);
    r.watts_per_core = 3 * pow(4, rng_uniform(&model));
    return r;
}

struct amounts population_host_size(const struct population_host *r)
{
    struct amounts size = {0};
    for (enum resource each = RESOURCE_CPU; each <= RESOURCE_MEMORY; each++)
        size.of[each] = level_edge(each, level_of(each, largest.of[each]) - r->levels_down[each]);
    return size;
}

static double share_free(const struct trace_node *node, enum resource r, int64_t slot)
{
    return fmin((double)amount_from_slot(node->free[r][slot]) / (double)node->size.of[r], 1);
}

static int64_t slot_at(const struct population *p, int64_t at_ms)
{
    return LESSER(p->start_slot + at_ms / (p->trace.slot_s * SECOND_MS), (int64_t)p->trace.n_slots - 1);
}

struct amounts population_host_free(const struct population *p, const struct population_host *r,
                                    int64_t at_ms)
{
    struct amounts free = population_host_size(r);
    int64_t slot = slot_at(p, at_ms + r->zone_h * HOUR_MS);
    for (enum resource each = RESOURCE_CPU; each <= RESOURCE_MEMORY; each++)
        free.of[each] = (uint64_t)((double)free.of[each] * share_free(p->nodes[r->node], each, slot));
    return free;
}

static struct hist *week_on_largest(const struct population *p, const struct trace_node *node, int64_t end)
{
    struct hist *hists = alloc_array(POPULATION_RESOURCES, sizeof *hists);
    int64_t first = GREATER(end - WEEK_DAYS * DAY_MS / SECOND_MS / p->trace.slot_s, 0);
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        for (int64_t slot = first; slot < end; slot++)
            if (!isnan(node->free[r][slot]))
                hists[r].slots[level_of(r, (uint64_t)((double)largest.of[r] * share_free(node, r, slot)))]++;
    return hists;
}

/* Levels are geometric, so a smaller model's histogram is the largest one's, moved down. */
void population_host_hists(struct population *p, const struct population_host *r, int64_t at_ms,
                           struct hist hists[RESOURCE_COUNT])
{
    int64_t hour = (at_ms + DAY_MS) / HOUR_MS + r->zone_h;
    struct hist **week = &p->hists[r->node * p->hours + hour];
    if (!*week)
        *week = week_on_largest(p, p->nodes[r->node], slot_at(p, hour * HOUR_MS - DAY_MS));
    for (enum resource each = RESOURCE_CPU; each <= RESOURCE_MEMORY; each++) {
        hists[each] = (struct hist){0};
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            hists[each].slots[less_or_zero(level, r->levels_down[each])] += (*week)[each].slots[level];
    }
}

struct request population_request(struct rng *rng, int64_t duration_ms)
{
    double cores = pow(128, rng_uniform(rng));
    double gib = cores * pow(8, rng_uniform(rng));
    return (struct request){.demand = {.amounts = {{(uint64_t)(cores * 1000), (uint64_t)(gib * (double)GIB)}},
                                       .availability = 0.95,
                                       .duration_ms = duration_ms},
                            .count = 1};
}
