#include "common/model/history.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"

static size_t kept_slots(const struct history *h)
{
    return (size_t)(HISTORY_MS / SECOND_MS / h->slot_s);
}

struct history history_start(uint32_t slot_s, int64_t end)
{
    return (struct history){.slot_s = slot_s, .end = end};
}

void history_free(struct history *h)
{
    EACH_RESOURCE (r)
        free(h->free[r]);
    *h = (struct history){0};
}

int64_t history_horizon(const struct history *h)
{
    return GREATER(h->end - (int64_t)kept_slots(h), 0);
}

struct series history_series(const struct history *h, enum resource r)
{
    struct series all = {h->free[r], h->free[r] ? h->n : 0, h->end, h->slot_s};
    struct series kept = series_slice(all, history_horizon(h), h->end);
    for (; kept.n && isnan(kept.free[0]); kept.n--)
        kept.free++;
    return kept;
}

static void make_gaps(float *values, size_t n)
{
    for (size_t i = 0; i < n; i++)
        values[i] = NAN;
}

/* The arrays hold the slots [end - n, end), and then gaps. This moves them to hold [first, end), with some
 * room to grow so that it is seldom needed. */
static void reshape(struct history *h, int64_t first, int64_t end)
{
    size_t n = (size_t)(end - first), capacity = n + n / 16 + 64;
    EACH_RESOURCE (r) {
        if (!h->free[r])
            continue;
        struct series staying =
            series_slice((struct series){h->free[r], h->n, h->end, h->slot_s}, first, end);
        float *values = alloc_array(capacity, sizeof *values);
        make_gaps(values, capacity);
        if (staying.n)
            memcpy(values + (staying.end - (int64_t)staying.n - first), staying.free,
                   staying.n * sizeof *values);
        free(h->free[r]);
        h->free[r] = values;
    }
    h->n = n;
    h->capacity = capacity;
    h->end = end;
}

static float *slot_of(struct history *h, enum resource r, int64_t slot)
{
    if (slot < h->end - (int64_t)h->n)
        reshape(h, slot, h->end);
    if (!h->free[r]) {
        h->free[r] = alloc_array(h->capacity, sizeof(float));
        make_gaps(h->free[r], h->capacity);
    }
    return &h->free[r][h->n - (size_t)(h->end - slot)];
}

void history_skip_to(struct history *h, int64_t end)
{
    if (end <= h->end)
        return;
    size_t n = h->n ? h->n + (size_t)(end - h->end) : 0;
    if (n > h->capacity) {
        reshape(h, end - (int64_t)LESSER(n, kept_slots(h)), end);
        return;
    }
    h->n = n;
    h->end = end;
}

void history_push(struct history *h, const float free[RESOURCE_COUNT])
{
    history_skip_to(h, h->end + 1);
    EACH_RESOURCE (r)
        if (!isnan(free[r]))
            *slot_of(h, r, h->end - 1) = free[r];
}

float series_over(struct series s, enum resource r, int64_t from_s, int64_t to_s)
{
    double sum = 0, least = INFINITY;
    for (int64_t slot = from_s / s.slot_s; slot * s.slot_s < to_s; slot++) {
        double value = series_at(s, slot);
        if (isnan(value))
            return NAN;
        sum += value * (double)(LESSER(to_s, (slot + 1) * s.slot_s) - GREATER(from_s, slot * s.slot_s));
        least = fmin(least, value);
    }
    return slot_from_amount(resources[r].averaged ? sum / (double)(to_s - from_s) : least);
}

static bool fill_slot(struct history *h, int64_t slot, const struct slots *from, const struct track *track)
{
    if (track->resource == RESOURCE_COUNT)
        return false;
    struct series source = {track->free, track->n_free, from->first + (int64_t)track->n_free, from->slot_s};
    float value = series_over(source, track->resource, slot * h->slot_s, (slot + 1) * h->slot_s);
    if (isnan(value) || !isnan(*slot_of(h, track->resource, slot)))
        return false;
    *slot_of(h, track->resource, slot) = value;
    return true;
}

size_t history_fill(struct history *h, const struct slots *from)
{
    size_t longest = 0, filled = 0;
    for (size_t i = 0; i < from->n_tracks; i++)
        longest = GREATER(longest, from->tracks[i].n_free);
    int64_t first = GREATER(from->first * from->slot_s / h->slot_s, history_horizon(h));
    int64_t last = LESSER((from->first + (int64_t)longest) * from->slot_s / h->slot_s, h->end);
    for (int64_t slot = first; slot < last; slot++) {
        bool gained = false;
        for (size_t i = 0; i < from->n_tracks; i++)
            gained |= fill_slot(h, slot, from, &from->tracks[i]);
        filled += gained;
    }
    return filled;
}

struct slots history_view(const struct history *h, int64_t first, int64_t last,
                          struct track tracks[RESOURCE_COUNT])
{
    int64_t oldest = GREATER(history_horizon(h), h->end - (int64_t)h->n);
    struct slots view = {.slot_s = h->slot_s, .first = GREATER(first, oldest), .tracks = tracks};
    EACH_RESOURCE (r) {
        if (!h->free[r])
            continue;
        struct series part =
            series_slice((struct series){h->free[r], h->n, h->end, h->slot_s}, view.first, last);
        if (series_present(part))
            tracks[view.n_tracks++] = (struct track){r, part.free, part.n};
    }
    return view;
}

static int64_t end_of(const struct slots *part)
{
    size_t longest = 0;
    for (size_t i = 0; i < part->n_tracks; i++)
        longest = GREATER(longest, part->tracks[i].n_free);
    return part->first + (int64_t)longest;
}

struct history history_join(const struct slots *parts, size_t n)
{
    struct history h = history_start(parts[n - 1].slot_s, end_of(&parts[n - 1]));
    for (size_t i = 0; i < n; i++)
        history_fill(&h, &parts[i]);
    return h;
}

void history_mark_away(struct history *h, int64_t first, int64_t last)
{
    EACH_RESOURCE (r)
        for (int64_t slot = GREATER(first, history_horizon(h)); h->free[r] && slot < LESSER(last, h->end);
             slot++)
            if (isnan(*slot_of(h, r, slot)))
                *slot_of(h, r, slot) = 0;
}
