/* The virtual clock: an agenda of what will happen, in the order of time and then of arrival. */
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
    for (struct appointment *left; (left = agenda_take(&w->agenda, NEVER));)
        free(left);
    agenda_free(&w->agenda);
    free(w);
}

void world_after(struct world *w, int64_t delay_ms, happen_fn *happen, struct machine *m, void *data)
{
    struct timed_event e = {.happen = happen, .machine = m, .run = m ? m->run : 0, .data = data};
    agenda_set(&w->agenda, alloc_copy(&e, sizeof e), w->now_ms + delay_ms);
}

bool world_step(struct world *w, int64_t until_ms)
{
    int64_t at_ms = agenda_next_ms(&w->agenda);
    SCOPED_FREE struct timed_event *e = (struct timed_event *)agenda_take(&w->agenda, until_ms);
    if (!e)
        return false;
    w->now_ms = at_ms;
    if (e->machine && e->machine->run != e->run)
        return true;
    if (e->machine && e->machine->frozen_until_ms > at_ms)
        world_after(w, e->machine->frozen_until_ms - at_ms, e->happen, e->machine, e->data);
    else
        e->happen(e->machine, e->data);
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
