#include "cnagent/probe/cpu.h"

#include "cnagent/probe/cpu_list.h"

#include <math.h>
#include <string.h>

enum { TICKS_PER_S = 100, SLACK_TICKS = 10, DEFAULT_PERIOD_US = 100000 };

void cpu_gauge_start(struct cpu_gauge *g, const struct cgroup *measured)
{
    *g = (struct cpu_gauge){.used_ns = alloc_array(measured->of[CONTROLLER_CPU].levels.n, sizeof *g->used_ns),
                            .online = hwloc_bitmap_alloc(),
                            .counted = hwloc_bitmap_alloc()};
}

void cpu_gauge_free(struct cpu_gauge *g)
{
    VEC_FREE(&g->ticks);
    VEC_FREE(&g->earlier);
    free(g->used_ns);
    hwloc_bitmap_free(g->online);
    hwloc_bitmap_free(g->counted);
}

/* Returns 1 if the file lists any CPU. */
static int restrict_to_file(struct tree *t, const char *folder, const char *name, hwloc_bitmap_t cpus,
                            struct error *err)
{
    int found = tree_read(t, folder, name, err);
    if (found <= 0)
        return found;
    hwloc_bitmap_t listed = hwloc_bitmap_alloc();
    found = cpu_list_parse(buf_text(&t->text), listed, err) < 0 ? tree_blame(t, err)
                                                                : !hwloc_bitmap_iszero(listed);
    /* No CPU in common means that /proc/stat is a container's own, already cut down and renumbered. */
    if (found > 0 && hwloc_bitmap_intersects(cpus, listed))
        hwloc_bitmap_and(cpus, cpus, listed);
    hwloc_bitmap_free(listed);
    return found;
}

int cpu_restrict(struct tree *t, const struct cgroup *c, hwloc_bitmap_t cpus, struct error *err)
{
    const struct cgroup_chain *chain = &c->of[CONTROLLER_CPUSET];
    const char *name = chain->v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus";
    int found = 0;
    for (size_t i = 0; i < chain->levels.n && !found; i++) {
        found = restrict_to_file(t, chain->levels.items[i].folder, name, cpus, err);
        if (!found && !chain->v2)
            found = restrict_to_file(t, chain->levels.items[i].folder, "cpuset.cpus", cpus, err);
    }
    return LESSER(found, 0);
}

int cpu_time_used(struct tree *t, const struct cgroup_chain *chain, size_t level, uint64_t *ns,
                  struct error *err)
{
    *ns = CPU_TIME_UNKNOWN;
    if (level >= chain->levels.n)
        return 0;
    const char *folder = chain->levels.items[level].folder;
    int found =
        chain->v2 ? tree_read(t, folder, "cpu.stat", err) : tree_number(t, folder, "cpuacct.usage", ns, err);
    uint64_t us = 0;
    if (found > 0 && chain->v2 && procfs_keyed(buf_text(&t->text), "usage_usec", &us))
        *ns = us * 1000;
    return LESSER(found, 0);
}

