/* Samples from this machine. */
#include "cnagent/probe/watts.h"
#include "cnagent/source/live_gpus.h"
#include "cnagent/source/source.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"

/* A cgroup that a lease is tied to. */
struct tap {
    char cgroup[CGROUP_SIZE];
    struct meter *meter; /* NULL while it cannot be read. */
    bool wanted, complained;
};

struct live {
    struct probe *probe;
    struct watts_gauge *watts; /* May be NULL. */
    struct live_gpus gpus;
    bool failing;
    VEC(struct tap) taps;
    VEC(struct cgroup_use) uses;
    struct log_limit lines;
};

static void live_close(void *state)
{
    struct live *l = state;
    VEC_EACH (tap, &l->taps)
        meter_destroy(tap->meter);
    VEC_FREE(&l->taps);
    VEC_FREE(&l->uses);
    live_gpus_close(&l->gpus);
    watts_gauge_destroy(l->watts);
    probe_destroy(l->probe);
    free(l);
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

static void want(struct live *l, const char *cgroup)
{
    VEC_EACH (tap, &l->taps) {
        if (text_equal(tap->cgroup, cgroup)) {
            tap->wanted = true;
            return;
        }
    }
    struct tap tap = {.wanted = true};
    TEXT_COPY(tap.cgroup, cgroup);
    VEC_PUSH(&l->taps, tap);
}

static void follow_leases(struct live *l, const struct node *agent)
{
    VEC_EACH (tap, &l->taps)
        tap->wanted = false;
    const char *cgroup;
    for (size_t i = 0; (cgroup = agent_cgroup(agent, i)); i++)
        want(l, cgroup);
    for (size_t i = l->taps.n; i-- > 0;) {
        if (!l->taps.items[i].wanted) {
            meter_destroy(l->taps.items[i].meter);
            VEC_REMOVE(&l->taps, i);
        }
    }
}

/* A new meter has no rate until the next sample. A job's cgroup is often made after its lease. */
static void read_tap(struct live *l, struct tap *tap)
{
    struct error err;
    struct cgroup_use use = {.cgroup = tap->cgroup};
    if (!tap->meter) {
        if ((tap->meter = meter_create(l->probe, tap->cgroup, &err)))
            return;
    } else if (meter_read(tap->meter, &use.used, &err) == 0) {
        use.counts_cpu = meter_counts_cpu(tap->meter);
        VEC_PUSH(&l->uses, use);
        tap->complained = false;
        return;
    }
    meter_destroy(tap->meter);
    tap->meter = NULL;
    if (!tap->complained)
        log_limited(&l->lines, LOG_LEVEL_INFO, "cannot meter a lease's cgroup: %s; will keep trying",
                    err.text);
    tap->complained = true;
}

static const struct gpu_reading *read_gpus(struct live *l, const struct node *agent)
{
    VEC(const char *) cgroups = {0};
    VEC_EACH (tap, &l->taps)
        VEC_PUSH(&cgroups, tap->meter ? meter_path(tap->meter) : tap->cgroup);
    const struct gpu_reading *readings =
        live_gpus_read(&l->gpus, agent_gpus_offered(agent), cgroups.items, cgroups.n);
    VEC_FREE(&cgroups);
    return readings;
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
    VEC_EACH (tap, &l->taps)
        read_tap(l, tap);
    out->uses = l->uses.items;
    out->n_uses = l->uses.n;
    out->gpus = read_gpus(l, agent);
}

/* The first rate needs some ticks of the kernel's CPU counters. */
const struct source_kind live_source = {NULL, 250, live_open, live_close, live_sample};
