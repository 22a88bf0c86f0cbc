#include "cnagent/core/timeline.h"

#include "common/method/quote/absence.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CHUNK_SLOTS = 64 };

void accumulator_add(struct accumulator *g, enum resource r, double value, int64_t weight_ms)
{
    g->least[r] = g->weight_ms[r] > 0 ? fmin(g->least[r], value) : value;
    g->sum[r] += value * (double)weight_ms;
    g->weight_ms[r] += (double)weight_ms;
}

double accumulator_value(const struct accumulator *g, enum resource r)
{
    if (g->weight_ms[r] <= 0)
        return NAN;
    /* Rounding must not take the mean of equal samples below them. */
    return resources[r].averaged ? fmax(g->sum[r] / g->weight_ms[r], g->least[r]) : g->least[r];
}

int64_t timeline_slot_ms(const struct timeline *t)
{
    return t->history.slot_s * SECOND_MS;
}

/* In all that follows, `gpu` is the address of the GPU whose history it is, or NULL for the host's. */
static struct phrase key_prefix(const char *gpu)
{
    return gpu ? phrase_of("gpu/%s/", gpu) : phrase_of("slots/");
}

static struct phrase chunk_key(const char *gpu, const struct history *h, int64_t chunk)
{
    return phrase_of("%s%u/%" PRId64, key_prefix(gpu).text, h->slot_s, chunk * CHUNK_SLOTS);
}

/* NULL unless the record is a chunk of that history. */
static const struct slots *chunk_in(const struct saved_record *item, const char *gpu)
{
    if (!gpu || !item->record.gpu_slots)
        return gpu ? NULL : item->record.slots;
    struct phrase prefix = key_prefix(gpu);
    return strncmp(item->key, prefix.text, strlen(prefix.text)) == 0 ? item->record.gpu_slots : NULL;
}

static void save_chunk(struct timeline *t, const char *gpu, const struct history *h, int64_t chunk)
{
    struct track tracks[RESOURCE_COUNT];
    struct slots view = history_view(h, chunk * CHUNK_SLOTS, (chunk + 1) * CHUNK_SLOTS, tracks);
    if (view.n_tracks)
        journal_put(t->journal, chunk_key(gpu, h, chunk).text,
                    gpu ? &(struct record){.gpu_slots = &view} : &(struct record){.slots = &view});
}

static size_t fill_and_save(struct timeline *t, const char *gpu, struct history *h, const struct slots *from)
{
    size_t filled = history_fill(h, from);
    for (int64_t chunk = history_horizon(h) / CHUNK_SLOTS; filled && chunk * CHUNK_SLOTS < h->end; chunk++)
        save_chunk(t, gpu, h, chunk);
    return filled;
}

static void count_observed(struct timeline *t)
{
    size_t most = 0;
    EACH_RESOURCE (r) {
        size_t present = series_present(history_series(&t->history, r));
        most = GREATER(most, present);
    }
    t->observed_ms = (int64_t)most * timeline_slot_ms(t);
}

void timeline_save_clock(struct timeline *t, int64_t now_at)
{
    struct clock_record clock = {t->boot_id, now_at - t->offset_ms, GREATER(now_at + t->skew_ms, 0), now_at};
    journal_put(t->journal, "clock", &(struct record){.clock = &clock});
}

static int64_t resume_timeline(struct timeline *t, const struct boot *boot, int64_t now_ms)
{
    VEC_EACH (item, &boot->saved->records) {
        const struct clock_record *last = item->record.clock;
        if (!last)
            continue;
        if (last->boot_id == boot->boot_id && now_ms >= last->boot_ms)
            return last->now_at + now_ms - last->boot_ms;
        /* Only the wall clock can tell how long the machine was off. */
        t->skipped_ms = GREATER(boot->wall_ms - last->wall_ms, 0);
        return last->now_at + t->skipped_ms;
    }
    return boot->wall_ms;
}

/* Slots of another length are joined up first, since a new slot may straddle two of their chunks. */
static void convert_slots(struct timeline *t, const struct saved *saved, const char *gpu, struct history *to,
                          uint32_t slot_s, int64_t now_at)
{
    SCOPED(history_free) struct history old = history_start(slot_s, now_at / SECOND_MS / slot_s);
    VEC_EACH (item, &saved->records) {
        const struct slots *slots = chunk_in(item, gpu);
        if (slots && slots->slot_s == slot_s) {
            history_fill(&old, slots);
            journal_erase(t->journal, item->key);
        }
    }
    struct track tracks[RESOURCE_COUNT];
    struct slots all = history_view(&old, 0, old.end, tracks);
    fill_and_save(t, gpu, to, &all);
}

