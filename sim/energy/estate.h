/* estate.h: the servers of an energy comparison, and the tasks that come to them. */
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

struct estate {
    VEC(struct server_kind) kinds; /* Those without accelerators first, which suits first fit best. */
    VEC(struct pod) pods;          /* Empty for the paper's tasks. */
    bool spills;                   /* The paper's plain implementations may run on accelerated servers too. */
};

/* paper.c: tables 3 and 8 of Giannoutakis et al. (2021). */
void estate_of_paper(struct estate *e);
void paper_draw(const struct estate *e, struct rng *rng, struct energy_task *out);
/* The paper's server, with so many of its GPUs. */
struct inventory paper_server(uint32_t gpus);

/* pods.c: recorded pods and nodes. */
int estate_read(struct estate *e, const char *pods, const char *nodes, struct error *err);
void pods_draw(const struct estate *e, struct rng *rng, struct energy_task *out);

/* estate.c */
size_t estate_servers(const struct estate *e);
/* A copy with the same mix of kinds. It borrows the pods, so free only its kinds. */
struct estate estate_scaled(const struct estate *e, size_t servers);
void estate_free(struct estate *e);
