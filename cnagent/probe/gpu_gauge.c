#include "cnagent/probe/gpu_gauge.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

#include "cnagent/probe/poller.h"
#include "cnagent/probe/tree.h"
#include "common/base/alloc.h"
#include "common/base/quantity.h"

/* The part of NVML's interface that is used here, so that building needs no CUDA toolkit. */
enum { NVML_SUCCESS = 0, NVML_NOT_SUPPORTED = 3, NVML_INSUFFICIENT_SIZE = 7 };
enum { NVML_UUID_SIZE = 96, RETRY_S = 30 };

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

/* The library of NVIDIA's driver, which is loaded on first use. Any call may block. Zero is closed. */
struct nvml {
    void *handle;
    double retry_at_s;
    struct error failure; /* Why it did not open. */
    int (*init)(void);
    int (*shutdown)(void);
    int (*find)(const char *address, void **device);
    int (*memory)(void *device, struct nvml_memory *out);
    int (*utilization)(void *device, struct nvml_utilization *out);
    /* These may be NULL. */
    const char *(*error_string)(int result);
    int (*memory_v2)(void *device, struct nvml_memory_v2 *out);
    int (*processes)(void *device, unsigned *count, struct nvml_process *out);
    int (*uuid)(void *device, char *out, unsigned size);
    int (*display_active)(void *device, unsigned *active);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
};

#define LOAD(l, member, name) ((l)->member = (__typeof__((l)->member))dlsym((l)->handle, name))

static int check(const struct nvml *l, int result, const char *action, struct error *err)
{
    if (result == NVML_SUCCESS)
        return 0;
    return error_set(err, "NVML cannot %s: %s", action,
                     l->error_string ? l->error_string(result) : phrase_of("error %d", result).text);
}

static int start(struct nvml *l, struct error *err)
{
    LOAD(l, error_string, "nvmlErrorString");
    LOAD(l, memory_v2, "nvmlDeviceGetMemoryInfo_v2");
    LOAD(l, uuid, "nvmlDeviceGetUUID");
    LOAD(l, display_active, "nvmlDeviceGetDisplayActive");
    LOAD(l, mig_mode, "nvmlDeviceGetMigMode");
    /* Some drivers of the 535 series changed the layout of version 3, so 2 comes first. */
    if (!LOAD(l, processes, "nvmlDeviceGetComputeRunningProcesses_v2"))
        LOAD(l, processes, "nvmlDeviceGetComputeRunningProcesses_v3");
    if (!LOAD(l, init, "nvmlInit_v2") || !LOAD(l, shutdown, "nvmlShutdown") ||
        !LOAD(l, find, "nvmlDeviceGetHandleByPciBusId_v2") || !LOAD(l, memory, "nvmlDeviceGetMemoryInfo") ||
        !LOAD(l, utilization, "nvmlDeviceGetUtilizationRates"))
        return error_set(err, "cannot use NVML: %s", dlerror());
    return check(l, l->init(), "start", err);
}

/* A driver may be installed or repaired while the agent runs, so a failure is tried again. */
static int open_library(struct nvml *l, struct error *err)
{
    if (!l->handle && monotonic_s() >= l->retry_at_s) {
        if (!(l->handle = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL))) {
            error_format(&l->failure, "cannot load NVML: %s", dlerror());
        } else if (start(l, &l->failure) < 0) {
            dlclose(l->handle);
            l->handle = NULL;
        }
        l->retry_at_s = monotonic_s() + RETRY_S;
    }
    return l->handle ? 0 : error_set(err, "%s", l->failure.text);
}

/* Where version 2 exists, version 1 counts what the driver reserves as used: near 1 GiB on a large GPU. */
static int read_memory(const struct nvml *l, void *device, struct gpu_reading *out)
{
    struct nvml_memory_v2 newer = {.version = sizeof newer | 2U << 24};
    struct nvml_memory older = {0};
    int result = NVML_SUCCESS;
    if (l->memory_v2 && l->memory_v2(device, &newer) == NVML_SUCCESS)
        older = (struct nvml_memory){newer.total, newer.free, newer.used};
    else
        result = l->memory(device, &older);
    if (result == NVML_SUCCESS) {
        out->memory_total = LESSER(older.total, QUANTITY_MAX);
        out->memory_used = LESSER(older.used, QUANTITY_MAX);
    }
    return result;
}

static int read_processes(const struct nvml *l, void *device, struct gpu_reading *out)
{
    /* Twice the room, in case the driver's entries are larger than they should be. */
    struct nvml_process found[2 * GPU_PIDS_MAX] = {0};
    unsigned count = GPU_PIDS_MAX;
    int result = l->processes ? l->processes(device, &count, found) : NVML_NOT_SUPPORTED;
    if (result != NVML_SUCCESS && result != NVML_INSUFFICIENT_SIZE)
        return result;
    out->processes = count;
    for (size_t i = 0; i < LESSER(count, GPU_PIDS_MAX); i++)
        out->pids[i] = found[i].pid;
    return NVML_SUCCESS;
}

static int nvml_read(struct nvml *l, const char *address, struct gpu_reading *out, struct error *err)
{
    void *device;
    if (open_library(l, err) < 0 || check(l, l->find(address, &device), "find it", err) < 0)
        return -1;
    char uuid[NVML_UUID_SIZE] = "";
    if (l->uuid && l->uuid(device, uuid, sizeof uuid - 1) == NVML_SUCCESS && name_check(uuid, err) == 0)
        TEXT_COPY(out->uuid, uuid);
    unsigned on, pending;
    out->display |= l->display_active && l->display_active(device, &on) == NVML_SUCCESS && on;
    if (l->mig_mode && l->mig_mode(device, &on, &pending) == NVML_SUCCESS && on)
        return error_set(err, "it is split into MIG instances");

    struct nvml_utilization rates;
    int rated = l->utilization(device, &rates);
    if (rated == NVML_SUCCESS)
        out->busy = LESSER(rates.gpu, 100) / 100.0;
    else if (rated != NVML_NOT_SUPPORTED)
        return check(l, rated, "read its load", err);
    /* A GPU that shares the host's memory has no figure for it, and is judged by its processes. */
    int sized = read_memory(l, device, out), listed = read_processes(l, device, out);
    if (sized == NVML_NOT_SUPPORTED || (sized == NVML_SUCCESS && listed != NVML_NOT_SUPPORTED))
        return check(l, listed, "list its processes", err);
    return check(l, sized, "read its memory", err);
}

/* What the poller's thread works with. */
struct drivers {
    struct gpu_list list;
    uint64_t mask;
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
    SCOPED_FREE struct drivers *d = drivers;
    if (d->nvml.handle) {
        d->nvml.shutdown();
        dlclose(d->nvml.handle);
    }
    tree_free(&d->tree);
}

struct gpu_gauge *gpu_gauge_create(const struct gpu_list *l, uint64_t mask, const char *root, int wait_s,
                                   struct error *err)
{
    struct drivers *d = alloc_array(1, sizeof *d);
    *d = (struct drivers){.list = *l, .mask = mask};
    tree_set_root(&d->tree, root);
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
