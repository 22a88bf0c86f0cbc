/* batch_hosts.h: the hosts that would take a batch's tasks, and how many at once. Each such place is a lane.
 */
#pragma once

#include "common/method/batch/bag.h"
#include "common/wire/reply.h"

struct batch_host {
    struct place place;
    double speed, bits_per_s;
    uint32_t gpus_free;
    uint32_t first_lane, n_lanes;
};

/* Zero is empty. */
struct batch_hosts {
    VEC(struct batch_host) hosts; /* Fastest first. */
    VEC(struct lane) lanes;
    VEC(uint32_t) host_of_lane;
    size_t asked, kept; /* Of the hosts, during a survey. */
};

/* A survey starts with the replies to a match of all that fit, and to a listing of hosts. */
void batch_hosts_begin(struct batch_hosts *f, const struct reply *fitting, const struct reply *all);
/* Gives what to ask next, or false once there is a lane for each task or no host is left. */
bool batch_hosts_next(const struct batch_hosts *f, const struct request *task, size_t n_tasks,
                      struct query *q);
/* `e` is NULL for a host that has fallen silent since the match. */
void batch_hosts_hear(struct batch_hosts *f, const struct request *task, size_t n_tasks,
                      uint64_t bytes_per_work, const struct explanation *e);
/* Keeps the hosts that have lanes, and fails if none has. */
int batch_hosts_end(struct batch_hosts *f, struct error *err);
void batch_hosts_free(struct batch_hosts *f);
