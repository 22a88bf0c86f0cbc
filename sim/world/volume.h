/* volume.h: a machine's folder of files, in the simulator. */
#pragma once

#include "common/base/map.h"
#include "common/tree/volume.h"

struct sim_file {
    struct volume_path path;
    struct buf data;
    size_t synced; /* So much of it outlasts a loss of power. */
    int64_t touched_ms;
};

struct sim_volume {
    struct volume volume;
    const int64_t *now_ms;
    const bool *disk_full;
    uint64_t size; /* Of its disk. */
    uint64_t used;
    struct map files; /* Of struct sim_file, by path. */
};

void sim_volume_init(struct sim_volume *v, const int64_t *now_ms, const bool *disk_full);
/* What was not synced is cut to a half, so that files are left damaged too. */
void sim_volume_power_off(struct sim_volume *v);
/* The files whose paths have this in them. */
size_t sim_volume_count(const struct sim_volume *v, const char *part);
void sim_volume_free(struct sim_volume *v);
