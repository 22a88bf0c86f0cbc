#include "cnagent/probe/probe.h"

#include <math.h>

#include "cnagent/probe/cpu.h"
#include "cnagent/probe/disk.h"
#include "cnagent/probe/memory.h"
#include "cnagent/probe/network.h"

struct probe {
    struct tree tree;
    mount_table mounts;
    struct cgroup measured;
    double sampled_at_s; /* NAN unless the last sample was whole. */
    struct cpu_gauge cpu;
    struct memory_bounds memory;
    struct poller *disk; /* May be NULL. */
    struct network_gauge network;
};

void probe_set_root(struct probe *p, const char *root)
{
    tree_set_root(&p->tree, root);
}

static int start(struct probe *p, const struct probe_settings *settings, struct error *err)
{
    /* Without mountinfo there are no cgroups to find, but there may still be a machine to measure. */
    if (tree_read(&p->tree, "/proc/self", "mountinfo", err) < 0)
        return -1;
    p->mounts = mounts_parse(buf_text(&p->tree.text));
    tree_free(&p->tree);
    if (cgroup_locate(&p->tree, &p->mounts, settings->cgroup, &p->measured, err) < 0 ||
        network_gauge_start(&p->network, &p->tree, settings, err) < 0)
        return -1;
    if (settings->disk_path &&
        !(p->disk = disk_gauge_create(settings->disk_path, statvfs, monotonic_s(), err)))
        return -1;
    cpu_gauge_start(&p->cpu, &p->measured);
    struct probe_reading first;
    return probe_read(p, &first, err);
}

struct probe *probe_create(const struct probe_settings *settings, struct error *err)
{
    struct probe *p = alloc_array(1, sizeof *p);
    p->sampled_at_s = NAN;
    probe_set_root(p, settings->root);
    if (start(p, settings, err) == 0)
        return p;
    probe_destroy(p);
    return NULL;
}

void probe_destroy(struct probe *p)
{
    if (!p)
        return;
    poller_destroy(p->disk);
    cpu_gauge_free(&p->cpu);
    cgroup_free(&p->measured);
    mounts_free(&p->mounts);
    tree_free(&p->tree);
    free(p);
}

int probe_read(struct probe *p, struct probe_reading *out, struct error *err)
{
    *out = (struct probe_reading){0};
    double before_s = p->sampled_at_s, now_s;
    p->sampled_at_s = NAN;
    if (tree_clock(&p->tree, &now_s, err) < 0 || cgroup_check_exists(&p->tree, &p->measured, err) < 0)
        return -1;
    double elapsed_s = now_s > before_s ? now_s - before_s : 0;
    if (cpu_gauge_read(&p->cpu, &p->tree, &p->measured, elapsed_s, out, err) < 0 ||
        memory_read(&p->tree, &p->measured.of[CONTROLLER_MEMORY], &p->memory, out, err) < 0) {
        *out = (struct probe_reading){0};
        return -1;
    }
    network_gauge_read(&p->network, &p->tree, now_s, elapsed_s, out);
    if (p->disk)
        disk_gauge_read(p->disk, monotonic_s(), out);
    p->sampled_at_s = now_s;
    return 0;
}

const char *probe_interface(const struct probe *p)
{
    return p->network.name;
}

/* A meter's figures are added to what is free, so wherever there is doubt they are the lower ones. */
struct meter {
    const struct probe *probe;
    struct tree tree;
    struct cgroup cgroup;
    enum controller accounts; /* Which hierarchy counts its CPU time. */
    uint64_t used_ns;
    double sampled_at_s;
    bool counts_cpu;
};

static int check_apart(struct meter *m, struct error *err)
{
    for (enum controller c = 0; c < CONTROLLER_COUNT; c++) {
        const struct cgroup_chain *measured = &m->probe->measured.of[c];
        if (measured->levels.n && cgroup_path_below(m->cgroup.path, measured->levels.items[0].path))
            return error_set(err, "the cgroup %s holds all that is measured; name the job's own",
                             m->cgroup.path);
    }
    return 0;
}

