/* probe.h: measures what this machine has, and has free. */
#pragma once

#include "cnagent/probe/gpus.h"
#include "common/model/resource.h"

struct probe_settings {
    const char *root;       /* The folder that holds proc/ and sys/; NULL for this machine. */
    const char *cgroup;     /* NULL for the top of the mount, "self", or a path within the hierarchy. */
    const char *disk_path;  /* NULL leaves disk unmeasured. */
    const char *interface;  /* NULL picks the one with the default route. */
    uint64_t network_speed; /* Bits a second; 0 asks the driver. */
};

struct probe_reading {
    struct amounts total; /* 0 for what is not measured, or cannot be known. */
    struct amounts free;
    bool known[RESOURCE_COUNT]; /* Whether `free` could be measured this time. */
};

struct probe;
/* Copies the settings, and takes the first sample of the counters. */
struct probe *probe_create(const struct probe_settings *settings, struct error *err);
void probe_destroy(struct probe *p);
/* Rates are those since the previous call, and unknown if that failed or was under a clock tick (10 ms) ago.
 * It never waits on a disk. */
int probe_read(struct probe *p, struct probe_reading *out, struct error *err);
/* Takes later samples from another copy of the same machine's files. */
void probe_set_root(struct probe *p, const char *root);
/* The interface that is measured, or "". */
const char *probe_interface(const struct probe *p);

/* What the processes in one cgroup use, so that it can be told from the host's own load. */
struct meter;
/* `path` is within the hierarchy (/batch.slice/x.scope) or under its mount
 * (/sys/fs/cgroup/batch.slice/x.scope). Fails if there is no such cgroup, or if it holds all that is
 * measured. The probe must outlive it. */
struct meter *meter_create(const struct probe *p, const char *path, struct error *err);
void meter_destroy(struct meter *m);
/* CPU since the previous call, and the memory that its use takes from `free`. Call it just after
 * probe_read(). A resource is 0 where the cgroup does not account for it, or lies outside a limit on what is
 * measured, so the sum for cgroups that do not nest can be added to `free`. Fails once the cgroup is gone. */
int meter_read(struct meter *m, struct amounts *used, struct error *err);
/* The path within the hierarchy, in one spelling. */
const char *meter_path(const struct meter *m);
/* Whether the last reading had its CPU. */
bool meter_counts_cpu(const struct meter *m);

struct topology {
    uint32_t packages, cores, threads, numa_nodes;
    struct gpu_list gpus;
};

/* Takes tens of milliseconds. The first call sets an environment variable, so make it before threads start.
 */
int topology_read(struct topology *out, struct error *err);

/* `cnagent probe`. */
int command_probe(int argc, char **argv);
