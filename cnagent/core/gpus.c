#include "cnagent/core/gpus.h"

#include <math.h>

#include "common/method/quote/whole.h"

/* A driver's figures lag behind a process's end, and people pause between one run and the next. */
#define SETTLE_MS (10 * SECOND_MS)

static const char *address_of(const struct gpu_set *gpus, size_t number)
{
    return gpus->host->settings.gpus.addresses[number].text;
}

static uint64_t offered(const struct gpu_set *gpus)
{
    return gpus->found.n ? gpus->host->settings.gpus.offered
                         : gpu_bit(gpus->host->settings.inventory.gpus) - 1;
}

static void count_slots(struct gpu *g)
{
    struct series past = history_series(&g->history, WHOLE_TRACK);
    g->seen_slots = series_present(past);
    g->used_slots = 0;
    for (size_t i = 0; i < past.n; i++)
        g->used_slots += past.free[i] < WHOLE_SIZE;
}

static uint64_t renumbered(const struct gpu_set *gpus, const struct gpu_order *before, uint64_t mask)
{
    uint64_t now = 0;
    for (size_t was = 0; was < before->n_addresses; was++)
        for (size_t is = 0; is < gpus->found.n; is++)
            if (mask & gpu_bit(was) && text_equal(before->addresses[was].text, address_of(gpus, is)))
                now |= gpu_bit(is);
    return now;
}

/* A card that was added or has failed changes the numbers of those after it, and leases follow their own. */
static void renumber_leases(struct gpu_set *gpus, const struct gpu_order *before)
{
    VEC_EACH (e, &gpus->ledger->live) {
        struct lease *lease = &(*e)->grant.lease;
        uint64_t mask = renumbered(gpus, before, lease->place.gpu_mask);
        if (mask == lease->place.gpu_mask)
            continue;
        node_log(gpus->host->node, LOG_LEVEL_WARNING, "the host's GPUs have changed; lease %s of %s %s",
                 lease->ticket.id, lease->ticket.owner,
                 gpu_count(mask) < gpu_count(lease->place.gpu_mask) ? "has lost one" : "has new numbers");
        lease->place.gpu_mask = mask;
        ledger_save(gpus->ledger, &lease->ticket);
    }
}

void gpus_start(struct gpu_set *gpus, const struct saved *saved)
{
    const struct gpu_order order = {gpus->host->settings.gpus.addresses, gpus->host->settings.gpus.n};
    timeline_forget_old_gpus(&gpus->host->timeline, saved, host_now(gpus->host));
    if (!order.n_addresses)
        return;
    for (size_t i = 0; i < order.n_addresses; i++) {
        struct gpu g = {.reading.busy = NAN,
                        .state = GPU_UNMEASURED,
                        .history = timeline_load(&gpus->host->timeline, saved, address_of(gpus, i),
                                                 gpus->host->timeline.history.slot_s, host_now(gpus->host)),
                        .quoter = quoter_create(gpus->host->settings.method)};
        count_slots(&g);
        VEC_PUSH(&gpus->found, g);
    }
    VEC_EACH (item, &saved->records)
        if (item->record.gpu_order)
            renumber_leases(gpus, item->record.gpu_order);
    journal_put(&gpus->host->node->journal, "gpus", &(struct record){.gpu_order = &order});
}

void gpus_reload(struct gpu_set *gpus)
{
    VEC_EACH (g, &gpus->found) {
        quoter_destroy(g->quoter);
        g->quoter = quoter_create(gpus->host->settings.method);
    }
}

void gpus_free(struct gpu_set *gpus)
{
    VEC_EACH (g, &gpus->found) {
        history_free(&g->history);
        quoter_destroy(g->quoter);
    }
    VEC_FREE(&gpus->found);
}

void gpus_note_holder(struct gpu_set *gpus, const struct grant *grant)
{
    for (size_t i = 0; i < gpus->found.n; i++) {
        if (grant->lease.place.gpu_mask & gpu_bit(i)) {
            gpus->found.items[i].held_until_at =
                host_now(gpus->host) + SETTLE_MS + 2 * gpus->host->settings.sample_ms;
            gpus->found.items[i].holder_known = grant->purpose || grant->cgroup[0];
        }
    }
}

/* Returns whether others are using it. A holder's use is left out of the history: as free time if it can be
 * told from others', and else as a gap. */
static bool take_reading(struct gpu_set *gpus, struct gpu *g, int64_t weight_ms)
{
    const struct gpu_settings *settings = &gpus->host->settings.gpus;
    const struct gpu_reading *r = &g->reading;
    bool in_use = r->measured && gpu_is_in_use(r), held = host_now(gpus->host) < g->held_until_at;
    bool by_others = in_use && (!held || (g->holder_known && r->foreign));
    if (r->measured && (!in_use || by_others || g->holder_known))
        accumulator_add(&g->open, WHOLE_TRACK, by_others ? 0 : WHOLE_SIZE, weight_ms);
    if (by_others)
        g->used_until_at = host_now(gpus->host) + LESSER(SETTLE_MS, g->history.slot_s * SECOND_MS);

    if (r->display && !settings->named)
        g->state = GPU_DISPLAY;
    else if (host_now(gpus->host) < g->used_until_at)
        g->state = GPU_USED;
    else if (!r->measured && !settings->assume_idle)
        g->state = GPU_UNMEASURED;
    else
        g->state = in_use ? GPU_LEASED : GPU_FREE;
    return by_others;
}

