/* Dijkstra's search, with the least width along a path in place of the sum of lengths. */
#include "common/method/deadline/paths.h"

#include <math.h>

#define NOWHERE UINT32_MAX
#define LONGEST_MS (3650 * DAY_MS)

struct paths paths_create(size_t n_nodes, const struct edge *edges, size_t n_edges)
{
    struct paths p = {edges,
                      n_nodes,
                      alloc_array(n_nodes + 1, sizeof *p.first),
                      alloc_array(2 * n_edges, sizeof *p.incident),
                      alloc_array(n_nodes, sizeof *p.to),
                      alloc_array(n_nodes, sizeof *p.heap),
                      alloc_array(n_nodes, sizeof *p.place)};
    for (size_t i = 0; i < 2 * n_edges; i++)
        p.first[edges[i / 2].ends[i % 2]]++;
    for (size_t i = 0; i < n_nodes; i++)
        p.first[i + 1] += p.first[i];
    for (size_t i = 2 * n_edges; i-- > 0;)
        p.incident[--p.first[edges[i / 2].ends[i % 2]]] = (uint32_t)(i / 2);
    return p;
}

void paths_free(struct paths *p)
{
    free(p->first);
    free(p->incident);
    free(p->to);
    free(p->heap);
    free(p->place);
}

static bool is_better(const struct reach *a, const struct reach *b)
{
    return a->width != b->width ? a->width > b->width : a->hops < b->hops;
}

static void put(struct paths *p, size_t at, uint32_t node)
{
    p->heap[at] = node;
    p->place[node] = (uint32_t)at;
}

static void rise(struct paths *p, size_t at, uint32_t node)
{
    for (; at > 0 && is_better(&p->to[node], &p->to[p->heap[(at - 1) / 2]]); at = (at - 1) / 2)
        put(p, at, p->heap[(at - 1) / 2]);
    put(p, at, node);
}

static uint32_t take_best(struct paths *p, size_t *n)
{
    uint32_t best = p->heap[0], last = p->heap[--*n];
    size_t at = 0;
    for (size_t child = 1; child < *n; at = child, child = 2 * at + 1) {
        child += child + 1 < *n && is_better(&p->to[p->heap[child + 1]], &p->to[p->heap[child]]);
        put(p, at, p->heap[child]);
    }
    rise(p, at, last);
    return best;
}

void paths_search(struct paths *p, uint32_t from)
{
    for (size_t i = 0; i < p->n_nodes; i++) {
        p->to[i] = (struct reach){0};
        p->place[i] = NOWHERE;
    }
    p->to[from].width = WIDTH_UNLIMITED;
    put(p, 0, from);
    for (size_t n = 1; n > 0;) {
        uint32_t near = take_best(p, &n);
        const struct reach here = p->to[near];
        for (uint32_t i = p->first[near]; i < p->first[near + 1]; i++) {
            const struct edge *e = &p->edges[p->incident[i]];
            uint32_t far = e->ends[0] ^ e->ends[1] ^ near;
            struct reach onward = {LESSER(here.width, e->free), here.hops + 1, p->incident[i], near};
            if (!is_better(&onward, &p->to[far]))
                continue;
            p->to[far] = onward;
            rise(p, p->place[far] == NOWHERE ? n++ : p->place[far], far);
        }
    }
}

int64_t transfer_ms(uint64_t bytes, uint64_t width)
{
    if (!bytes || width == WIDTH_UNLIMITED)
        return 0;
    return width ? (int64_t)fmin(ceil((double)bytes * 8000 / (double)width), (double)LONGEST_MS) : LONGEST_MS;
}
