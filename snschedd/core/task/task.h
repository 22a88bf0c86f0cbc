/* task.h: a task sees one request through, in rounds: it asks some gateways, hears each, and takes its next
 * step when all have answered or timed out. */
#pragma once

#include "snschedd/core/state.h"

struct task;
typedef void step_fn(struct task *t);
/* `a` is a part of an answer, or NULL when none came. */
typedef void hear_fn(struct task *t, size_t index, const struct answer *a);
typedef void reply_fn(struct task *t, const struct answer *a);

/* A gateway that the task may ask. */
struct target {
    struct identity gateway;
    uint32_t hosts, hops;
    struct prospect prospect;
    bool home;
    uint64_t sequence; /* That of the notice by which it was ranked, or 0 beyond the table. */
};

struct task {
    struct scheduler *scheduler;
    size_t slot;   /* Its index in the scheduler's tasks. */
    void *context; /* Its creator's own data, which is freed with the task. */

    /* Who asked. */
    struct identity user;
    const struct query *q; /* NULL when nobody asked. */
    reply_fn *reply;       /* NULL once the whole answer has been given, or when nobody asked. */
    link_id client;        /* 0 unless a client waits for the answer. */
    struct packet *packet; /* It holds a client's query. */
    int64_t started_ms, deadline_ms;

    /* The present round. */
    size_t waiting;
    hear_fn *hear;
    step_fn *then;
    int64_t patience_ms; /* For a task that nobody asked for; 0 for the usual. */
    uint64_t pause;      /* The node's number for its last one. */
    VEC(struct target) targets;
    bool has_leads; /* What is in `discovery` is recent enough to route by. */

    /* What it is about, and what it has found so far. */
    struct ticket ticket;
    struct request request;
    VEC(struct place) places;
    struct reasons reasons;
    bool contended; /* Holds of other requests were in the way. */
    VEC(struct name) unreachable;
    struct answer trouble; /* The most informative failure that it has heard. */

    /* The state of the modules that work on it. Each is NULL until its module needs it. */
    struct discovery *discovery;
    struct host_search *search;
    struct deadline_search *deadline;
    struct id_lookup *lookup;
    struct pending_grant *grant;
    struct host_transfer *transfer;
    struct collector *collector;
    struct outlook_search *outlook;
    VEC(struct task_part) parts;
};

struct task *task_create(struct scheduler *s, const struct identity *user);
/* `q` must last as long as the task. `reply` gets each part of the answer. */
void task_set_query(struct task *t, const struct query *q, reply_fn *reply);
/* Returns zeroed memory for a module's state. task_destroy() calls `clear`, and then frees it. */
void *task_attach(struct task *t, size_t size, step_fn *clear);
void task_destroy(struct task *t);

/* The last part of an answer names the unreachable sites. The task may go on after it. */
void task_reply(struct task *t, struct answer a);
/* Replies and destroys the task. */
void task_finish(struct task *t, struct answer a);
int64_t task_time_left(const struct task *t);
/* The time to allow for a round that needs no search. */
int64_t task_patience(const struct task *t);

/* A round is task_round(), any number of the calls in ask.h, then task_wait(). `hear` may be NULL. */
void task_round(struct task *t, hear_fn *hear, step_fn *then);
void task_wait(struct task *t);
void task_pause(struct task *t, int64_t delay_ms, step_fn *then);
/* Cuts its pause short, if it is in one. */
void task_wake(struct task *t);
/* Runs `then` once the journal has stored that transaction, and never from within this call. */
void task_await_stored(struct task *t, uint64_t transaction, step_fn *then);
/* Call it after each transaction. */
void tasks_stored(struct scheduler *s);
/* The callback of a query that is counted in `waiting`. Its context is the task. */
call_fn task_take_answer;
void task_note_unreachable(struct task *t, const char *site);
void task_note_trouble(struct task *t, const struct answer *a);

/* Whether the task's user may see the owner's commands, which may hold secrets. */
bool task_may_see(const struct task *t, const char *owner);
/* The answer to a change while the store is failing. */
struct answer answer_unstorable(const struct scheduler *s);
