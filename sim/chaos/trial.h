/* trial.h: private to sim/chaos. A trial is one seed's run: a storm of requests and faults, a calm in which
 * all is healed, and the last checks. To cover a feature, write a workload and list it in trial.c. */
#pragma once

#include "cnagent/core/state.h"
#include "sim/chaos/chaos.h"
#include "sim/chaos/load.h"
#include "sim/world/world.h"

#define STORM_MS (60 * SECOND_MS)

enum { TRIAL_SITES_MAX = 4, SITE_HOSTS_MAX = 3, TRIAL_HOSTS_MAX = TRIAL_SITES_MAX * SITE_HOSTS_MAX };

typedef VEC(struct machine *) machine_list;

struct trial_host {
    struct machine *machine;
    size_t index; /* In the trial's `hosts`. */
    struct host_load load;
    struct label only_here;
    /* What was last seen of its ledger. */
    uint64_t fingerprint, last_hold;
    VEC(struct ticket) active;
};

/* A record that a disk lost. The key is "" if it lost them all. */
struct loss {
    const struct machine *machine;
    struct store_key key;
};

struct trial {
    struct world *world;
    struct rng rng;
    struct arena arena;
    struct chaos_result result;
    chaos_counts *counts;
    VEC(struct trial_host *) hosts;
    machine_list schedulers;
    VEC(struct loss) losses;
    bool host_lost_files;
    bool calm;
    void **states; /* One for each workload. */
};

/* A kind of request, and what must be true of it. Any of the functions may be NULL. */
struct workload {
    size_t state_size;                             /* The state starts as zero. */
    unsigned weight;                               /* Its share of the storm's requests. */
    void (*prepare)(struct trial *t, void *state); /* Before the daemons start. */
    void (*request)(struct trial *t, void *state);
    void (*poll)(struct trial *t, void *state); /* Every 50 ms of the storm, and every second after it. */
    void (*after_step)(struct trial *t, void *state, struct machine *m);
    void (*published)(struct trial *t, void *state, const struct publication *order);
    /* After a step of a host that made a hold; that made one a lease; that changed its ledger or disk. */
    void (*held)(struct trial *t, void *state, struct trial_host *h, const struct entry *e);
    void (*granted)(struct trial *t, void *state, struct trial_host *h, const struct entry *e);
    void (*changed)(struct trial *t, void *state, struct trial_host *h);
    void (*finish)(struct trial *t, void *state); /* After the calm. It may run the world on. */
    void (*free)(void *state);
};

extern const struct workload batches_workload, deadlines_workload, drains_workload, evictions_workload,
    faults_workload, files_workload, grants_workload, jobs_workload, leases_workload, links_workload,
    pauses_workload, queues_workload, quotas_workload, services_workload, verdicts_workload, views_workload;

static inline bool one_in(struct trial *t, uint64_t n)
{
    return rng_below(&t->rng, n) == 0;
}

#define PICK(t, list) ((list)->items[rng_below(&(t)->rng, (list)->n)])
#define PICK_OF(t, array) ((array)[rng_below(&(t)->rng, LENGTH(array))])

/* NULL while it is down. */
static inline const struct agent *agent_of(const struct trial_host *h)
{
    return h->machine->node ? h->machine->node->core : NULL;
}

void trial_say(const struct trial *t, const char *format, ...) PRINTF_LIKE(2);
void trial_violation(struct trial *t, const char *format, ...) PRINTF_LIKE(2);
/* The name must outlive the trial. */
void trial_count(struct trial *t, const char *name);
void *trial_state(const struct trial *t, const struct workload *w);
/* Sends one request of a random workload. */
void trial_request(struct trial *t);
/* Runs the world for a second of the calm. */
void trial_wait(struct trial *t);
/* Waits for the answer. */
const struct answer *trial_ask(struct machine *scheduler, struct identity user, struct query q);
/* NULL if it is no host. */
struct trial_host *trial_host_of(const struct trial *t, const struct machine *m);
struct trial_host *trial_host_named(const struct trial *t, const char *name);
/* Whether the machine, or with NULL any, has ever lost a record whose key starts with the prefix. */
bool trial_lost(const struct trial *t, const struct machine *m, const char *prefix);

/* One of two users, who are at home at every site. */
struct identity trial_user(size_t which);
struct identity trial_viewer(void);
