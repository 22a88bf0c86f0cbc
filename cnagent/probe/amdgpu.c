#include "cnagent/probe/amdgpu.h"

#include <inttypes.h>
#include <string.h>

#include "cnagent/probe/gpus.h"
#include "cnagent/probe/procfs.h"
#include "common/base/quantity.h"

#define KFD "/sys/class/kfd/kfd"

static void add_process(struct gpu_reading *out, uint32_t pid)
{
    for (size_t i = 0; i < LESSER(out->processes, GPU_PIDS_MAX); i++)
        if (out->pids[i] == pid)
            return;
    if (out->processes < GPU_PIDS_MAX)
        out->pids[out->processes++] = pid;
}

/* Whether the node of the compute driver is this GPU, or one of its partitions. */
static bool node_is_at(struct tree *t, const char *node, const char *address)
{
    const char *properties = tree_text(t, node, "properties");
    uint64_t location = 0, domain = 0;
    procfs_keyed(properties, "location_id", &location);
    procfs_keyed(properties, "domain", &domain);
    struct phrase slot =
        phrase_of("%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".", domain, location >> 8, location >> 3 & 31);
    return strncmp(address, slot.text, strlen(slot.text)) == 0;
}

/* A ROCm program opens every GPU that it can see, but has queues only on those that it uses. */
static void read_processes(struct tree *t, const char *address, struct gpu_reading *out)
{
    struct error ignored;
    struct tree_matches queues = tree_match(t, KFD "/proc/*/queues/*");
    struct tree_matches nodes = queues.n ? tree_match(t, KFD "/topology/nodes/*") : (struct tree_matches){0};
    VEC_EACH (node, &nodes) {
        uint64_t id, queued_on;
        if (!node_is_at(t, *node, address) || tree_number(t, *node, "gpu_id", &id, &ignored) <= 0)
            continue;
        VEC_EACH (queue, &queues)
            if (tree_number(t, *queue, "gpuid", &queued_on, &ignored) > 0 && queued_on == id)
                add_process(out, (uint32_t)strtoul(*queue + strlen(KFD "/proc/"), NULL, 10));
    }
    tree_matches_free(&nodes);
    tree_matches_free(&queues);
}

int amdgpu_read(struct tree *t, const char *address, struct gpu_reading *out, struct error *err)
{
    struct phrase folder = gpu_folder(address);
    uint64_t total, used, percent;
    int found = tree_number(t, folder.text, "mem_info_vram_total", &total, err);
    if (found == 0)
        return error_set(err, "the amdgpu driver does not run it");
    if (found < 0 || tree_number(t, folder.text, "mem_info_vram_used", &used, err) <= 0)
        return -1;
    out->memory_total = LESSER(total, QUANTITY_MAX);
    out->memory_used = LESSER(used, QUANTITY_MAX);
    /* Asking a sleeping GPU for its load fails or wakes it, and some models cannot tell it at all. */
    if (text_equal(tree_text(t, folder.text, "power/runtime_status"), "suspended\n"))
        out->busy = 0;
    else if (tree_number(t, folder.text, "gpu_busy_percent", &percent, err) > 0)
        out->busy = (double)LESSER(percent, 100) / 100;
    read_processes(t, address, out);
    return 0;
}
