/* state.h: the inside of a probe, which its meters also read. */
#pragma once

#include "cnagent/probe/cpu.h"
#include "cnagent/probe/memory.h"
#include "cnagent/probe/network.h"

struct probe {
    char *root;
    struct tree tree;
    mount_table mounts;
    struct cgroup measured;
    double sampled_at_s; /* NAN unless the last sample was whole. */
    struct cpu_gauge cpu;
    struct memory_bounds memory;
    struct poller *disk; /* May be NULL. */
    struct network_gauge network;
};
