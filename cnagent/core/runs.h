/* runs.h: the host's runs, and the orders that keep them in line with their leases. A run is a job's process
 * on this host, under one lease. lifecycle.h starts and ends them. */
#pragma once

#include "cnagent/core/ledger.h"

/* Stopping a smaller job frees next to nothing. */
#define SMALL_JOB_BYTES (16 * MIB)

/* An OP_TEND whose answer waits until the run changes. */
struct pending_poll {
    struct reply_to to;
    enum stage known; /* The stage that its sender last saw. */
    uint64_t seen;    /* The version of the replica that its sender last saw. */
    int64_t until_at;
};

/* What would not be lost with a run. */
struct saved_work {
    struct hash checkpoint;
    uint64_t cpu_ms; /* All that it had used when that checkpoint was first seen. */
    bool is_replica; /* It has served its requests, and so loses nothing. */
};

enum { RUN_TREES_MAX = 3 };

/* What a run waits for before it is launched. */
struct run_inputs {
    struct blob_ref missing[RUN_TREES_MAX];
    size_t n_missing;
    bool checked;     /* Until then, the cache may have them all. */
    int64_t since_ms; /* 0 if it has none. */
};

struct hosted_run {
    struct run_record record;
    struct packet *launch; /* The query with its command, until the record is stored. */
    uint64_t transaction;
    struct run_inputs inputs;
    struct hash stored_checkpoint; /* That which its scheduler has. */
    int64_t save_at;
    enum cause stop;
    struct amounts used;
    VEC(struct pending_poll) polls;
    struct check_result *check_result; /* The last one, if it is a replica that runs. */
    uint64_t cpu_spent;                /* Millicores times milliseconds, since this agent started. */
    int64_t cpu_span_ms;
    uint64_t spare_cpu; /* Its limit if it leased no CPU, or 0. */

    bool runnable;         /* At the last sample, one of its processes had work for a CPU. */
    int64_t starved_ms;    /* Frozen or without CPU, less what it has made up for since. */
    int64_t in_the_way_ms; /* For how long freezing has not kept it from the owner's CPU or GPU. */
    bool needs_timetable;  /* Its supervisor may not know whether it is frozen. */
    bool has_news;         /* Its scheduler has yet to be told that. */
    const char *moved_for;
    bool displaced; /* A lease that starts later keeps its own from being extended. */
    struct saved_work saved;
};

typedef VEC(struct hosted_run *) run_list;

struct runs {
    struct local_host *host;
    const struct ledger *ledger;
    struct cache *cache;
    struct map by_name, by_lease;
    run_list live, ended; /* Oldest first. */
    uint64_t kept_bytes;  /* What the output of those that have ended takes on disk. */
};

struct hosted_run *runs_add(struct runs *runs, const struct run_record *record);
/* Adds it unless its name or its lease has a run already. */
void runs_restore(struct runs *runs, const struct run_record *record);
/* Takes over the runs that were live. Call it once every record has been restored. */
void runs_adopt(struct runs *runs);
void runs_free(struct runs *runs);
struct hosted_run *runs_find(const struct runs *runs, const struct ticket *t);
/* Returns the transaction. */
uint64_t runs_save(struct runs *runs, const struct hosted_run *r);
void runs_record_end(struct runs *runs, struct hosted_run *r, struct ending ending, uint64_t kept_bytes);
/* The longest term that it can get now. `max_lease` bounds the whole of a job, but only each term of a
 * replica. */
int64_t runs_longest_ms(const struct runs *runs, const struct hosted_run *r);
/* Takes what a run has left, before its end is recorded. */
void runs_take_files(struct hosted_run *r, const struct run_news *news);
/* Whether its record has all its output. */
bool runs_has_short_output(const struct hosted_run *r);
void runs_remove_outbox(struct runs *runs, const char *name);
/* Notes what each run uses, and returns the sum. */
struct amounts runs_sample(struct runs *runs, const struct sample *s, int64_t weight_ms);
/* Removes the output, and later the records, of runs that ended too long ago. */
void runs_clean_up(struct runs *runs);

/* An order about `r`, for the caller to complete and give. */
struct run_order runs_order(const struct hosted_run *r, enum order_kind kind);
void runs_give(struct runs *runs, struct run_order order);
void runs_stop(struct runs *runs, struct hosted_run *r, enum cause cause);
/* Stops it so that it goes on elsewhere. `why` lasts for ever, and becomes the note of its ending. */
void runs_move(struct runs *runs, struct hosted_run *r, const char *why);
/* How long a move may take, until the run has left the host. */
int64_t runs_move_ms(const struct runs *runs, const struct hosted_run *r);
/* YIELD_NONE thaws it. schedule_flush() tells its supervisor. */
void runs_freeze(struct runs *runs, struct hosted_run *r, enum yield why);
/* All the time for which it has been frozen. */
int64_t runs_frozen_ms(const struct runs *runs, const struct hosted_run *r);
/* Holds the lease's run, if it has one, to what the ledger now says. */
void runs_follow_lease(struct runs *runs, const struct ticket *t);
