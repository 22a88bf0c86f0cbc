#include "sim/harvest/pool.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/api/lease/options.h"
#include "common/method/quote/absence.h"

#define SAMPLE_MS MINUTE_MS

enum { PACE = 20 };

const struct option *pool_options(struct pool *p)
{
    const struct option rows[] = {
        {"TRACE", .parse = parse_text, .out = &p->folder, .required = true,
         .help = "A folder with nodes.csv, and usage.csv or usage.csv.gz"},
        {"--from", "DURATION", parse_period, &p->from_ms,
         .help = "Start this far into the trace (default: as late as --for allows)"},
        {"--for", "DURATION", parse_period, &p->for_ms,
         .help = "Run for this long, and at most half the trace", .fallback = "7d"},
        {"--hosts", "N", parse_count, &p->most_hosts, .help = "Take this many, evenly from the trace's",
         .fallback = "12"},
        {"--seed", "N", parse_whole, &p->seed, .help = "Fixes the result", .fallback = "1"},
        {0},
    };
    static_assert(sizeof rows == sizeof p->options, "a pool has room for its options");
    return memcpy(p->options, rows, sizeof rows);
}

static int64_t slot_ms_of(const struct pool *p)
{
    return p->trace.slot_s * SECOND_MS;
}

double pool_free_cores(const struct pool_host *h, int64_t slot)
{
    return series_at(trace_series(&h->pool->trace, h->node, RESOURCE_CPU), slot) / 1000;
}

static double load_of(const void *context, enum resource r, int64_t at_ms)
{
    const struct pool_host *h = context;
    const struct pool *p = h->pool;
    struct series s = trace_series(&p->trace, h->node, r);
    int64_t slot = (p->first_slot * slot_ms_of(p) + at_ms) / slot_ms_of(p);
    return h->node->size.of[r] ? 1 - series_at(s, slot) / (double)h->node->size.of[r] : 0;
}

/* A trace without memory has more than enough. Samples, heartbeats and polls are rarer than by default, for
 * speed.
 */
static void add_host(struct pool *p, struct pool_host *h, struct machine *gateway)
{
    struct machine *m = h->machine = world_add(p->world, ROLE_HOST, "a", h->node->name);
    struct amounts size = {{h->node->size.of[RESOURCE_CPU], h->node->size.of[RESOURCE_MEMORY]}};
    size.of[RESOURCE_MEMORY] = size.of[RESOURCE_MEMORY] ? size.of[RESOURCE_MEMORY] : 1024 * GIB;
    m->plan = (struct host_plan){
        .size = size,
        .load = load_of,
        .context = h,
        .history_ms = LESSER((p->first_slot - p->trace.first_slot) * slot_ms_of(p), HISTORY_MS),
        .live = true,
        .jobs_have_cgroups = true};
    m->finds_runs = true;
    m->agent.inventory = (struct inventory){.slot_s = GREATER(p->trace.slot_s, 300), .jobs = true};
    m->agent.sample_ms = SAMPLE_MS;
    m->agent.shadow_every_ms = 0;
    m->heartbeat_ms = gateway->heartbeat_ms;
    world_connect(m, gateway);
}

static void build(struct pool *p)
{
    p->world = world_create(p->seed);
    p->scheduler = world_add(p->world, ROLE_SCHEDULER, "a", "scheduler");
    struct machine *gateway = world_add(p->world, ROLE_GATEWAY, "a", "gateway");
    p->scheduler->heartbeat_ms = gateway->heartbeat_ms = SAMPLE_MS;
    p->scheduler->scheduler.pace = PACE;
    gateway->gateway.lost_after_ms = 5 * SAMPLE_MS;
    world_connect(gateway, p->scheduler);
    VEC_EACH (h, &p->hosts)
        add_host(p, h, gateway);
    world_start(p->world);
    world_run(p->world, 2 * SAMPLE_MS);
}