static int start_meter(struct meter *m, const char *path, struct error *err)
{
    if (text_equal(path, "self"))
        return error_set(err, "'self' is the agent's cgroup; name the job's by its path");
    if (cgroup_locate(&m->tree, &m->probe->mounts, path, &m->cgroup, err) < 0 || check_apart(m, err) < 0 ||
        cpu_time_used(&m->tree, &m->cgroup.of[CONTROLLER_CPUACCT], 0, &m->used_ns, err) < 0)
        return -1;
    /* On a hybrid host, systemd makes most of its cgroups in the version 2 hierarchy only. */
    m->accounts = m->used_ns == CPU_TIME_UNKNOWN ? CONTROLLER_UNIFIED : CONTROLLER_CPUACCT;
    struct amounts first;
    return meter_read(m, &first, err);
}

struct meter *meter_create(const struct probe *p, const char *path, struct error *err)
{
    struct meter *m = alloc_array(1, sizeof *m);
    *m = (struct meter){.probe = p, .sampled_at_s = INFINITY};
    tree_set_root(&m->tree, p->tree.root);
    if (start_meter(m, path, err) == 0)
        return m;
    meter_destroy(m);
    return NULL;
}

void meter_destroy(struct meter *m)
{
    if (!m)
        return;
    cgroup_free(&m->cgroup);
    tree_free(&m->tree);
    free(m);
}

const char *meter_path(const struct meter *m)
{
    return m->cgroup.path;
}

bool meter_counts_cpu(const struct meter *m)
{
    return m->counts_cpu;
}

/* Its ending would leave no more room under a limit that it is not under. */
static bool is_under(const struct meter *m, const char *innermost_limit)
{
    return !innermost_limit || cgroup_path_below(innermost_limit, m->cgroup.path);
}

/* Returns 1 if all the CPU it uses comes out of what the probe reports as free. */
static int takes_measured_cpu(struct meter *m, struct error *err)
{
    const struct cpu_gauge *cpu = &m->probe->cpu;
    if (!is_under(m, cpu->innermost_quota))
        return 0;
    if (hwloc_bitmap_isequal(cpu->online, cpu->counted))
        return 1;
    hwloc_bitmap_t allowed = hwloc_bitmap_dup(cpu->online);
    int result = cpu_restrict(&m->tree, &m->cgroup, allowed, err) < 0
                     ? -1
                     : hwloc_bitmap_isincluded(allowed, cpu->counted);
    hwloc_bitmap_free(allowed);
    return result;
}

int meter_read(struct meter *m, struct amounts *used, struct error *err)
{
    *used = (struct amounts){0};
    tree_set_root(&m->tree, m->probe->tree.root);
    double now_s;
    uint64_t ns, bytes;
    if (tree_clock(&m->tree, &now_s, err) < 0 ||
        cpu_time_used(&m->tree, &m->cgroup.of[m->accounts], 0, &ns, err) < 0)
        return -1;
    int has_memory = memory_held(&m->tree, &m->cgroup.of[CONTROLLER_MEMORY], &bytes, err);
    int takes_cpu = has_memory < 0 ? -1 : takes_measured_cpu(m, err);
    if (takes_cpu < 0)
        return -1;
    if (ns == CPU_TIME_UNKNOWN && !has_memory) {
        if (cgroup_check_exists(&m->tree, &m->cgroup, err) < 0)
            return -1;
        return error_set(err, "the cgroup %s accounts for neither CPU nor memory", m->cgroup.path);
    }
    m->counts_cpu = takes_cpu && ns != CPU_TIME_UNKNOWN && now_s > m->sampled_at_s;
    if (m->counts_cpu) {
        double millicores = (double)less_or_zero(ns, m->used_ns) / 1e6 / (now_s - m->sampled_at_s);
        used->of[RESOURCE_CPU] =
            (uint64_t)fmin(millicores, 1000.0 * hwloc_bitmap_weight(m->probe->cpu.counted));
    }
    if (is_under(m, m->probe->memory.innermost_limit))
        used->of[RESOURCE_MEMORY] = less_or_zero(LESSER(bytes, QUANTITY_MAX), m->probe->memory.overdraft);
    m->used_ns = ns;
    m->sampled_at_s = now_s;
    return 0;
}
