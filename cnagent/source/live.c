/* Samples from this machine. */
#include "cnagent/probe/cgroup.h"
#include "cnagent/probe/gpu_gauge.h"
#include "cnagent/probe/poller.h"
#include "cnagent/probe/watts.h"
#include "cnagent/runner/runfile.h"
#include "cnagent/source/source.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"

struct live_gpus {
    struct gpu_list list;
    struct tree tree;
    struct gpu_gauge *gauge; /* NULL while none is offered. */
    uint64_t offered, unmeasured;
    struct log_limit lines;
};

enum { FIRST_ANSWER_WAIT_S = 1 };

/* With `needs_uuids`, it asks the drivers for those that the kernel's files lack. */
static void live_gpus_open(struct live_gpus *g, const struct gpu_list *found, const char *root,
                           bool needs_uuids)
{
    *g = (struct live_gpus){.list = *found, .lines = {.burst = GPUS_MAX, .gap_ms = MINUTE_MS}};
    tree_set_root(&g->tree, root);
    gpu_list_describe(&g->list, root);
    uint64_t nameless = 0;
    for (size_t i = 0; needs_uuids && i < g->list.n; i++)
        nameless |= g->list.devices[i].uuid[0] ? 0 : gpu_bit(i);
    struct error ignored;
    struct gpu_gauge *gauge =
        nameless ? gpu_gauge_create(&g->list, nameless, root, POLLER_PATIENCE_S, &ignored) : NULL;
    if (gauge)
        gpu_gauge_read(gauge, monotonic_s(), &g->list);
    gpu_gauge_destroy(gauge);
}

/* Only GPUs on offer are measured, so an agent that offers none does not keep their driver open. */
static void follow_offer(struct live_gpus *g, uint64_t offered)
{
    if (offered == g->offered && (g->gauge || !offered))
        return;
    struct error err;
    gpu_gauge_destroy(g->gauge);
    g->offered = offered;
    g->gauge = offered ? gpu_gauge_create(&g->list, offered, g->tree.root, FIRST_ANSWER_WAIT_S, &err) : NULL;
    if (offered && !g->gauge)
        log_limited(&g->lines, LOG_LEVEL_ERROR, "cannot measure GPUs: %s", err.text);
    for (size_t i = 0; g->gauge && i < g->list.n; i++)
        log_line(LOG_LEVEL_INFO, "GPU %zu (%s at %s) is %s", i, gpu_list_type(&g->list, gpu_bit(i)).text,
                 g->list.addresses[i].text, offered & gpu_bit(i) ? "offered" : "not offered");
}

/* One that has ended since the reading, or is outside this PID namespace, may have been anyone's. */
static bool is_foreign(struct tree *t, uint32_t pid, const char *const *cgroups, size_t n_cgroups)
{
    for (size_t i = 0; i < n_cgroups; i++)
        if (process_is_in_cgroup(t, pid, cgroups[i]))
            return false;
    return process_descends_from(t, pid, SUPERVISOR_PROGRAM) == 0;
}

static void log_change(struct live_gpus *g, size_t number, const struct gpu_reading *r)
{
    if (r->measured == !(g->unmeasured & gpu_bit(number)))
        return;
    g->unmeasured ^= gpu_bit(number);
    if (r->measured)
        log_limited(&g->lines, LOG_LEVEL_INFO, "GPU %zu can be measured again", number);
    else
        log_limited(&g->lines, LOG_LEVEL_WARNING,
                    "cannot measure GPU %zu: %s; it is not granted unless gpu_assume_idle is set", number,
                    r->problem);
}

/* Readings by number, until the next call, or NULL. Processes of jobs and of these cgroups are not foreign.
 */
static const struct gpu_reading *live_gpus_read(struct live_gpus *g, uint64_t offered,
                                                const char *const *cgroups, size_t n_cgroups)
{
    follow_offer(g, offered);
    if (!g->gauge)
        return NULL;
    struct gpu_reading *readings = gpu_gauge_read(g->gauge, monotonic_s(), &g->list);
    for (size_t i = 0; i < g->list.n; i++) {
        struct gpu_reading *r = &readings[i];
        if (offered & gpu_bit(i))
            log_change(g, i, r);
        for (size_t p = 0; p < LESSER(r->processes, GPU_PIDS_MAX) && !r->foreign; p++)
            r->foreign = is_foreign(&g->tree, r->pids[p], cgroups, n_cgroups);
    }
    return readings;
}

/* A cgroup that a lease is tied to. */
struct metered_cgroup {
    char cgroup[CGROUP_SIZE];
    struct meter *meter; /* NULL while it cannot be read. */
    bool complained;
};

typedef VEC(struct metered_cgroup) metered_list;