int pool_open(struct pool *p, struct error *err)
{
    const struct trace *t = &p->trace;
    if (trace_read(p->folder, &p->trace, err) < 0)
        return -1;
    int64_t end = t->first_slot + (int64_t)t->n_slots;
    int64_t slots = LESSER(p->for_ms / slot_ms_of(p), (int64_t)t->n_slots / 2);
    p->first_slot = p->from_ms ? (t->origin_s * SECOND_MS + p->from_ms) / slot_ms_of(p) : end - slots;
    p->end_slot = LESSER(p->first_slot + slots, end);
    if (p->first_slot <= t->first_slot || (p->end_slot - p->first_slot) * slot_ms_of(p) < HOUR_MS)
        return error_set(err, "that leaves less than an hour of %s, whose slots span %s", p->folder,
                         format_duration((int64_t)t->n_slots * slot_ms_of(p)).text);
    size_t n = LESSER(t->n_nodes, (size_t)p->most_hosts);
    for (size_t i = 0; i < n; i++)
        if (t->nodes[i * t->n_nodes / n].size.of[RESOURCE_CPU])
            VEC_PUSH(&p->hosts, (struct pool_host){.pool = p, .node = &t->nodes[i * t->n_nodes / n]});
    if (!p->hosts.n)
        return error_set(err, "%s has no cpu", p->folder);
    build(p);
    return 0;
}

void pool_stop(struct pool *p)
{
    VEC_EACH (h, &p->hosts) {
        VEC_EACH (process, &h->over)
            VEC_PUSH(&h->machine->processes, *process);
        VEC_FREE(&h->over);
    }
}

void pool_close(struct pool *p)
{
    pool_stop(p);
    if (p->world)
        world_destroy(p->world);
    VEC_FREE(&p->hosts);
    trace_free(&p->trace);
}

/* A machine is off for an absence. A shorter gap is only missing data. */
static bool is_off(const struct pool_host *h, int64_t slot)
{
    int64_t slots = h->machine->node ? ABSENCE_SHORTEST_MS / slot_ms_of(h->pool) : 1;
    struct series cpu = trace_series(&h->pool->trace, h->node, RESOURCE_CPU);
    return !series_present(series_slice(cpu, slot, slot + GREATER(slots, 1)));
}

static void set_aside_removed(struct pool_host *h)
{
    size_t kept = 0;
    VEC_EACH (process, &h->machine->processes) {
        if ((*process)->removed)
            VEC_PUSH(&h->over, *process);
        else
            h->machine->processes.items[kept++] = *process;
    }
    h->machine->processes.n = kept;
}

bool pool_step(struct pool *p)
{
    int64_t done = p->world->now_ms / slot_ms_of(p);
    VEC_EACH (h, &p->hosts) {
        set_aside_removed(h);
        bool off = is_off(h, p->first_slot + done);
        if (off && h->machine->node)
            machine_power_off(h->machine);
        else if (!off && !h->machine->node)
            machine_start(h->machine);
    }
    world_run(p->world, (done + 1) * slot_ms_of(p) - p->world->now_ms);
    return p->first_slot + done + 1 < p->end_slot;
}

struct job pool_job(struct arena *arena, uint32_t tasks, int64_t work_ms, uint64_t cpu)
{
    const struct phrase words[] = {
        {"compute"}, phrase_of("%" PRId64, work_ms), {"burn"}, phrase_of("%" PRIu64, cpu ? cpu : 1000)};
    struct bytes *arguments = arena_array(arena, LENGTH(words), sizeof *arguments);
    for (size_t i = 0; i < LENGTH(words); i++)
        arguments[i] =
            (struct bytes){arena_copy(arena, words[i].text, strlen(words[i].text)), strlen(words[i].text)};
    return (struct job){.invocation = {.arguments = arguments, .n_arguments = LENGTH(words)},
                        .request = {.demand = {.amounts = {{cpu, JOB_DEFAULT_MEMORY}},
                                               .availability = DEFAULT_AVAILABILITY,
                                               .own_availability[RESOURCE_MEMORY] = 1,
                                               .duration_ms = HOUR_MS},
                                    .count = 1,
                                    .purpose = PURPOSE_OPEN_JOB},
                        .array = tasks,
                        .wait_ms = 365 * DAY_MS,
                        .queue = {.idempotent = true, .work_ms = work_ms}};
}

const struct answer *pool_ask(struct pool *p, const char *user, const char *id, struct query q)
{
    struct ticket ticket = {0};
    TEXT_COPY(ticket.id, id);
    q.ticket = id[0] ? &ticket : NULL;
    q.budget_ms = 10 * SECOND_MS;
    return world_await(p->world, world_send(p->scheduler, identity_of(ROLE_USER, WORLD_PEOPLE, user), q));
}
