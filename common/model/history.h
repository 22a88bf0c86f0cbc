/* history.h: a host's last five weeks of slots. */
#pragma once

#include "common/model/resource.h"
#include "common/model/series.h"

enum { SLOT_S_MAX = 86400 };

/* A stretch of slots as it is sent and stored. */
struct track {
    enum resource resource;
    const float *free;
    size_t n_free;
};

struct slots {
    uint32_t slot_s;
    int64_t first;
    const struct track *tracks;
    size_t n_tracks;
};

struct history {
    uint32_t slot_s;
    int64_t end; /* The slot that is still open. */
    size_t n, capacity;
    float *free[RESOURCE_COUNT]; /* NULL until the resource has had a value. */
};

struct history history_start(uint32_t slot_s, int64_t end);
/* From the parts of an export, in order. There is at least one. */
struct history history_join(const struct slots *parts, size_t n);
void history_free(struct history *h);
struct series history_series(const struct history *h, enum resource r);
/* The oldest slot that is kept. */
int64_t history_horizon(const struct history *h);

/* Closes the open slot with these values, NAN for a gap. */
void history_push(struct history *h, const float free[RESOURCE_COUNT]);
/* Closes slots as gaps until `end` is the open one. */
void history_skip_to(struct history *h, int64_t end);
/* Fills gaps from slots of any length, and never changes what was measured. A slot is filled only when
 * all of it is known. Returns how many slots gained a value. */
size_t history_fill(struct history *h, const struct slots *from);
/* Has nothing free in the gaps among the slots [first, last). */
void history_mark_away(struct history *h, int64_t first, int64_t last);
/* A view of [first, last), cut to what is kept. It borrows `tracks` and the history. */
struct slots history_view(const struct history *h, int64_t first, int64_t last,
                          struct track tracks[RESOURCE_COUNT]);

/* What `s` had free during the seconds [from_s, to_s): the mean of a rate, the least of a stock. NAN
 * unless all of that time is known. */
float series_over(struct series s, enum resource r, int64_t from_s, int64_t to_s);
