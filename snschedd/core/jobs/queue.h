/* queue.h: the tasks of jobs that wait for a lease, in the order of common/method/queue. Nothing here is
 * stored, as it follows from the jobs and their runs. */
#pragma once

#include "snschedd/core/jobs/outlook.h"

/* How long the queue waits for a search or a reservation before it lets later jobs go. */
#define QUEUE_PATIENCE_MS 250

/* No class goes untried for longer, unless there are very many that nothing could help. */
static inline int64_t queue_retry_ms(const struct scheduler *s)
{
    return 5 * SECOND_MS * GREATER(s->settings.pace, 1);
}

/* What a class asks of hosts. */
struct queue_need {
    uint64_t selection; /* A digest of all but the demand and the count. */
    struct demand demand;
    uint32_t count;
};

/* Waiting jobs of one user that ask the same of hosts, so that a refusal of one holds for them all. */
struct queue_class {
    struct order_class order; /* It comes first, so that a choice leads back here. */
    struct store_key key;
    char owner[OWNER_SIZE];
    struct queue_need need;
    bool plain;              /* Its jobs are no replicas, and have no deadline. */
    size_t members;          /* The jobs that point at it. */
    struct agenda deadlines; /* Of those whose wait is running out. */

    unsigned window, placing; /* How many searches it may have in progress, and how many it has. */
    int64_t asked_ms;         /* When the last began. */
    unsigned refusals;
    char why[NOTE_SIZE];           /* The reasons of the last refusal. */
    bool personal;                 /* They may not hold for other users. */
    int64_t unreservable_until_ms; /* Too few hosts would have room for it even if all their leases ended. */
};

/* Until when it is not tried, unless room comes free. */
static inline int64_t queue_pause_end_ms(const struct queue_class *qc)
{
    return GREATER(qc->order.refused_until_ms, qc->order.aside_until_ms);
}

/* A refusal that also holds for whoever needs as much or more. */
struct known_refusal {
    struct queue_need need;
    char owner[OWNER_SIZE]; /* "" if it holds for every user. */
    char why[NOTE_SIZE];
    int64_t until_ms;
};

struct queue {
    struct queue_order order;
    struct map by_key;
    uint64_t changes; /* Grows whenever a job enters or leaves the order. */
    uint64_t wakes;   /* A refusal is out of date once this has grown. */
    int64_t due_ms, wake_ms;
    VEC(struct known_refusal) known;

    /* placer */
    unsigned placing;         /* Searches in progress. */
    unsigned leading, window; /* Those for jobs that were first, and how many of them there may be. */
    int64_t led_ms;           /* When the last of those began. */
    struct bucket refusals;

    struct reservation *reservation; /* reservation */
    struct outlooks outlooks;        /* outlook */
    struct workload *workload;       /* workload; NULL until it is needed */
    struct promises *promises;       /* promises */

    /* standings */
    char shares_site[NAME_SIZE]; /* The site whose shares the order follows, or "". */
    int64_t saved_ms;

    /* status */
    struct queue_listing {
        uint64_t number, changes;
        int64_t made_ms;
        uint32_t jobs;
        char first[NAME_SIZE], first_owner[OWNER_SIZE];
    } listing;
};

struct queue *queue_create(void);
void queue_destroy(struct queue *q);
void queue_add(struct scheduler *s, struct job_entry *j, uint32_t index);
/* Adds a task that has run before, after a pause. */
void queue_add_later(struct scheduler *s, struct job_entry *j, uint32_t index);
void queue_remove(struct scheduler *s, struct job_entry *j);
/* Call it after any change to the job's waiting tasks, its searches or its dependencies. It may free the
 * class. */
void queue_update(struct scheduler *s, struct job_entry *j);
/* Call it after any change to the job. `r` is the run that changed, or NULL. */
void queue_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r);
/* Call it when room may have come free. */
void queue_wake(struct scheduler *s);

/* Equal for the jobs of one class. */
struct store_key queue_class_key(const struct job *job);
struct job_entry *queue_job_of(const struct order_job *waiting);
/* From now until the start that the job asked for, or 0. Until then it is not in the order. */
int64_t queue_lead_ms(const struct scheduler *s, const struct job_entry *j);
bool queue_awaits_dependency(const struct job_entry *j);
/* Whether as many of its tasks run, or are being placed, as may. */
bool queue_is_at_limit(const struct job_entry *j);
/* Whether hosts that have no room for `less` have none for `more`. */
bool queue_need_within(const struct queue_need *less, const struct queue_need *more);
