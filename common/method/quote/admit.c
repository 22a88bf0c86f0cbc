#include "common/method/quote/admit.h"

enum { LOOK_BACK = 16 };

struct quote admit_quote(const struct admission *a, const struct demand *d, int64_t duration_ms)
{
    struct quote_terms terms = {.duration_ms = duration_ms, .confidence = a->confidence};
    /* What starts within a slot is bounded by what is free now. */
    if (d->lead_ms >= a->host->past[RESOURCE_CPU].slot_s * SECOND_MS)
        terms.lead_ms = d->lead_ms + a->into_slot_ms;
    EACH_RESOURCE (r) {
        terms.availability[r] = demand_availability(d, r);
        terms.alone[r] = d->amounts.of[r] && d->own_availability[r] > 0;
    }
    return quoter_quote(a->quoter, a->host, a->site, &terms);
}

/* Rounded up to an hour times a power of two, so that many leases need few quotes. */
static int64_t overlap_ms(int64_t left_ms, int64_t wanted_ms)
{
    int64_t rounded = HOUR_MS / 4;
    while (rounded < left_ms)
        rounded *= 2;
    return LESSER(rounded, wanted_ms);
}

static bool compete(const struct demand *a, const struct demand *b)
{
    return !amounts_equal(amounts_min(a->amounts, b->amounts), (struct amounts){0});
}

static bool same_terms(const struct demand *a, const struct demand *b)
{
    EACH_RESOURCE (r)
        if (demand_availability(a, r) != demand_availability(b, r) ||
            (a->own_availability[r] > 0) != (b->own_availability[r] > 0))
            return false;
    return true;
}

/* The time that a lease shares with `wanted`, on the lease's terms. */
static struct demand shared_with(const struct demand *lease, const struct demand *wanted)
{
    struct demand shared = *lease;
    shared.lead_ms = GREATER(lease->lead_ms, wanted->lead_ms);
    shared.duration_ms = LESSER(demand_end_ms(lease), demand_end_ms(wanted)) - shared.lead_ms;
    return shared;
}

/* How long a quote for that time is. One that starts later is not rounded up, as the owner may be back
 * right after it. */
static int64_t quoted_ms(const struct demand *shared, const struct demand *wanted)
{
    int64_t most_ms = demand_end_ms(wanted) - shared->lead_ms;
    return shared->lead_ms ? shared->duration_ms : overlap_ms(shared->duration_ms, most_ms);
}

static bool joins_later(const struct demand *lease, const struct demand *wanted)
{
    return demand_begin_ms(lease) > demand_begin_ms(wanted);
}

/* Whether one of the leases just before it sets the same limit. Looking further would cost what it saves.
 * Unless what is held is `steady`, a longer share of the time may meet more of it. */
static bool repeats(const struct admission *a, size_t index, const struct demand *shared,
                    const struct demand *wanted, bool steady)
{
    for (size_t i = less_or_zero(index, LOOK_BACK); i < index; i++) {
        if (!same_terms(&a->live[i], shared) || !demands_overlap(&a->live[i], wanted) ||
            joins_later(&a->live[i], wanted) != joins_later(&a->live[index], wanted))
            continue;
        struct demand other = shared_with(&a->live[i], wanted);
        if (other.lead_ms == shared->lead_ms && quoted_ms(&other, wanted) == quoted_ms(shared, wanted) &&
            (steady || other.duration_ms == shared->duration_ms))
            return true;
    }
    return false;
}

/* Lowers `left` to what a quote on the terms of `d` leaves of the amounts that `d` has. */
static void limit_by(const struct admission *a, const struct demand *d, struct amounts held,
                     const struct demand *wanted, struct amounts *left)
{
    struct quote quote = admit_quote(a, d, quoted_ms(d, wanted));
    struct amounts limit = amounts_less(quote_limit(&quote, held, wanted->amounts), held);
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            left->of[r] = LESSER(left->of[r], limit.of[r]);
}

/* A lease that starts within the wanted time counts only against the quotes for its own part of it. So a full
 * night does not shut out a small lease for the whole day, whose quote is that of its worst hours. */
struct room admit_room(const struct admission *a, const struct demand *wanted)
{
    struct room room = {.held = demands_peak(a->live, a->n_live, wanted), .proven = true};
    if (!compete(wanted, wanted))
        return room;

    struct demand moment = {.lead_ms = demand_begin_ms(wanted), .duration_ms = 1};
    struct amounts at_start = demands_peak(a->live, a->n_live, &moment);
    struct quote own = admit_quote(a, wanted, wanted->duration_ms);
    room.proven = own.proven;
    room.quote = quote_limit(&own, at_start, wanted->amounts);
    room.left = amounts_less(room.quote, at_start);
    bool steady = amounts_equal(room.held, at_start);
    for (size_t i = 0; i < a->n_live; i++) {
        if (!compete(&a->live[i], wanted) || !demands_overlap(&a->live[i], wanted))
            continue;
        struct demand shared = shared_with(&a->live[i], wanted);
        if (repeats(a, i, &shared, wanted, steady))
            continue;
        bool joins = joins_later(&a->live[i], wanted);
        struct amounts held = steady || (!joins && same_terms(&shared, wanted))
                                  ? at_start
                                  : demands_peak(a->live, a->n_live, &shared);
        limit_by(a, &shared, held, wanted, &room.left);
        if (!joins)
            continue;
        struct demand ours = *wanted;
        ours.lead_ms = shared.lead_ms;
        ours.duration_ms = shared.duration_ms;
        limit_by(a, &ours, held, wanted, &room.left);
    }
    return room;
}
