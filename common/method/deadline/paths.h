/* paths.h: the widest paths from one node of a network. A link's two directions share its bandwidth. */
#pragma once

#include "common/base/vec.h"

#define WIDTH_UNLIMITED UINT64_MAX

struct edge {
    uint32_t ends[2];
    uint64_t free; /* Bits a second. */
};

struct reach {
    uint64_t width; /* 0 where no path has bandwidth free. */
    uint32_t hops;
    uint32_t edge, previous; /* The path's last edge, and the node at its near end. */
};

/* It borrows the edges, whose `free` may change between searches. */
struct paths {
    const struct edge *edges;
    size_t n_nodes;
    uint32_t *first, *incident; /* Node i has the edges incident[first[i]] up to incident[first[i + 1]]. */
    struct reach *to;
    uint32_t *heap, *place;
};

struct paths paths_create(size_t n_nodes, const struct edge *edges, size_t n_edges);
void paths_free(struct paths *p);
/* Fills `to`. Between paths that are equally wide it leans to fewer hops. */
void paths_search(struct paths *p, uint32_t from);
/* Rounded up, and at most ten years. */
int64_t transfer_ms(uint64_t bytes, uint64_t width);
