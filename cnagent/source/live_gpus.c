#include "cnagent/source/live_gpus.h"

#include "cnagent/probe/poller.h"
#include "cnagent/probe/process.h"
#include "cnagent/runner/runfile.h"

enum { FIRST_ANSWER_WAIT_S = 1 };

void live_gpus_open(struct live_gpus *g, const struct gpu_list *found, const char *root, bool needs_uuids)
{
    *g = (struct live_gpus){.list = *found,
                            .root = alloc_string(root ? root : ""),
                            .lines = {.burst = GPUS_MAX, .gap_ms = MINUTE_MS}};
    g->tree.root = g->root;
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

void live_gpus_close(struct live_gpus *g)
{
    gpu_gauge_destroy(g->gauge);
    tree_free(&g->tree);
    free(g->root);
}

/* Only GPUs on offer are measured, so an agent that offers none does not keep their driver open. */
static void follow_offer(struct live_gpus *g, uint64_t offered)
{
    if (offered == g->offered && (g->gauge || !offered))
        return;
    struct error err;
    gpu_gauge_destroy(g->gauge);
    g->offered = offered;
    g->gauge = offered ? gpu_gauge_create(&g->list, offered, g->root, FIRST_ANSWER_WAIT_S, &err) : NULL;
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

const struct gpu_reading *live_gpus_read(struct live_gpus *g, uint64_t offered, const char *const *cgroups,
                                         size_t n_cgroups)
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
