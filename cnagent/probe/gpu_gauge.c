#include "cnagent/probe/gpu_gauge.h"

#include <math.h>

#include "cnagent/probe/amdgpu.h"
#include "cnagent/probe/nvml.h"
#include "cnagent/probe/poller.h"
#include "common/base/alloc.h"

/* What the poller's thread works with. */
struct drivers {
    struct gpu_list list;
    uint64_t mask;
    char *root;
    struct tree tree;
    struct nvml nvml;
};

struct gpu_gauge {
    struct poller *poller;
    struct gpu_reading *readings;
};

static int read_one(struct drivers *d, size_t gpu, struct gpu_reading *out, struct error *err)
{
    const char *address = d->list.addresses[gpu].text;
    out->display = gpu_has_monitor(&d->tree, address);
    switch (d->list.devices[gpu].maker) {
    case MAKER_NVIDIA:
        return nvml_read(&d->nvml, address, out, err);
    case MAKER_AMD:
        return amdgpu_read(&d->tree, address, out, err);
    default:
        return error_set(err, "only NVIDIA's and AMD's GPUs can be measured");
    }
}

static void read_all(void *drivers, void *readings)
{
    struct drivers *d = drivers;
    for (size_t gpu = 0; gpu < d->list.n; gpu++) {
        struct gpu_reading *out = (struct gpu_reading *)readings + gpu;
        struct error err = {""};
        *out = (struct gpu_reading){.busy = NAN};
        out->measured = d->mask & gpu_bit(gpu) && read_one(d, gpu, out, &err) == 0;
        TEXT_COPY(out->problem, out->measured ? "" : err.text);
        text_make_plain(out->problem);
    }
}

static void release(void *drivers)
{
    struct drivers *d = drivers;
    nvml_close(&d->nvml);
    tree_free(&d->tree);
    free(d->root);
    free(d);
}

struct gpu_gauge *gpu_gauge_create(const struct gpu_list *l, uint64_t mask, const char *root, int wait_s,
                                   struct error *err)
{
    struct drivers *d = alloc_array(1, sizeof *d);
    *d = (struct drivers){.list = *l, .mask = mask, .root = alloc_string(root ? root : "")};
    d->tree.root = d->root;
    struct poller_task task = {d, read_all, release, l->n * sizeof(struct gpu_reading)};
    struct poller *poller = poller_create(task, monotonic_s(), err);
    if (!poller)
        return NULL;
    struct gpu_gauge *g = alloc_array(1, sizeof *g);
    *g = (struct gpu_gauge){poller, alloc_array(l->n, sizeof *g->readings)};
    poller_await(poller, wait_s, g->readings);
    return g;
}

void gpu_gauge_destroy(struct gpu_gauge *g)
{
    if (!g)
        return;
    poller_destroy(g->poller);
    free(g->readings);
    free(g);
}

struct gpu_reading *gpu_gauge_read(struct gpu_gauge *g, double now_s, struct gpu_list *l)
{
    bool fresh = poller_read(g->poller, now_s, g->readings);
    for (size_t gpu = 0; gpu < l->n; gpu++) {
        struct gpu_reading *r = &g->readings[gpu];
        if (!fresh)
            *r = (struct gpu_reading){.busy = NAN, .problem = "a GPU's driver has not answered"};
        if (r->uuid[0])
            TEXT_COPY(l->devices[gpu].uuid, r->uuid);
        TEXT_COPY(r->uuid, l->devices[gpu].uuid);
    }
    return g->readings;
}
