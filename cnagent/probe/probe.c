#include "cnagent/probe/probe.h"

#include <math.h>

#include "cnagent/probe/disk.h"
#include "cnagent/probe/state.h"

void probe_set_root(struct probe *p, const char *root)
{
    free(p->root);
    p->tree.root = p->root = alloc_string(root && !text_equal(root, "/") ? root : "");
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
    free(p->root);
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