void gpus_sample(struct gpu_set *gpus, const struct gpu_reading *readings, int64_t weight_ms)
{
    if (!gpus->found.n)
        return;
    VEC_EACH (e, &gpus->ledger->live)
        if (ledger_is_in_force(gpus->ledger, *e))
            gpus_note_holder(gpus, &(*e)->grant);
    uint64_t used = 0;
    for (size_t i = 0; i < gpus->found.n; i++) {
        gpus->found.items[i].reading = readings ? readings[i] : (struct gpu_reading){.busy = NAN};
        used |= take_reading(gpus, &gpus->found.items[i], weight_ms) ? gpu_bit(i) : 0;
    }
    gpus->used_by_others = used;
    VEC_EACH (e, &gpus->ledger->live)
        (*e)->slot.gpu_taken |= used & (*e)->grant.lease.place.gpu_mask && !ledger_lead_ms(gpus->ledger, *e);
}

void gpus_close_slot(struct gpu_set *gpus)
{
    for (size_t i = 0; i < gpus->found.n; i++) {
        struct gpu *g = &gpus->found.items[i];
        timeline_push(&gpus->host->timeline, address_of(gpus, i), &g->history, &g->open,
                      host_now(gpus->host));
        count_slots(g);
    }
}

static enum gpu_state state_now(const struct gpu_set *gpus, size_t number, uint64_t taken)
{
    if (taken & gpu_bit(number))
        return GPU_LEASED;
    return gpus->found.n ? gpus->found.items[number].state : GPU_FREE;
}

void gpus_count(const struct gpu_set *gpus, uint64_t taken, uint32_t counts[GPU_STATE_COUNT])
{
    for (enum gpu_state state = 0; state < GPU_STATE_COUNT; state++)
        counts[state] = 0;
    for (uint64_t rest = offered(gpus); rest; rest &= rest - 1)
        counts[state_now(gpus, (size_t)__builtin_ctzll(rest), taken)]++;
}

static bool history_allows(const struct gpu_set *gpus, size_t number, const struct demand *d)
{
    const struct gpu *g = gpus->found.n ? &gpus->found.items[number] : NULL;
    return !g || !g->used_slots ||
           quote_whole(g->quoter, history_series(&g->history, WHOLE_TRACK), d,
                       gpus->host->settings.confidence);
}

static double free_share(const struct gpu *g)
{
    return g->seen_slots ? 1 - (double)g->used_slots / (double)g->seen_slots : NAN;
}

size_t gpus_describe(const struct gpu_set *gpus, const struct demand *d, uint64_t taken,
                     struct gpu_status *rows)
{
    size_t n = 0;
    for (uint32_t number = 0; number < GPUS_MAX; number++) {
        if (!(offered(gpus) & gpu_bit(number)))
            continue;
        struct gpu_status *row = &rows[n++];
        *row = (struct gpu_status){.number = number, .busy = NAN, .free_share = NAN};
        if (gpus->found.n) {
            *row = gpu_status_of(number, address_of(gpus, number), &gpus->found.items[number].reading);
            row->free_share = free_share(&gpus->found.items[number]);
        }
        row->state = state_now(gpus, number, taken);
        /* Who has it now may be gone by then. Its history tells whether others will be there. */
        if (d && d->lead_ms && row->state == GPU_LEASED && !(taken & gpu_bit(number)))
            row->state = GPU_FREE;
        if (row->state == GPU_FREE && d && !history_allows(gpus, number, d))
            row->state = GPU_USE_EXPECTED;
    }
    return n;
}

/* By its history, and then by the memory that it holds now. */
static bool is_less_used(const struct gpu *g, const struct gpu *other)
{
    double own = g->used_slots ? free_share(g) : 1, theirs = other->used_slots ? free_share(other) : 1;
    return own != theirs ? own > theirs : g->reading.memory_used < other->reading.memory_used;
}

static uint64_t least_used(const struct gpu_set *gpus, uint64_t among)
{
    size_t best = (size_t)__builtin_ctzll(among);
    for (size_t i = best + 1; i < gpus->found.n; i++)
        if (among & gpu_bit(i) && is_less_used(&gpus->found.items[i], &gpus->found.items[best]))
            best = i;
    return gpu_bit(best);
}

struct gpu_pick gpus_pick(const struct gpu_set *gpus, const struct demand *d, uint64_t own, uint64_t taken)
{
    struct gpu_pick pick = {.proven = true};
    uint64_t sound = 0;
    for (size_t i = 0; d->gpus && i < GPUS_MAX; i++) {
        uint64_t bit = gpu_bit(i) & offered(gpus) & ~taken;
        enum gpu_state state = bit ? state_now(gpus, i, 0) : GPU_USED;
        if ((state == GPU_FREE || (state == GPU_LEASED && (own & bit || d->lead_ms))) &&
            history_allows(gpus, i, d))
            sound |= bit;
        if (gpu_count(pick.mask) < d->gpus)
            pick.mask |= own & gpu_bit(i);
    }
    /* Another GPU is no substitute for one that the holder is working on. */
    pick.room = gpu_count(pick.mask & ~sound ? pick.mask & sound : sound);
    while (gpu_count(pick.mask) < d->gpus && sound & ~pick.mask)
        pick.mask |= least_used(gpus, sound & ~pick.mask);
    for (size_t i = 0; i < gpus->found.n; i++) {
        const struct gpu *g = &gpus->found.items[i];
        if (pick.mask & gpu_bit(i))
            pick.proven &=
                (int64_t)g->seen_slots * g->history.slot_s * SECOND_MS >= quote_proof_ms(d->duration_ms);
    }
    return pick;
}
