/* deadline.h: private to the scheduler's core. Tasks with deadlines, and the links that their input takes. */
#pragma once

#include "common/method/deadline/paths.h"
#include "snschedd/core/task.h"

/* bookings.c: the links that this scheduler owns. */
void bookings_restore(struct scheduler *s, const struct booking *b);
void bookings_stored(struct scheduler *s, uint64_t batch, const char *failure);
void bookings_free(struct scheduler *s);
void bookings_serve(struct scheduler *s, const struct relayed_query *from, const struct query *q);
/* As task_ask(), for an owner of links, which may be this scheduler. */
void bookings_ask(struct task *t, const struct identity *owner, struct query q, size_t index);

/* network.c: one task's view of all links. */
struct claim {
    struct identity owner;
    char far[NAME_SIZE];
    uint32_t edge;
    uint64_t free; /* 0 until its owner has said. */
    bool taken;    /* It is on the task's path. */
};

/* Zero is empty. */
struct network {
    VEC(struct name) sites;   /* The first has the input. */
    VEC(struct claim) claims; /* Those of one owner are together. */
    VEC(struct edge) edges;
    struct paths paths;
    struct map numbers; /* Of sites, and of edges by both their ends. */
    bool failed;        /* An owner has not done as it was asked. */
};

/* Asks every owner what is free, and finds the widest paths from the input. */
void network_survey(struct task *t, step_fn *then);
/* Sets the path and bandwidth to the proposal's site. Returns NULL, or why input cannot get there now. */
const char *network_route(struct task *t, struct proposal *p);
void network_take(struct network *n, const char *site);
/* Within a round, to the owners along the path that was taken. */
void network_tell(struct task *t, enum op op);
hear_fn network_hear;
void network_clear(struct network *n);

/* hunt.c: the search for a host. */
struct hunt {
    struct request request; /* With the time that is left, and the transfer to the site last asked. */
    const struct chooser *chooser;
    struct network network;
    step_fn *surveyed;
    VEC(struct proposal) proposals;
    struct proposal *chosen;
    struct arena arena;
    bool choosing;
    int64_t began_ms;
};

/* In place of the rest of search_sites(). For an explanation it only chooses, and tells the client. */
void hunt_start(struct task *t);
/* Commits the links of a held task. Then `network.failed` tells whether the host must not be committed. */
void hunt_commit_links(struct task *t, step_fn *then);
/* Adds the plan to an answer that grants the chosen host. */
void hunt_annotate(const struct task *t, struct answer *a);
void hunt_free(struct task *t);