struct live {
    struct probe *probe;
    struct watts_gauge *watts; /* May be NULL. */
    struct live_gpus gpus;
    bool failing;
    metered_list cgroups;
    VEC(struct cgroup_use) uses;
    struct log_limit lines;
};

static void live_close(void *state)
{
    SCOPED_FREE struct live *l = state;
    VEC_EACH (c, &l->cgroups)
        meter_destroy(c->meter);
    VEC_FREE(&l->cgroups);
    VEC_FREE(&l->uses);
    gpu_gauge_destroy(l->gpus.gauge);
    tree_free(&l->gpus.tree);
    watts_gauge_destroy(l->watts);
    probe_destroy(l->probe);
}

static void *live_open(const struct setup *setup, struct source_facts *facts, struct error *err)
{
    const struct agent_config *c = agent_config_of(setup);
    struct topology found;
    if (topology_read(&found, err) < 0)
        return NULL;
    struct probe *probe = probe_create(&c->probe, err);
    if (!probe) {
        config_blame(&setup->file, "probe", err);
        return NULL;
    }
    facts->inventory = (struct inventory){.slot_s = (uint32_t)(c->slot_ms / SECOND_MS),
                                          .packages = found.packages,
                                          .cores = found.cores,
                                          .numa_nodes = found.numa_nodes};
    struct live *l = alloc_array(1, sizeof *l);
    *l = (struct live){.probe = probe, .lines = {.burst = 20, .gap_ms = 10 * SECOND_MS}};
    l->watts = watts_gauge_create(c->probe.root);
    live_gpus_open(&l->gpus, &found.gpus, c->probe.root, c->gpu_devices.n > 0);
    facts->gpus = &l->gpus.list;
    return l;
}

static void follow_leases(struct live *l, const struct node *agent)
{
    metered_list before = l->cgroups;
    l->cgroups = (metered_list){0};
    for (const char *cgroup; (cgroup = agent_cgroup(agent, l->cgroups.n));) {
        struct metered_cgroup c = {0};
        VEC_EACH (old, &before) {
            if (text_equal(old->cgroup, cgroup)) {
                c = *old;
                old->meter = NULL;
            }
        }
        TEXT_COPY(c.cgroup, cgroup);
        VEC_PUSH(&l->cgroups, c);
    }
    VEC_EACH (old, &before)
        meter_destroy(old->meter);
    VEC_FREE(&before);
}

/* A new meter has no rate until the next sample. A job's cgroup is often made after its lease. */
static void read_cgroup(struct live *l, struct metered_cgroup *c)
{
    struct error err;
    struct cgroup_use use = {.cgroup = c->cgroup};
    if (!c->meter) {
        if ((c->meter = meter_create(l->probe, c->cgroup, &err)))
            return;
    } else if (meter_read(c->meter, &use.used, &err) == 0) {
        use.counts_cpu = meter_counts_cpu(c->meter);
        VEC_PUSH(&l->uses, use);
        c->complained = false;
        return;
    }
    meter_destroy(c->meter);
    c->meter = NULL;
    if (!c->complained)
        log_limited(&l->lines, LOG_LEVEL_INFO, "cannot meter a lease's cgroup: %s; will keep trying",
                    err.text);
    c->complained = true;
}

static const struct gpu_reading *read_gpus(struct live *l, const struct node *agent)
{
    SCOPED(vec_free) VEC(const char *) paths = {0};
    VEC_EACH (c, &l->cgroups)
        VEC_PUSH(&paths, c->meter ? meter_path(c->meter) : c->cgroup);
    return live_gpus_read(&l->gpus, agent_gpus_offered(agent), paths.items, paths.n);
}

static void live_sample(void *state, const struct node *agent, struct sample *out)
{
    struct live *l = state;
    struct probe_reading reading;
    struct error err;
    bool failed = probe_read(l->probe, &reading, &err) < 0;
    if (failed && !l->failing)
        log_limited(&l->lines, LOG_LEVEL_ERROR, "cannot measure: %s; granting nothing until that works",
                    err.text);
    if (!failed && l->failing)
        log_limited(&l->lines, LOG_LEVEL_INFO, "measuring works again");
    l->failing = failed;
    out->wall_ms = clock_wall_ms();
    if (failed)
        return;
    out->total = reading.total;
    out->free = reading.free;
    EACH_RESOURCE (r)
        out->known[r] = reading.known[r];
    out->fitted = l->watts ? watts_gauge_read(l->watts) : NULL;
    follow_leases(l, agent);
    l->uses.n = 0;
    VEC_EACH (c, &l->cgroups)
        read_cgroup(l, c);
    out->uses = l->uses.items;
    out->n_uses = l->uses.n;
    out->gpus = read_gpus(l, agent);
}

/* The first rate needs some ticks of the kernel's CPU counters. */
const struct source_kind live_source = {250, live_open, live_close, live_sample};
