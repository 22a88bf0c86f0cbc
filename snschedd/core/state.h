/* state.h: the scheduler's parts. Each field belongs to the module that its comment names. */
#pragma once

#include "snschedd/core/routing/table.h"
#include "snschedd/core/scheduler.h"

struct scheduler {
    struct node *node;
    struct scheduler_settings settings;
    int64_t started_wall_ms;

    struct table table;                     /* routing/table */
    struct pacer pacer;                     /* routing/region */
    VEC(struct known_parent) known_parents; /* routing/neighbours */
    VEC(struct watcher) watchers;           /* routing/events */
    struct {
        struct map hosts; /* Of struct known_host. */
        int64_t sweep_at_ms;
    } site_state;         /* host_records */
    struct map site_uses; /* site_use */

    VEC(struct task *) tasks;             /* task/task */
    VEC(struct stored_wait) stored_waits; /* task/task */
    size_t requests, polls; /* clients: the queries in progress, and those that wait for news of a job. */
    struct map rates;       /* clients: a bucket for each user. */

    VEC(struct task *) storing; /* leases/settle: the tasks that wait for their decision to be stored. */
    VEC(struct link_booking *) bookings; /* leases/bookings */
    size_t choosers;         /* leases/deadline: the tasks that are between their bids and their hold. */
    struct learned *learned; /* leases/deadline: NULL until it is needed. */

    struct file_store *files;              /* files/space */
    struct windows *windows;               /* files/windows */
    VEC(struct host_transfer *) transfers; /* files/transfer: oldest first. */
    struct jobs *jobs;                     /* jobs/table */
    struct queue *queue;                   /* jobs/queue */
    struct services *services;             /* services/directory */
    struct catalog *catalog;               /* admin/catalog */
    struct activity *activity;             /* admin/activity */
    struct accounting *accounting;         /* admin/accounting */
    struct map people;                     /* admin/people: a struct person for each owner. */
};

/* Only for showing: it follows the boot clock from the start. */
static inline int64_t scheduler_wall_ms(const struct scheduler *s)
{
    return s->started_wall_ms + s->node->now_ms - s->node->started_ms;
}

static inline const char *scheduler_region(const struct scheduler *s)
{
    return s->settings.region[0] ? s->settings.region : s->node->settings.self.site;
}
