#include "snschedd/core/admin/activity.h"

#include <inttypes.h>

#include "common/base/bucket.h"
#include "common/base/fair.h"
#include "common/daemon/node/act.h"

/* Trimming looks at every act, so it waits until the excess is this large. */
enum { EXCESS_MAX = ACTS_KEPT / 20, LISTED_BY_DEFAULT = 50, VIEWERS_BURST = 100 };

struct activity {
    VEC(struct act *) acts; /* By number, which starts at 1. */
    VEC(uint64_t) unsaved;  /* The pages to store. A page may be listed twice. */
    int64_t save_at_ms;
    struct bucket viewers;
};

struct activity *activity_create(void)
{
    return alloc_array(1, sizeof(struct activity));
}

static uint64_t page_of(const struct act *act)
{
    return (act->number - 1) / ACTS_PER_PAGE;
}

static struct phrase key_of(uint64_t page)
{
    return phrase_of("acts/%" PRIu64, page);
}

static void note_unsaved(struct activity *a, const struct act *act)
{
    if (!a->unsaved.n || a->unsaved.items[a->unsaved.n - 1] != page_of(act))
        VEC_PUSH(&a->unsaved, page_of(act));
}

/* How many acts have a lower number. */
static size_t count_below(const struct activity *a, uint64_t number)
{
    size_t low = 0, high = a->acts.n;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (a->acts.items[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void save_page(struct scheduler *s, uint64_t page)
{
    const struct activity *a = s->activity;
    SCOPED_FREE struct act *rows = alloc_array(ACTS_PER_PAGE, sizeof *rows);
    size_t n = 0;
    for (size_t i = count_below(a, page * ACTS_PER_PAGE + 1);
         i < a->acts.n && page_of(a->acts.items[i]) == page && n < ACTS_PER_PAGE; i++)
        rows[n++] = *a->acts.items[i];
    if (n)
        journal_put(&s->node->journal, key_of(page).text,
                    &(struct record){.acts = &(struct act_page){rows, n}});
    else
        journal_erase(&s->node->journal, key_of(page).text);
}

static void save(struct scheduler *s)
{
    struct activity *a = s->activity;
    VEC_EACH (page, &a->unsaved)
        save_page(s, *page);
    a->unsaved.n = 0;
    a->save_at_ms = s->node->now_ms + SECOND_MS;
}

static int by_number(const void *left, const void *right)
{
    return COMPARE((*(struct act *const *)left)->number, (*(struct act *const *)right)->number);
}

void activity_restore(struct scheduler *s, const struct saved *saved)
{
    struct activity *a = s->activity;
    VEC_EACH (item, &saved->records) {
        const struct act_page *page = item->record.acts;
        for (size_t i = 0; page && i < page->n_acts; i++) {
            const struct act *act = &page->acts[i];
            if (!act->number)
                continue;
            VEC_PUSH(&a->acts, alloc_copy(act, sizeof *act));
            /* The first release reused 200 keys in turn. */
            if (!text_equal(item->key, key_of(page_of(act)).text)) {
                journal_erase(&s->node->journal, item->key);
                note_unsaved(a, act);
            }
        }
    }
    VEC_SORT(&a->acts, by_number);
    save(s);
}

/* An act is dropped only in favour of others with the same user, action and outcome. So no flood hides what
 * another user did, or what else the same user did. */
static uint64_t kind_of(const struct act *act)
{
    return hash_text(hash_text(hash_text(hash_text(0, act->user.site), act->user.name), act->action),
                     act->outcome);
}

static bool are_alike(const struct act *a, const struct act *b)
{
    return identity_equal(&a->user, &b->user) && text_equal(a->action, b->action) &&
           text_equal(a->outcome, b->outcome);
}

static void trim(struct activity *a)
{
    /* For each act, how many of its kind are as new or newer. */
    SCOPED_FREE uint64_t *rank = alloc_array(a->acts.n, sizeof *rank);
    SCOPED(idmap_free) struct idmap oldest = {0};
    uint64_t kind = 0;
    for (size_t i = a->acts.n; i-- > 0;) {
        /* In a flood most are like the one after them, and comparing is quicker than hashing. */
        if (i + 1 == a->acts.n || !are_alike(a->acts.items[i], a->acts.items[i + 1]))
            kind = kind_of(a->acts.items[i]);
        const uint64_t *newer = idmap_get(&oldest, kind);
        rank[i] = newer ? *newer + 1 : 1;
        idmap_put(&oldest, kind, &rank[i]);
    }
    SCOPED(vec_free) VEC(uint64_t) sizes = {0};
    for (size_t i = 0; i < a->acts.n; i++)
        if (rank[i] == 1)
            VEC_PUSH(&sizes, *(const uint64_t *)idmap_get(&oldest, kind_of(a->acts.items[i])));
    uint64_t limit = fair_limit(sizes.items, sizes.n, ACTS_KEPT);
    size_t kept = 0, excess = a->acts.n - ACTS_KEPT;
    for (size_t i = 0; i < a->acts.n; i++) {
        struct act *act = a->acts.items[i];
        if (rank[i] <= limit || i - kept == excess) {
            a->acts.items[kept++] = act;
        } else {
            note_unsaved(a, act);
            free(act);
        }
    }
    a->acts.n = kept;
}

void activity_add(struct scheduler *s, struct act act)
{
    struct activity *a = s->activity;
    act.number = a->acts.n ? a->acts.items[a->acts.n - 1]->number + 1 : 1;
    act.wall_ms = scheduler_wall_ms(s);
    node_act(s->node, &act);
    VEC_PUSH(&a->acts, alloc_copy(&act, sizeof act));
    note_unsaved(a, &act);
    if (a->acts.n >= ACTS_KEPT + EXCESS_MAX)
        trim(a);
}

void activity_add_asked(struct scheduler *s, struct act act)
{
    /* Those who may change nothing must not be able to fill the disk of the log. */
    if (act.user.role != ROLE_VIEWER ||
        bucket_take(&s->activity->viewers, s->node->now_ms, MINUTE_MS, VIEWERS_BURST))
        activity_add(s, act);
}

void activity_note(struct task *t, const struct answer *answer)
{
    struct act act;
    if (act_of(t->q, &t->user, answer, &act))
        activity_add_asked(t->scheduler, act);
}

int64_t activity_run(struct scheduler *s)
{
    struct activity *a = s->activity;
    if (a->unsaved.n && s->node->now_ms >= a->save_at_ms)
        save(s);
    return a->unsaved.n ? a->save_at_ms : NEVER;
}

static bool is_by(const struct act *act, const char *who)
{
    return !who[0] || text_equal(who, act->user.name) || text_equal(who, identity_owner(&act->user).text);
}

void activity_list(struct task *t)
{
    const struct activity *a = t->scheduler->activity;
    const struct query *q = t->q;
    SCOPED_FREE struct act *rows = alloc_array(ROWS_PER_PART, sizeof *rows);
    struct answer part = {.more = true, .activity.acts = rows};
    uint32_t left = q->activity.most ? q->activity.most : LISTED_BY_DEFAULT;
    for (size_t i = q->activity.below ? count_below(a, q->activity.below) : a->acts.n; left && i-- > 0;) {
        const struct act *act = a->acts.items[i];
        if (!is_by(act, q->activity.user))
            continue;
        rows[part.activity.n_acts++] = *act;
        left--;
        if (part.activity.n_acts == ROWS_PER_PART) {
            task_reply(t, part);
            part.activity.n_acts = 0;
        }
    }
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .activity.acts = rows,
                                   .activity.n_acts = part.activity.n_acts});
}

void activity_destroy(struct activity *a)
{
    VEC_EACH (act, &a->acts)
        free(*act);
    VEC_FREE(&a->acts);
    VEC_FREE(&a->unsaved);
    free(a);
}
