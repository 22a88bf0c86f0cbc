/* Runs EM on a copy of the hosts' summary entrys, off the event loop, from the groups that they have. */
#include "gnaggd/core/state.h"

#define REGROUP_GAP_MS (30 * SECOND_MS)
/* Newcomers wait in group 0 until they stop coming, or for so long at most. */
#define LULL_MS 200
#define LONGEST_WAIT_MS (5 * SECOND_MS)

struct regroup_work {
    struct work work;
    struct regrouping how;
    size_t n;
    struct name *names;
    struct contribution *hosts;
    double loss;
    struct arena arena;
};

static void run(struct work *work)
{
    struct regroup_work *w = (struct regroup_work *)work;
    if (!w->n)
        return;
    struct grouping_host *hosts = alloc_array(w->n, sizeof *hosts);
    struct member *members = alloc_array(w->n, sizeof *members);
    for (size_t i = 0; i < w->n; i++) {
        contribution_unfold(&w->hosts[i], &hosts[i]);
        members[i] = w->hosts[i].member;
    }
    summary_regroup(&w->how, hosts, members, w->n);
    w->loss = grouping_loss(hosts, w->n);
    for (size_t i = 0; i < w->n; i++)
        w->hosts[i].group = hosts[i].group;
    free(members);
    free(hosts);
}

void regroup_free(struct regrouper *r)
{
    if (r->running)
        arena_free(&r->running->arena);
    free(r->running);
    r->running = NULL;
}

void regroup_welcome(struct gateway *g)
{
    struct regrouper *r = &g->regrouper;
    r->first_newcomer_ms = r->newcomers ? r->first_newcomer_ms : g->node->now_ms;
    r->last_newcomer_ms = g->node->now_ms;
    r->newcomers = true;
}

static int64_t due_at(const struct regrouper *r)
{
    if (!r->newcomers)
        return r->wanted ? r->finished_ms + REGROUP_GAP_MS : NEVER;
    /* A millisecond a host keeps EM to a small share of one core. */
    int64_t rested_ms = r->finished_ms + LESSER((int64_t)r->grouped, REGROUP_GAP_MS);
    return GREATER(rested_ms, LESSER(r->last_newcomer_ms + LULL_MS, r->first_newcomer_ms + LONGEST_WAIT_MS));
}

int64_t regroup_run(struct gateway *g)
{
    struct regrouper *r = &g->regrouper;
    if (r->running)
        return NEVER;
    if (g->node->now_ms < due_at(r))
        return due_at(r);

    struct regroup_work *w = r->running = alloc_array(1, sizeof *w);
    w->work.run = run;
    size_t max_bytes = g->settings.announce.max_bytes;
    max_bytes -= types_announce(&g->index, max_bytes, &(struct announcement){0}, &w->arena);
    w->how = (struct regrouping){g->settings.max_groups, max_bytes, r->limit, rng_next(&g->node->rng)};
    w->names = arena_array(&w->arena, g->index.hosts.n, sizeof *w->names);
    w->hosts = arena_array(&w->arena, g->index.hosts.n, sizeof *w->hosts);
    announcer_count(g);
    g->announcer.slot_s = 0;
    VEC_EACH (h, &g->index.hosts) {
        g->announcer.slot_s = GREATER(g->announcer.slot_s, (*h)->inventory.slot_s);
        if (!host_serves(*h))
            continue;
        TEXT_COPY(w->names[w->n].text, (*h)->name);
        struct contribution *copy = &w->hosts[w->n++];
        *copy = (*h)->summary_entry->counted;
        copy->portions = arena_copy(&w->arena, copy->portions, copy->n_portions * sizeof *copy->portions);
    }
    r->wanted = r->newcomers = false;
    node_work(g->node, &w->work);
    return NEVER;
}

void regroup_done(struct gateway *g, struct work *work)
{
    struct regrouper *r = &g->regrouper;
    struct regroup_work *w = (struct regroup_work *)work;
    struct map groups = {0};
    for (size_t i = 0; i < w->n; i++)
        map_put(&groups, w->names[i].text, &w->hosts[i]);
    VEC_EACH (each, &g->index.hosts) {
        struct host *h = *each;
        const struct contribution *grouped = map_get(&groups, h->name);
        uint32_t was = h->group;
        h->group =
            grouped && text_equal(grouped->member.gpu_type, h->inventory.gpu_type) ? grouped->group : 0;
        if (h->group != was && host_serves(h))
            announcer_host_changed(g, h, "regroup");
        if (!h->group && host_serves(h) && !r->newcomers)
            regroup_welcome(g);
    }
    map_free(&groups);
    g->announcer.loss = w->loss;
    r->limit = w->how.limit;
    r->grouped = w->n;
    r->finished_ms = g->node->now_ms;
    regroup_free(r);
    pool_renew(g);
}
