/* agent.h: a host's core. It keeps the history, and is the only one to grant the host's capacity. */
#pragma once

#include "cnagent/core/orders.h"
#include "common/daemon/cache/cache.h"
#include "common/daemon/node/node.h"
#include "common/daemon/node/trust.h"
#include "common/method/forecast/forecast.h"
#include "common/method/quote/quote.h"

/* Whether the host runs jobs at all is in its inventory. */
struct job_settings {
    struct access allowed;       /* Other sites whose users may run jobs here. */
    char only_for[OWNER_SIZE];   /* Unless it is "", only this user may run jobs here. */
    double evict_below;          /* A share of the host's memory. */
    int64_t keep_ms;             /* How long the output of runs that have ended is kept. */
    uint64_t keep_bytes;         /* How much of that output is kept. */
    int64_t grace_ms;            /* For a job with a checkpoint that is moved or requeued. */
    struct cache_settings cache; /* Its volume has the runs' outboxes too. */
    char address[ADDRESS_SIZE];  /* Where others reach its replicas; "" for its name. */
};

enum idle_action { IDLE_REPORT, IDLE_SHRINK, IDLE_RECLAIM };
parse_fn parse_idle_action;

struct idle_settings {
    double below;     /* A share of a lease's CPU. */
    int64_t after_ms; /* 0 for never. */
    enum idle_action action;
};

/* Without any that were found, the inventory's GPUs are taken on trust. */
struct gpu_settings {
    const struct pci_address *addresses; /* Of all that were found, by number. A reload cannot change them. */
    size_t n;
    uint64_t offered;
    bool named; /* The config names them, so one that drives a display may be granted too. */
    bool assume_idle;
};

/* What the owner's processes wait for, in the kernel's pressure stall information. */
enum stall { STALL_MEMORY, STALL_IO, STALL_COUNT };

/* When the host gives way to its owner. Zeroes are never. */
struct owner_settings {
    bool console, battery, gpu;
    double pressure[STALL_COUNT]; /* Shares of the time. */
    int64_t pressure_ms;          /* How long pressure must last. */
    int64_t move_after_ms;
};

/* What a sample says of the owner. Zeroes are a machine that nobody wants back. */
enum { HOURS_CHANGES_MAX = 48 };

struct owner_signs {
    bool off_hours;
    int64_t hours_change_in_ms; /* Until the opening hours end or begin; 0 for never. */
    /* For how many minutes each state after that lasts. The first 0 is for ever, and after the last of a full
     * list the host counts as closed. */
    uint32_t hours_then_minutes[HOURS_CHANGES_MAX];
    bool at_console, on_battery;
    double pressure[STALL_COUNT];
};

/* The input of EVENT_COMMAND. */
struct owner_command {
    char by[NAME_SIZE];
    bool pauses;    /* Otherwise it resumes. */
    int64_t for_ms; /* 0 until it is resumed. */
    bool moves;     /* Jobs are moved now. */
};

/* Pointers are borrowed until the next EVENT_RELOAD has been taken. */
struct agent_settings {
    struct inventory inventory; /* Its totals come from the samples. */
    struct amounts reserve;
    int64_t sample_ms;
    int64_t max_lease_ms;
    double confidence;
    const struct quote_method *method;
    const struct forecaster *forecaster;
    int64_t shadow_every_ms; /* 0 for no shadow quotes. */
    const int64_t *shadow_durations_ms;
    size_t n_shadow_durations;
    const struct slots *earlier; /* Fills the gaps of the stored history at the start; may be NULL. */
    struct job_settings jobs;
    struct idle_settings idle;
    struct owner_settings owner;
    struct gpu_settings gpus;
};

struct cgroup_use {
    const char *cgroup;
    struct amounts used;
    bool counts_cpu; /* Otherwise its CPU reads as 0. */
};

/* EVENT_RELOAD takes new settings, but for the slot length and `earlier`. */

/* EFFECT_ORDER carries a struct run_order, and EVENT_NEWS a struct run_news. */

/* The input of EVENT_INPUT. */
struct sample {
    int64_t wall_ms;
    struct amounts total, free;
    bool known[RESOURCE_COUNT];
    const struct cgroup_use *uses; /* Those of agent_cgroup() that could be read. */
    size_t n_uses;
    const struct run_use *runs;
    size_t n_runs;
    struct owner_signs owner;
    struct clock_change change;     /* On the wall clock. */
    bool recorded;                  /* It is from a trace, so no holder's use is in it. */
    const struct hardware *fitted;  /* Watts that were measured, or NULL. */
    const struct gpu_reading *gpus; /* One for each that was found, or NULL. */
};

struct node *agent_create(const struct node_settings *node, const struct agent_settings *settings);

/* The cgroups that leases are tied to, for index 0 and up, then NULL. */
const char *agent_cgroup(const struct node *n, size_t index);
/* The GPUs that samples should measure, as a mask. */
uint64_t agent_gpus_offered(const struct node *n);
/* The time of the host's history when the boot clock shows `now_ms`. */
int64_t agent_time(const struct node *n, int64_t now_ms);
