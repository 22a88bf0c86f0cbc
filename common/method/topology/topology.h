/* topology.h: a network of named nodes, and its split into sites. */
#pragma once

#include "common/base/text.h"
#include "common/method/deadline/paths.h"

enum { TOPOLOGY_NODES_MAX = 100000 };

struct topology_node {
    char name[NAME_SIZE];
    uint32_t site;
    uint32_t border_degree; /* Its neighbours in other sites. */
};

struct topology {
    VEC(struct topology_node) nodes;
    VEC(struct edge) edges;   /* Parallel ones stay apart. `free` is the whole bandwidth. */
    VEC(uint32_t) schedulers; /* For each site, its node with the highest border degree. */
};

/* A CSV file with the columns a, b and mbit_s. Free `t` even after an error. */
int topology_load(const char *path, struct topology *t, struct error *err);
void topology_free(struct topology *t);

/* The root of the count of nodes, rounded. */
uint32_t topology_usual_sites(const struct topology *t);
/* Into sites of about equal size with few links between them, by METIS. None is empty, so there may be fewer
 * than asked for. `imbalance` is the share by which one may be over the mean size. */
int topology_split(struct topology *t, uint32_t sites, double imbalance, struct error *err);
