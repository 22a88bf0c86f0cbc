/* data_center.h: the servers of an energy comparison, and the tasks that come to them. */
#pragma once

#include "common/base/rng.h"
#include "common/base/vec.h"
#include "common/model/hardware_type.h"

enum { TASK_HOSTS_MAX = 16, TASK_WAYS_MAX = 4, SERVER_KINDS_MAX = 256 };

struct server_kind {
    struct inventory inventory;
    size_t servers;
};

/* It ends when its hosts, at their added speeds, have done its work. */
struct energy_task {
    double work;
    uint32_t hosts;
    size_t n_ways;
    struct implementation ways[TASK_WAYS_MAX];
};

struct pod {
    struct demand demand;
    double seconds;
};

struct data_center {
    VEC(struct server_kind) kinds; /* Those without accelerators first, which suits first fit best. */
    VEC(struct pod) pods;          /* Empty for the paper's tasks. */
    bool spills;                   /* The paper's plain implementations may run on accelerated servers too. */
};

/* paper.c: tables 3 and 8 of Giannoutakis et al. (2021). */
void data_center_of_paper(struct data_center *e);
void paper_draw(const struct data_center *e, struct rng *rng, struct energy_task *out);
/* The paper's server, with so many of its GPUs. */
struct inventory paper_server(uint32_t gpus);

/* pods.c: recorded pods and nodes. */
int data_center_read(struct data_center *e, const char *pods, const char *nodes, struct error *err);
void pods_draw(const struct data_center *e, struct rng *rng, struct energy_task *out);

/* data_center.c */
size_t data_center_servers(const struct data_center *e);
/* A copy with the same mix of kinds. It borrows the pods, so free only its kinds. */
struct data_center data_center_scaled(const struct data_center *e, size_t servers);
void data_center_free(struct data_center *e);
