#include "common/method/queue/backfill.h"

#include "common/base/vec.h"

struct capacity_part capacity_part_less(struct capacity_part a, struct capacity_part b)
{
    return (struct capacity_part){amounts_less(a.amounts, b.amounts), less_or_zero(a.gpus, b.gpus)};
}

static bool part_covers(struct capacity_part supply, struct capacity_part wanted)
{
    return amounts_cover(supply.amounts, wanted.amounts) && supply.gpus >= wanted.gpus;
}

static int last_to_end_first(const void *left, const void *right)
{
    return COMPARE(((const struct occupant *)right)->left_ms, ((const struct occupant *)left)->left_ms);
}

static bool outlasts(const struct occupant *o, int64_t ms)
{
    return o->open_ended || o->left_ms > ms;
}

struct backfill backfill_plan(struct capacity_part capacity, struct capacity_part wanted, int64_t earliest_ms,
                              struct occupant *occupants, size_t n)
{
    if (!part_covers(capacity, wanted))
        return (struct backfill){.starts_in_ms = NEVER};
    sort(occupants, n, sizeof *occupants, last_to_end_first);
    size_t staying = 0;
    for (struct capacity_part room = capacity; staying < n; staying++) {
        room = capacity_part_less(room, occupants[staying].takes);
        if (!part_covers(room, wanted))
            break;
    }
    struct backfill plan = {GREATER(staying < n ? occupants[staying].left_ms : 0, earliest_ms),
                            capacity_part_less(capacity, wanted)};
    /* One that alone keeps the request from starting will be gone by then, however long it runs. */
    for (size_t i = 0; i < n; i++)
        if (outlasts(&occupants[i], plan.starts_in_ms) &&
            part_covers(capacity_part_less(capacity, occupants[i].takes), wanted))
            plan.spare = capacity_part_less(plan.spare, occupants[i].takes);
    /* What the request does not ask for is in nobody's way. */
    EACH_RESOURCE (r)
        if (!wanted.amounts.of[r])
            plan.spare.amounts.of[r] = UINT64_MAX;
    plan.spare.gpus = wanted.gpus ? plan.spare.gpus : UINT64_MAX;
    return plan;
}

bool backfill_admit(struct backfill *plan, const struct occupant *newcomer)
{
    if (plan->starts_in_ms == NEVER || !outlasts(newcomer, plan->starts_in_ms))
        return true;
    if (!part_covers(plan->spare, newcomer->takes))
        return false;
    plan->spare = capacity_part_less(plan->spare, newcomer->takes);
    return true;
}
