/* host.h: what every module of the agent's core reads: the host's settings, its time and its last sample. */
#pragma once

#include "cnagent/core/agent.h"
#include "cnagent/core/timeline.h"

struct pressure_watch {
    bool over;         /* It is at its limit, or above. */
    bool sustained;    /* It has been for long enough, and has not yet been calm for long enough. */
    int64_t steady_at; /* The last sample that agreed with `sustained`. */
};

/* owner.h keeps it. */
struct owner_state {
    enum yield yields;
    struct pause pause; /* Zeroes without one. */
    bool sampled;
    struct owner_signs signs;
    int64_t hours_change_at; /* 0 for never. */
    struct pressure_watch pressure[STALL_COUNT];
};

struct local_host {
    struct node *node;
    struct agent_settings settings;
    struct timeline timeline;

    int64_t sampled_at; /* -1 before the first sample. */
    struct amounts total;
    struct amounts background; /* What is free now, with holders' use put back as far as their leases go. */
    struct amounts
        without_jobs; /* What would be free if no job ran. Its CPU falls slowly, as samples are noisy. */
    struct hardware fitted; /* The watts that were last measured. */
    bool measured;          /* The last sample had CPU or memory. */
    bool recorded;          /* The last sample came from a trace. */

    struct owner_state owner;
    bool drained;       /* The drain has begun. */
    struct drain drain; /* Zeroes without one. */
    struct quarantine quarantine;
};

/* Where the answer to a query goes. */
struct reply_to {
    link_id link;
    uint64_t call;
    enum op op;
    int64_t since_ms;
};

static inline int64_t host_now(const struct local_host *h)
{
    return h->node->now_ms + h->timeline.offset_ms;
}

/* For showing: to the second, and 0 for 0 and NEVER. A replay's samples have the trace's wall clock, so the
 * machine's own is used once the shell has told it. */
static inline int64_t host_wall_ms(const struct local_host *h, int64_t at)
{
    int64_t skew_ms =
        h->node->wall_offset_ms ? h->node->wall_offset_ms - h->timeline.offset_ms : h->timeline.skew_ms;
    return at && at != NEVER ? GREATER(at + skew_ms + 500, 0) / SECOND_MS * SECOND_MS : 0;
}

/* Outside the opening hours, that is now. */
static inline int64_t host_hours_end_at(const struct local_host *h)
{
    if (h->owner.signs.off_hours)
        return host_now(h);
    return h->owner.hours_change_at ? h->owner.hours_change_at : NEVER;
}

/* Nothing is granted that would end after this. It may be NEVER. */
static inline int64_t host_closes_at(const struct local_host *h)
{
    return LESSER(host_hours_end_at(h), h->drain.starts_at ? h->drain.starts_at : NEVER);
}

/* The same for the renewals of running jobs, which a drain's deadline lets go on until then. */
static inline int64_t host_renews_until(const struct local_host *h)
{
    return h->drain.deadline_at ? LESSER(host_hours_end_at(h), h->drain.deadline_at) : host_closes_at(h);
}

/* The longest lease that could start now. */
static inline int64_t host_longest_lease_ms(const struct local_host *h)
{
    return GREATER(LESSER(h->settings.max_lease_ms, host_closes_at(h) - host_now(h)), 1);
}

static inline void host_fill_place(const struct local_host *h, struct place *place)
{
    TEXT_COPY(place->site, h->node->settings.self.site);
    TEXT_COPY(place->host, h->node->settings.self.name);
}

/* Whether leases that were lost with the state file may still be running. */
static inline bool host_in_quarantine(const struct local_host *h)
{
    return host_now(h) < h->quarantine.ends_at;
}

/* The free memory below which jobs are evicted, not counting the reserve. */
static inline uint64_t host_memory_floor(const struct local_host *h)
{
    return (uint64_t)(h->settings.jobs.evict_below * (double)h->total.of[RESOURCE_MEMORY]);
}

/* NULL when the sample does not have that cgroup. */
static inline const struct cgroup_use *sample_cgroup(const struct sample *s, const char *cgroup)
{
    for (size_t i = 0; cgroup[0] && i < s->n_uses; i++)
        if (text_equal(s->uses[i].cgroup, cgroup))
            return &s->uses[i];
    return NULL;
}