struct history timeline_load(struct timeline *t, const struct saved *saved, const char *gpu, uint32_t slot_s,
                             int64_t now_at)
{
    struct history h = history_start(slot_s, now_at / SECOND_MS / slot_s);
    uint32_t other_slot_s = 0;
    VEC_EACH (item, &saved->records) {
        const struct slots *slots = chunk_in(item, gpu);
        if (slots && slots->slot_s != slot_s)
            other_slot_s = slots->slot_s;
        else if (slots && slots->first + CHUNK_SLOTS <= history_horizon(&h))
            journal_erase(t->journal, item->key);
        else if (slots)
            history_fill(&h, slots);
    }
    if (other_slot_s)
        convert_slots(t, saved, gpu, &h, other_slot_s, now_at);
    return h;
}

void timeline_forget_old_gpus(struct timeline *t, const struct saved *saved, int64_t now_at)
{
    VEC_EACH (item, &saved->records) {
        const struct slots *slots = item->record.gpu_slots;
        if (slots && (slots->first + CHUNK_SLOTS) * slots->slot_s <= (now_at - HISTORY_MS) / SECOND_MS)
            journal_erase(t->journal, item->key);
    }
}

/* For a time in which the machine is known to have been off or asleep. The first time, that is left as a gap,
 * so that one night's repairs do not cost the next days' quotes. */
static void note_away(struct timeline *t, int64_t from_at, int64_t to_at)
{
    struct history *h = &t->history;
    int64_t first = from_at / timeline_slot_ms(t), last = to_at / timeline_slot_ms(t);
    struct series before = series_slice(history_series(h, RESOURCE_CPU), 0, first);
    if (to_at - from_at < ABSENCE_SHORTEST_MS || to_at - from_at > ABSENCE_LONGEST_MS ||
        !absence_is_usual(before, (first + last) / 2))
        return;
    history_mark_away(h, first, last);
    for (int64_t chunk = first / CHUNK_SLOTS; chunk * CHUNK_SLOTS < last; chunk++)
        save_chunk(t, NULL, h, chunk);
}

bool timeline_is_out_of_reach(struct timeline *t, bool connected, int64_t now_at)
{
    bool for_long = t->cut_off_at && now_at - t->cut_off_at >= ABSENCE_SHORTEST_MS;
    if (connected && for_long) {
        t->last_cut_off_at = t->cut_off_at;
        t->last_back_at = now_at;
    }
    t->cut_off_at = connected ? 0 : t->cut_off_at ? t->cut_off_at : now_at;
    if (connected || !for_long)
        return false;
    int64_t since_last_ms = now_at - t->last_cut_off_at;
    struct series before =
        series_slice(history_series(&t->history, RESOURCE_CPU), 0, t->cut_off_at / timeline_slot_ms(t));
    return (t->last_back_at && since_last_ms < 2 * RECENT_MS &&
            since_last_ms % DAY_MS < t->last_back_at - t->last_cut_off_at) ||
           absence_is_usual(before, now_at / timeline_slot_ms(t));
}

void timeline_start(struct timeline *t, uint32_t slot_s, const struct boot *boot, int64_t now_ms,
                    struct journal *journal)
{
    *t = (struct timeline){.journal = journal, .boot_id = boot->boot_id};
    int64_t now_at = resume_timeline(t, boot, now_ms);
    t->offset_ms = now_at - now_ms;
    t->skew_ms = boot->wall_ms - now_at;
    t->history = timeline_load(t, boot->saved, NULL, slot_s, now_at);
    /* The time since the machine came up is only missing data, as is any for which the agent alone was
     * stopped. */
    note_away(t, now_at - t->skipped_ms, now_at - now_ms);
    count_observed(t);
    timeline_save_clock(t, now_at);
}

size_t timeline_fill(struct timeline *t, const struct slots *from)
{
    size_t filled = fill_and_save(t, NULL, &t->history, from);
    count_observed(t);
    return filled;
}

int64_t timeline_boundary_at(const struct timeline *t)
{
    return (t->history.end + 1) * timeline_slot_ms(t);
}

void timeline_push(struct timeline *t, const char *gpu, struct history *h, struct accumulator *open,
                   int64_t now_at)
{
    float free[RESOURCE_COUNT];
    EACH_RESOURCE (r) {
        bool seen = 2 * open->weight_ms[r] >= (double)timeline_slot_ms(t);
        free[r] = seen ? slot_from_amount(accumulator_value(open, r)) : NAN;
    }
    *open = (struct accumulator){0};
    int64_t oldest = history_horizon(h) / CHUNK_SLOTS, newest = h->end / CHUNK_SLOTS;
    history_push(h, free);
    save_chunk(t, gpu, h, newest);
    history_skip_to(h, now_at / timeline_slot_ms(t));
    for (; oldest <= newest && oldest < history_horizon(h) / CHUNK_SLOTS; oldest++)
        journal_erase(t->journal, chunk_key(gpu, h, oldest).text);
}

void timeline_close(struct timeline *t, int64_t now_at)
{
    int64_t due_at = timeline_boundary_at(t);
    timeline_push(t, NULL, &t->history, &t->open, now_at);
    note_away(t, due_at, now_at);
    count_observed(t);
    timeline_save_clock(t, now_at);
}

int64_t timeline_skew_slots(const struct timeline *t)
{
    return llround((double)t->skew_ms / (double)timeline_slot_ms(t));
}
