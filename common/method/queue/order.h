/* order.h: which waiting job is tried next. The scheduler and `ogive-sim queue` both ask it, try the job, and
 * tell it how that went. docs/methods/queue.md has the rules. No call walks the waiting jobs, so a long queue
 * costs no more than a short one. Zero is empty. */
#pragma once

#include "common/base/agenda.h"
#include "common/method/queue/shares.h"

/* Jobs are in one order to be first, and in another to go ahead of a first that does not fit. */
enum order_role { ORDER_FIRST, ORDER_BACKFILL, ORDER_ROLE_COUNT };

/* The caller owns it, and sets the first three fields before order_add(). */
struct order_job {
    int32_t priority;
    uint64_t number; /* A lower one was submitted earlier. */
    int64_t since_ms;
    struct order_class *class; /* NULL unless it waits. */
    struct appointment place;
};

/* One user's jobs that ask the same of hosts, so that a refusal of one holds for them all. The caller owns
 * it, and sets the first three fields before order_open(). */
struct order_class {
    int64_t length_ms;
    double cores;
    bool open_ended; /* Then the length is only a guess. */
    struct order_user *user;
    struct agenda jobs;
    int64_t refused_until_ms, aside_until_ms;
    bool wakes; /* It is among those that order_wake() lets try again. */
    struct appointment places[ORDER_ROLE_COUNT], timer;
};

struct queue_order {
    struct shares shares;
    struct map users;
    VEC(struct order_site *) sites;
    struct agenda timers;              /* Of the classes whose place changes with time. */
    struct order_class *blocked;       /* The one that was first, and found no room; or NULL. */
    uint64_t arrivals, blocked_after;  /* How many users had begun to wait: by now, and by then. */
    unsigned overtakers;               /* Since a job that was first last started. */
    VEC(struct order_class *) refused; /* Those that order_wake() lets try again. */
    bool has_shares;                   /* Some may differ from 1. */
    char last_ended[OWNER_SIZE];
    double last_core_ms;
    int64_t refreshed_ms;
};

struct order_choice {
    struct order_job *job; /* NULL if there is none to try. */
    struct order_class *class;
    enum order_role role;
    bool out_of_turn; /* It is first for having waited long. */
    bool overtakes;   /* It is so short that it may take the room that is kept for the first. */
};

void order_open(struct queue_order *o, struct order_class *c, const char *owner, int64_t now_ms);
/* The class must be empty. */
void order_close(struct queue_order *o, struct order_class *c);
void order_add(struct queue_order *o, struct order_class *c, struct order_job *job, int64_t now_ms);
/* Does nothing for a job that does not wait. */
void order_remove(struct queue_order *o, struct order_job *job, int64_t now_ms);

/* It gives the same choice until it is told something, or time passes. */
struct order_choice order_next(struct queue_order *o, int64_t now_ms);
/* When time alone may give another choice. */
int64_t order_due_ms(const struct queue_order *o);
void order_started(struct queue_order *o, const struct order_choice *choice, int64_t now_ms);
/* There is no room for the class. It is tried again at `until_ms`, or after order_wake(). */
void order_refused(struct queue_order *o, const struct order_choice *choice, int64_t until_ms,
                   int64_t now_ms);
/* The same for a class that no ending of others' jobs would help, so that it holds nothing up meanwhile. */
void order_set_aside(struct queue_order *o, struct order_class *c, int64_t until_ms, int64_t now_ms);
/* The class may be tried again at once. */
void order_retry(struct queue_order *o, struct order_class *c, int64_t now_ms);
/* Room may have come free. */
void order_wake(struct queue_order *o, int64_t now_ms);

/* The user holds so many cores more from now on, or fewer. */
void order_hold(struct queue_order *o, const char *owner, double cores, int64_t now_ms);
/* A task of the user's has ended after so much use. */
void order_ended(struct queue_order *o, const char *owner, double core_ms, int64_t now_ms);
/* Every waiting job, in the order in which they would start if users took turns. The caller frees the list.
 */
struct order_job **order_list(struct queue_order *o, int64_t now_ms, size_t *n);
/* Its classes must have been closed. */
void order_free(struct queue_order *o);
