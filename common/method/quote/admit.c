#include "common/method/quote/admit.h"

enum { LOOK_BACK = 16 };

struct quote admit_quote(const struct admission *a, const struct demand *d, int64_t duration_ms)
{
    struct quote_terms terms = {.duration_ms = duration_ms, .confidence = a->confidence};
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

/* Whether one of the leases just before it sets the same limit. Looking further would cost what it saves. */
static bool repeats(const struct admission *a, size_t index, int64_t wanted_ms)
{
    const struct demand *d = &a->live[index];
    for (size_t i = less_or_zero(index, LOOK_BACK); i < index; i++)
        if (same_terms(&a->live[i], d) &&
            overlap_ms(a->live[i].duration_ms, wanted_ms) == overlap_ms(d->duration_ms, wanted_ms))
            return true;
    return false;
}

struct room admit_room(const struct admission *a, const struct demand *wanted)
{
    struct room room = {.proven = true};
    for (size_t i = 0; i < a->n_live; i++)
        room.held = amounts_add(room.held, a->live[i].amounts);
    if (!compete(wanted, wanted))
        return room;

    struct quote own = admit_quote(a, wanted, wanted->duration_ms);
    room.proven = own.proven;
    room.quote = quote_limit(&own, room.held, wanted->amounts);
    struct amounts limit = room.quote;
    for (size_t i = 0; i < a->n_live; i++) {
        const struct demand *earlier = &a->live[i];
        if (!compete(earlier, wanted) || repeats(a, i, wanted->duration_ms))
            continue;
        struct quote quote = admit_quote(a, earlier, overlap_ms(earlier->duration_ms, wanted->duration_ms));
        struct amounts theirs = quote_limit(&quote, room.held, wanted->amounts);
        EACH_RESOURCE (r)
            if (earlier->amounts.of[r])
                limit.of[r] = LESSER(limit.of[r], theirs.of[r]);
    }
    room.left = amounts_less(limit, room.held);
    return room;
}
