/* host.h: what every module of the agent's core reads: the host's settings, its time and its last sample. */
#pragma once

#include "cnagent/core/agent.h"
#include "cnagent/core/timeline.h"

struct local_host {
    struct node *node;
    struct agent_settings settings;
    struct timeline timeline;

    int64_t sampled_at; /* -1 before the first sample. */
    struct amounts total;
    struct amounts background; /* What is free now, with holders' use put back as far as their leases go. */
    struct hardware fitted;    /* The watts that were last measured. */
    bool measured;             /* The last sample had CPU or memory. */
    bool recorded;             /* The last sample came from a trace. */

    bool drained;
    struct drain drain;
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
