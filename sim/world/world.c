/* The virtual clock: a heap of what will happen, in the order of time and then of arrival. */
#include "sim/world/internal.h"

struct world *world_create(uint64_t seed)
{
    struct world *w = alloc_array(1, sizeof *w);
    w->rng.state = seed;
    w->delay_ms = 2;
    return w;
}

void world_destroy(struct world *w)
{
    network_free(w);
    VEC_EACH (m, &w->machines)
        machine_free(*m);
    VEC_EACH (x, &w->exchanges)
        exchange_free(*x);
    VEC_FREE(&w->machines);
    VEC_FREE(&w->exchanges);
    VEC_FREE(&w->agenda);
    free(w);
}

static bool comes_before(const struct timed_event *a, const struct timed_event *b)
{
    return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->order < b->order;
}

static void schedule(struct world *w, struct timed_event h)
{
    VEC_PUSH(&w->agenda, h);
    struct timed_event *heap = w->agenda.items;
    size_t i = w->agenda.n - 1;
    for (; i > 0 && comes_before(&h, &heap[(i - 1) / 2]); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = h;
}

void world_after(struct world *w, int64_t delay_ms, happen_fn *happen, struct machine *m, void *data)
{
    schedule(w,
             (struct timed_event){w->now_ms + delay_ms, w->timed_events++, happen, m, m ? m->run : 0, data});
}

static struct timed_event take_first(struct world *w)
{
    struct timed_event *heap = w->agenda.items;
    struct timed_event first = heap[0], last = heap[--w->agenda.n];
    size_t i = 0;
    for (size_t child = 1; child < w->agenda.n; child = 2 * i + 1) {
        child += child + 1 < w->agenda.n && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &last))
            break;
        heap[i] = heap[child];
        i = child;
    }
    heap[i] = last;
    return first;
}

bool world_step(struct world *w, int64_t until_ms)
{
    if (!w->agenda.n || w->agenda.items[0].at_ms > until_ms)
        return false;
    struct timed_event h = take_first(w);
    w->now_ms = h.at_ms;
    if (h.machine && h.machine->run != h.run)
        return true;
    if (h.machine && h.machine->frozen_until_ms > w->now_ms) {
        h.at_ms = h.machine->frozen_until_ms;
        schedule(w, h);
    } else {
        h.happen(h.machine, h.data);
    }
    return true;
}

void world_run(struct world *w, int64_t for_ms)
{
    int64_t until_ms = w->now_ms + for_ms;
    while (world_step(w, until_ms))
        continue;
    w->now_ms = until_ms;
}

void world_start(struct world *w)
{
    VEC_EACH (m, &w->machines)
        if (!(*m)->node)
            machine_start(*m);
}
