/* The paper's full historical data: every host's last day, slot by slot. The paper only weighs it. Here it
 * also matches, by judging the request on that day as it will be judged on the next. */
#include "sim/backtest/matcher.h"
#include "sim/backtest/stretch.h"

static void *create(const struct scene *s)
{
    return alloc_array(s->trace->n_nodes, sizeof(struct stretch));
}

static struct slots slots_of(const struct stretch *past, const struct scene *s, struct arena *arena)
{
    struct track *tracks = arena_array(arena, RESOURCE_COUNT, sizeof *tracks);
    struct slots slots = {s->trace->slot_s, s->replay->slot - (int64_t)past->n, tracks, 0};
    EACH_RESOURCE (r)
        if (past->free[r].n)
            tracks[slots.n_tracks++] = (struct track){r, past->free[r].free, past->free[r].n};
    return slots;
}

static size_t announce(void *state, const struct scene *s, size_t site)
{
    struct stretch *pasts = state;
    int64_t slot = s->replay->slot, width = GREATER(DAY_MS / SECOND_MS / s->trace->slot_s, s->plan->width);
    SCOPED(arena_free) struct arena arena = {0};
    struct announcement heading = traffic_heading(s, site);
    struct slots *rows = arena_array(&arena, heading.hosts, sizeof *rows);
    struct answer histories = {.export.slots = rows};
    VEC_EACH (node, &s->sites[site].hosts) {
        pasts[*node] = stretch_of(s->trace, *node, slot - width, slot);
        rows[histories.export.n_slots++] = slots_of(&pasts[*node], s, &arena);
    }
    return traffic_notice(s, site, &heading) + traffic_frame(&(struct message){.answer = &histories});
}

static void match(void *state, const struct scene *s, size_t site, const struct trial *t, bool *matched)
{
    const struct stretch *pasts = state;
    VEC_EACH (node, &s->sites[site].hosts) {
        const struct stretch *past = &pasts[*node];
        matched[*node] =
            stretch_keeps(past, stretch_covered(past, t->demand.amounts), t->demand.availability);
    }
}

const struct matcher ahdm_matcher = {
    .name = "ahdm",
    .sends = "Every slot of each host's last day, or of the request's duration if that is longer.",
    .matches = "Hosts on which the request would have been kept in those slots.",
    .create = create,
    .destroy = free,
    .announce = announce,
    .match = match,
};
