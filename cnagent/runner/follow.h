/* follow.h: keeps a connection to each supervisor and each replica's checker, and works out from the disk
 * what became of a run that has none. What it learns goes in a list of news. */
#pragma once

#include <uv.h>

#include "cnagent/runner/rundir.h"
#include "common/base/map.h"

enum interest {
    INTEREST_NONE, /* It was found on disk, and the core has not asked for it. */
    INTEREST_LAUNCHED,
    INTEREST_ADOPTED,
};

struct follower {
    const struct runner_settings *settings;
    struct rundir dir;
    struct map runs;           /* Of struct followed. Runs that have ended are only on disk. */
    VEC(struct run_news) news; /* It owns their check results. */
    VEC(struct run_use)
    ended;          /* The CPU, in microseconds, that runs used between the last sample and their end. */
    uv_idle_t soon; /* It is started with `on_change` when there is news, or a status has changed. */
    uv_idle_cb on_change;
};

struct followed {
    struct follower *all;
    char name[NAME_SIZE];
    enum interest interest;
    struct run_status status;
    uint64_t statuses;       /* How many the supervisor has sent. */
    struct channel *channel; /* NULL between connections. */
    struct channel *checker; /* NULL unless it is a replica that runs. */
    VEC(struct buf) outbox;  /* Requests that the socket has had no room for. */
    bool told_started, watching, swept;
    bool cpu_known; /* Whether `cpu_us`, which has been reported, is a base for a rate. */
    uint64_t cpu_us;
    struct hash told_checkpoint;
};

void follow_launched(struct follower *all, const char *name, uint64_t port, int connection);
void follow_existing(struct follower *all, const char *name, enum interest interest);
void follow_post(struct follower *all, enum news_kind kind, const char *name,
                 const struct run_status *status);
void follow_send(struct followed *f, struct run_request request, struct bytes input);
/* Starts a checker if it is a running replica that has none. */
void follow_check(struct followed *f);
/* Its use since the last call, given all the CPU that it has used. */
struct run_use follow_use(struct followed *f, uint64_t cpu_us, uint64_t memory);
void follow_drop(struct followed *f);
