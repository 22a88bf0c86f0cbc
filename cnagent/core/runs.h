/* runs.h: private to the agent's core. A run is a job's process on this host, under one lease. */
#pragma once

#include "cnagent/core/state.h"

/* A TEND whose answer waits for news. */
struct tender {
    struct asker asker;
    enum stage known;
    uint64_t seen;
    int64_t until_at;
};

struct hosted_run {
    struct run_record record;
    struct packet *launch; /* The query with its command, until the record is stored. */
    uint64_t batch;
    enum cause stop;
    struct amounts used;
    VEC(struct tender) tenders;
    struct checkup *checkup; /* The last, of a replica that runs. */
    uint64_t cpu_spent;      /* Millicores times milliseconds, since this agent started. */
    int64_t cpu_span_ms;
    uint64_t spare_cpu; /* Its limit if it leased no CPU, or 0. */
};

/* runs.c: their lives. */
void runs_restore(struct agent *a, const struct run_record *record);
/* Once every record has been restored. */
void runs_adopt(struct agent *a);
void runs_free(struct agent *a);
struct hosted_run *runs_find(const struct agent *a, const struct ticket *t);
/* The query's lease is active. */
struct hosted_run *runs_add(struct agent *a, struct packet *launch);
void runs_stop(struct agent *a, struct hosted_run *r, enum cause cause);
void runs_stored(struct agent *a, uint64_t batch, const char *failure);
void runs_news(struct agent *a, const struct run_news *news);
/* Holds the lease's run, if it has one, to what the ledger now says. */
void runs_follow_lease(struct agent *a, const struct ticket *t);
/* An order about `r`, for the caller to complete. */
struct run_order runs_order(const struct hosted_run *r, enum order_kind kind);
void runs_give(struct agent *a, struct run_order order);
uint64_t runs_save(struct agent *a, const struct hosted_run *r);
void runs_forget(struct agent *a, struct hosted_run *r);

/* launch.c */
void launch_order(struct agent *a, const struct hosted_run *r, const struct entry *lease);

/* recover.c: runs whose records the store has lost. */
void recover_add_backup(struct agent *a, const struct hosted_run *r, const struct entry *lease,
                        struct run_order *order);
/* For NEWS_FOUND and NEWS_FOUND_RUNNING. */
void recover_run(struct agent *a, const struct run_news *news);

/* upkeep.c: what each sample brings about. */
/* Notes what each run uses, and returns the sum. */
struct amounts upkeep_uses(struct agent *a, const struct sample *s, int64_t weight_ms);
void upkeep_run(struct agent *a, const struct sample *s);
/* The memory below which jobs are evicted, beside the reserve. */
uint64_t upkeep_memory_floor(const struct agent *a);

/* spare_cpu.c */
/* `room` is what the host would have free without any job. */
void spare_cpu_share(struct agent *a, uint64_t room);

/* replicas.c */
void replicas_take_checkup(struct hosted_run *r, const struct checkup *checkup);
/* Changes with all that its scheduler should hear of at once. 0 for a run without a checkup. */
uint64_t replicas_version(const struct agent *a, const struct hosted_run *r);
/* For a run with a checkup, from which it borrows. */
struct pulse replicas_pulse(const struct agent *a, const struct hosted_run *r);
void replicas_serve_resize(struct agent *a, struct asker to, const struct query *q);

/* tend.c: queries about runs. */
/* Why this host would not run the query's job, or NULL. */
const char *tend_barred(const struct agent *a, const struct query *q, enum purpose purpose);
void tend_serve(struct agent *a, struct asker to, struct packet *packet);
void tend_serve_flow(struct agent *a, struct asker to, const struct query *q);
void tend_pass_flow(struct agent *a, const struct run_news *news);
/* Answers those who wait, if their time is up or the run has changed. Returns when the next one's is. */
int64_t tend_answer(struct agent *a, struct hosted_run *r);
