/* memo.h: the outlooks last worked out for one resource of one host. Zero is empty. */
#pragma once

#include "common/method/quote/method.h"

enum { MEMO_ENTRIES = 96, MEMO_MARGINS = 3 };

/* Zero is none. */
struct memo_margin {
    uint64_t site_edition;
    int64_t duration_ms;
    double risk, margin;
};

struct memo_entry {
    int64_t width, lead;
    double availability;
    struct memo_margin margins[MEMO_MARGINS]; /* The latest first. */
    struct outlook outlook;
};

struct memo {
    /* Slots are never rewritten, so where the past starts and ends says what it holds. */
    int64_t end;
    size_t n_slots, present;
    float *with_absences; /* The past as absence_fill() gives it, or NULL. */
    uint32_t slot_s;
    double size, regularity;
    size_t made, capacity; /* Past MEMO_ENTRIES, a new entry replaces the oldest. */
    struct memo_entry *entries;
};

/* Forgets everything, unless this is the past that it already knows. Call it before memo_entry().
 * Returns the past with nothing free while the host is habitually away. */
struct series memo_follow(struct memo *m, struct series past, double size);
/* Valid until the next call. */
struct memo_entry *memo_entry(struct memo *m, const struct quote_method *method, const struct question *q);
void memo_free(struct memo *m);