/* In cores; INFINITY without one. */
static int read_quota(struct tree *t, bool v2, const char *folder, double *cores, struct error *err)
{
    uint64_t quota_us = UINT64_MAX, period_us = DEFAULT_PERIOD_US;
    *cores = INFINITY;
    if (tree_number(t, folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", &quota_us, err) < 0)
        return -1;
    if (quota_us == UINT64_MAX)
        return 0;
    const char *second = strchrnul(buf_text(&t->text), ' ');
    if (!v2 && tree_number(t, folder, "cpu.cfs_period_us", &period_us, err) < 0)
        return -1;
    if ((v2 && *second && !procfs_number(&second, &period_us)) || period_us == 0)
        return error_set(err, "%s: the period is not a positive number", buf_text(&t->path));
    *cores = (double)quota_us / (double)period_us;
    return 0;
}

/* The level that counts the time of a level of the cpu controller. Version 1 may mount the two apart. */
static size_t accounting_level(const struct cgroup *c, size_t level)
{
    const struct cgroup_chain *accounts = &c->of[CONTROLLER_CPUACCT];
    for (size_t i = 0; i < accounts->levels.n; i++)
        if (text_equal(accounts->levels.items[i].path, c->of[CONTROLLER_CPU].levels.items[level].path))
            return i;
    return level == 0 ? 0 : SIZE_MAX;
}

/* NAN for an interval that cannot be right, as across a suspend. */
static double idle_share(const struct cpu_ticks *before, const struct cpu_ticks *after, double elapsed_s)
{
    double idle = (double)(int64_t)(after->idle - before->idle), busy = 0;
    for (size_t i = 0; i < BUSY_COLUMNS; i++)
        busy += fmax((double)(int64_t)(after->busy[i] - before->busy[i]), 0);
    double expected = elapsed_s * TICKS_PER_S, all = fmax(idle, 0) + busy;
    /* Some hypervisors count a tick as both stolen and idle, so twice the expected is still plausible. */
    bool plausible = all > 0 && all <= 2 * expected + SLACK_TICKS && idle >= -expected - SLACK_TICKS;
    return plausible ? fmax(idle, 0) / all : NAN;
}

/* In cores. A CPU that could not be measured is taken to be busy. */
struct idleness {
    double counted, online;
    bool known;
};

static struct idleness sum_idle(const struct cpu_gauge *g, double elapsed_s)
{
    struct idleness sum = {0};
    size_t old = 0, matched = 0, measured = 0;
    for (size_t i = 0; i < g->ticks.n; i++) {
        const struct cpu_ticks *cpu = &g->ticks.items[i];
        while (old < g->earlier.n && g->earlier.items[old].id < cpu->id)
            old++;
        if (old == g->earlier.n || g->earlier.items[old].id != cpu->id ||
            !hwloc_bitmap_isset(g->online, cpu->id))
            continue;
        double share = idle_share(&g->earlier.items[old], cpu, elapsed_s);
        bool counted = hwloc_bitmap_isset(g->counted, cpu->id);
        matched += counted;
        if (!isnan(share)) {
            measured += counted;
            sum.online += share;
            sum.counted += counted ? share : 0;
        }
    }
    sum.known = elapsed_s > 0 && 2 * measured > matched;
    return sum;
}

static int sample_cpus(struct cpu_gauge *g, struct tree *t, const struct cgroup *measured, struct error *err)
{
    cpu_table spare = g->earlier;
    g->earlier = g->ticks;
    g->ticks = spare;
    if (tree_read(t, "/proc", "stat", err) <= 0)
        return -1;
    if (procfs_stat(buf_text(&t->text), &g->ticks, err) < 0)
        return tree_blame(t, err);
    hwloc_bitmap_zero(g->online);
    VEC_EACH (cpu, &g->ticks)
        hwloc_bitmap_set(g->online, cpu->id);
    if (restrict_to_file(t, "/sys/devices/system/cpu", "online", g->online, err) < 0)
        return -1;
    hwloc_bitmap_copy(g->counted, g->online);
    return cpu_restrict(t, measured, g->counted, err);
}

static uint64_t millicores(double cores)
{
    return (uint64_t)(fmax(cores, 0) * 1000 + 1e-6);
}

int cpu_gauge_read(struct cpu_gauge *g, struct tree *t, const struct cgroup *measured, double elapsed_s,
                   struct probe_reading *out, struct error *err)
{
    if (sample_cpus(g, t, measured, err) < 0)
        return -1;
    struct idleness idle = sum_idle(g, elapsed_s);
    double total = hwloc_bitmap_weight(g->counted), spare = idle.counted;
    double host_busy = hwloc_bitmap_weight(g->online) - idle.online;
    const struct cgroup_chain *chain = &measured->of[CONTROLLER_CPU];
    const struct cgroup_chain *accounts = chain->v2 ? chain : &measured->of[CONTROLLER_CPUACCT];
    g->innermost_quota = NULL;
    for (size_t i = 0; i < chain->levels.n; i++) {
        double quota;
        uint64_t before_ns = g->used_ns[i], *ns = &g->used_ns[i];
        if (read_quota(t, chain->v2, chain->levels.items[i].folder, &quota, err) < 0 ||
            cpu_time_used(t, accounts, chain->v2 ? i : accounting_level(measured, i), ns, err) < 0)
            return -1;
        if (!g->innermost_quota && isfinite(quota))
            g->innermost_quota = chain->levels.items[i].path;
        /* Where a level's use cannot be told, it is at most the whole machine's. */
        bool counted = idle.known && *ns != CPU_TIME_UNKNOWN && *ns >= before_ns;
        total = fmin(total, quota);
        spare = fmin(spare, quota - (counted ? (double)(*ns - before_ns) / 1e9 / elapsed_s : host_busy));
    }
    out->total.of[RESOURCE_CPU] = millicores(total);
    out->free.of[RESOURCE_CPU] = idle.known ? millicores(spare) : 0;
    out->known[RESOURCE_CPU] = idle.known;
    return 0;
}
