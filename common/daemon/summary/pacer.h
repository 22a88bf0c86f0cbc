/* pacer.h: decides when a summary has changed enough to be announced, and what of it. Groups that have not
 * moved past a threshold are repeated as they were, so that a delta need not carry them. */
#pragma once

#include "common/base/bucket.h"
#include "common/model/announcement.h"

struct cadence {
    int64_t least_ms;    /* Between comparisons. What is urgent does not wait for it. */
    int64_t refresh_ms;  /* The longest gap between announcements. One lives for three of these. */
    double drift;        /* The K-S distance that a group may move. */
    double ceiling_fall; /* The share by which its ceilings may be too high. */
    double membership;   /* The share of all hosts that may come, go or change groups. */
    uint32_t max_bytes;  /* Before it is signed. */
};

extern const struct cadence cadence_default;

/* Zero has announced nothing. */
struct pacer {
    struct announcement last, before;
    struct arena arena, arena_before;
    const char *urgent; /* Why the next one cannot wait, or NULL. */
    const char *cause;  /* Of the first change of membership since the last comparison, or NULL. */
    bool stale;         /* Something changed that may be worth telling. */
    int64_t sent_ms, compared_ms;
    struct bucket bucket;
};

/* `cause` may be NULL. */
void pacer_note(struct pacer *h, const char *cause);
void pacer_send_soon(struct pacer *h, const char *why);
int64_t pacer_due_at(const struct pacer *h, const struct cadence *c);
/* Once it is due, give it the summary as it is now, with PACER_WHY as its `why`. If this returns true,
 * `last` is to be announced, in place of `before`. */
bool pacer_consider(struct pacer *h, const struct cadence *c, const struct announcement *now, int64_t now_ms);
void pacer_free(struct pacer *h);

/* As long as any true one. */
#define PACER_WHY "the-longest-reason"
