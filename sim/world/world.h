/* world.h: a federation of the daemons' own cores on a virtual clock, network and disks. Frames and records
 * pass through the real codec; only TLS, signatures and SQLite have stand-ins. One seed, one run. */
#pragma once

#include "cnagent/core/agent.h"
#include "gnaggd/core/gateway.h"
#include "sim/world/runner.h"
#include "sim/world/volume.h"
#include "snschedd/core/scheduler.h"

/* People of this site are at home at every site. */
#define WORLD_PEOPLE "org"
/* The wall clock when a world begins: a midnight. */
#define WORLD_EPOCH_MS (20000 * DAY_MS)

/* The share of a resource that a host's own work uses, `at_ms` after the world began (or before). NAN is a
 * gap. */
typedef double load_fn(const void *context, enum resource r, int64_t at_ms);

struct host_plan {
    struct amounts size;
    load_fn *load; /* NULL for an idle host. */
    const void *context;
    int64_t history_ms;       /* What it has when it first starts. */
    bool live;                /* Like a real host and unlike a replay, it sees what holders use as load. */
    struct cgroup_use holder; /* With `live`: what runs beside the load, in this cgroup if it is not NULL. */
    const struct cgroup_use *more_holders;
    size_t n_more_holders;
    bool jobs_have_cgroups;         /* With `live`: they hold each job to its CPU. See cpu.h. */
    const struct gpu_reading *gpus; /* What each sample says of those in its agent's settings. */
    struct owner_signs owner;       /* But for the opening hours, */
    int64_t opens_ms, closes_ms;    /* which are these times of each day, unless they are the same. */
};

struct standin_query {
    struct standin *standin;
    struct packet *packet;
};

struct machine {
    struct world *world;
    struct identity self;
    char address[2 * NAME_SIZE];
    VEC(const char *) dials, parents;
    /* The one for its role may be changed before it starts. */
    struct agent_settings agent;
    struct gateway_settings gateway;
    struct scheduler_settings scheduler;
    int64_t heartbeat_ms;
    struct host_plan plan;

    struct node *node; /* NULL while it is down. */
    uint64_t run, boot_id;
    int64_t booted_ms, wall_step_ms, frozen_until_ms, wake_ms;
    link_id last_link;
    struct signer signer;

    struct map disk; /* Of struct buf. */
    struct sim_volume files;
    bool disk_full, disk_damaged;
    VEC(char *) lost_keys; /* Each start is told of them, until something has been stored. */
    int64_t disk_delay_ms; /* The longest. */

    process_list processes; /* All that it has ever run. */
    bool finds_runs;        /* A start brings news of each that is left, with the copy of its records. */
    struct arena pending_newss;
    struct map endpoints; /* Of a scheduler: each service's file, by its name. */

    struct standin *standins; /* Of a gateway; see standin.h. */
    size_t n_standins;
    VEC(struct standin_query) for_standins;

    struct buf log, announcements, activity;
    uint64_t bytes_sent;
};

/* A client's query, and its answer as far as it has come. */
struct exchange {
    bool over; /* Answered, or the connection was lost. */
    struct answer
        answer; /* Its last part, with the lists of all parts. The outcome is FAILED if there was none. */
    VEC(struct packet *) parts;
    struct arena arena;
};

struct world {
    int64_t now_ms;
    struct rng rng;
    int64_t delay_ms; /* The longest that a frame takes. */
    bool verbose;     /* Prints every log line. */
    VEC(struct machine *) machines;
    /* These may be NULL. `tap` sees each frame on its way, and drops it by returning false. */
    void (*after_step)(void *context, struct machine *m);
    bool (*tap)(void *context, struct machine *from, struct machine *to, struct bytes frame);
    void (*published)(void *context, struct machine *m, const struct publication *order);
    void *context;

    struct agenda agenda; /* Of timed events. */
    VEC(struct pipe *) pipes;
    VEC(struct exchange *) exchanges;
    struct map cuts;
};

struct world *world_create(uint64_t seed);
void world_destroy(struct world *w);
void world_run(struct world *w, int64_t for_ms);

/* With the daemons' default settings. It is not running yet. */
struct machine *world_add(struct world *w, enum role role, const char *site, const char *name);
/* `from` will dial `to`. */
void world_connect(struct machine *from, struct machine *to);
/* `child` will dial `parent`, as one. */
void world_adopt(struct machine *parent, struct machine *child);
/* Starts all that are down. */
void world_start(struct world *w);

void machine_start(struct machine *m);
/* Like kill -9: its peers see their connections reset, and a transaction in flight may or may not be stored.
 */
void machine_kill(struct machine *m);
/* The same, but its peers hear nothing, and its boot clock starts again. */
void machine_power_off(struct machine *m);
/* Like SIGSTOP, for a while. */
void machine_freeze(struct machine *m, int64_t for_ms);
/* As from the person at a host whose agent is up. */
void machine_command(struct machine *m, struct owner_command command);
/* Damages one record of a machine that is down. */
void machine_lose_record(struct machine *m, const char *key);
/* Takes up changes to its settings and dials, as on SIGHUP. */
void machine_reload(struct machine *m);

/* While a way is cut, frames wait, as TCP makes them, and dials fail. */
void world_cut(struct world *w, const struct machine *a, const struct machine *b, bool cut);
void world_cut_site(struct world *w, const char *site, bool cut);
bool world_is_cut(const struct world *w, const struct machine *a, const struct machine *b);
void world_heal(struct world *w);
/* Resets every connection that it has. */
void machine_reset_links(struct machine *m);
/* Puts a frame on the link between two machines, as if `from` had sent it. Returns whether there is one. */
bool world_inject(struct machine *from, struct machine *to, const struct message *m);

/* The world owns the exchange. */
struct exchange *world_send(struct machine *scheduler, struct identity user, struct query q);
/* Runs the world until the exchange is over, for at most a minute. */
const struct answer *world_await(struct world *w, struct exchange *x);
