/* deadline.h: the search for a request with a deadline. It finds the widest paths for the input, has each
 * site propose a host, chooses one, and holds its links and then the host. */
#pragma once

#include "common/method/deadline/learned.h"
#include "common/method/deadline/paths.h"
#include "snschedd/core/task/task.h"

/* One scheduler's claim to own a link. */
struct claim {
    struct identity owner;
    char far[NAME_SIZE];
    uint32_t edge;
    uint64_t free; /* 0 until its owner has answered. */
    bool taken;    /* It is on the chosen path. */
};

/* One task's view of all links. Zero is empty. */
struct network {
    VEC(struct name) sites;   /* The first has the input. */
    VEC(struct claim) claims; /* Those of one owner are together. */
    VEC(struct edge) edges;
    struct paths paths;
    struct map numbers; /* The index of each site by its name, and of each edge by its ends. */
    bool failed;        /* An owner has not done as it was asked. */
};

struct deadline_search {
    struct request request; /* It has the time that is left, and the transfer to the site last asked. */
    const struct chooser *chooser;
    struct network network;
    step_fn *surveyed, *then;
    VEC(struct proposal) proposals;
    struct proposal *chosen;
    struct arena arena;
    bool choosing; /* It counts in the scheduler's `choosers`. */
    int64_t began_ms, aged_ms;
};

/* Fills `places` as search_sites() does. For an explanation it only chooses, and tells the client. `aged_ms`
 * of the deadline had passed when the task began. The caller must see to deadline_free(). */
void deadline_start(struct task *t, int64_t aged_ms, step_fn *then);
/* Within a round, sends `op` to the owners of the links on the chosen path. */
void deadline_tell_links(struct task *t, enum op op);
/* Commits the links that are held. If `network.failed` is then set, the host must not be committed. */
void deadline_commit_links(struct task *t, step_fn *then);
/* The chosen proposal if its host is the task's only place, or else NULL. */
const struct proposal *deadline_plan(const struct task *t);
void deadline_free(struct task *t);
