#include "gnaggd/core/members.h"

#include "gnaggd/core/turns.h"

enum { SWEEP_MS = 1000 };

static void mark_silent(struct gateway *g, struct host *h)
{
    h->link = 0;
    h->asked = (struct amounts){0};
    h->gpus_asked = 0;
    if (h->state == HOST_UP || h->state == HOST_UNKNOWN)
        h->silent_since_ms = g->node->now_ms;
    if (h->state == HOST_UP) {
        struct tallies open = host_open_promises(h);
        free((void *)h->audit.open);
        h->audit.open = alloc_copy(open.items, open.n * sizeof *open.items);
        h->audit.n_open = open.n;
        h->state = HOST_SUSPECT;
        records_note(&g->records, h, false);
        announcer_host_changed(&g->announcer, h, "host-suspect");
    }
    index_update(&g->index, h);
    g->sweep_at_ms = LESSER(g->sweep_at_ms, g->node->now_ms + SWEEP_MS);
}

void members_connect(struct gateway *g, struct link *link)
{
    struct host *h = map_get(&g->index.by_name, link->peer.name);
    if (!h)
        h = index_add(&g->index, link->peer.name);
    if (h->link) {
        node_log(g->node, LOG_LEVEL_WARNING,
                 "host %s connected again before its old link ended; if this repeats, two machines share its "
                 "certificate",
                 h->name);
        node_close(g->node, h->link, "a newer connection has this name");
        mark_silent(g, h);
    }
    h->link = link->id;
    link->data = h;
    if (g->error_pool.pool.n_cells)
        node_send(g->node, link->id, &(struct message){.errors = &g->error_pool.pool});
}

void members_disconnect(struct gateway *g, struct link *link, const char *why)
{
    struct host *h = link->data;
    if (h->link != link->id)
        return;
    h->heard_ms = link->heard_ms;
    if (h->state == HOST_UP)
        node_log(g->node, LOG_LEVEL_WARNING,
                 "host %s is suspect (%s); it gets no requests, and is lost after %s", h->name, why,
                 format_duration(g->settings.lost_after_ms).text);
    mark_silent(g, h);
}

void members_report(struct gateway *g, struct host *h, const struct report *r)
{
    bool served = host_serves(h), was_up = h->state == HOST_UP;
    if (r->audit && r->audit->id != h->audit.id)
        site_state_host_gone(&g->site, h);
    bool more_broken = r->audit && host_take_audit(h, r->audit);
    if (r->leases_reset)
        index_clear_leases(&g->index, h);
    host_take_report(h, r, g->node->now_ms);
    bool freed = !served;
    for (size_t i = 0; i < r->n_leases; i++) {
        index_update_lease(&g->index, h, &r->leases[i]);
        freed |= lease_has_ended(r->leases[i].state) && r->leases[i].state != LEASE_GONE;
    }
    g->announcer.regrouper.wanted |= r->n_shapes || r->errors || r->n_leases;

    const char *why = NULL;
    if (r->inventory && r->headroom && h->state != HOST_UP) {
        node_log(g->node, LOG_LEVEL_INFO, "host %s %s", h->name,
                 h->state == HOST_UNKNOWN ? "joined" : "is back");
        why = h->state == HOST_UNKNOWN ? "host-joined" : "host-back";
        h->state = HOST_UP;
    } else if (served != host_serves(h)) {
        node_log(g->node, LOG_LEVEL_INFO, "host %s %s%s", h->name,
                 served ? "grants nothing: " : "grants again", h->headroom.closed);
        why = served ? "host-closed" : "host-opened";
    }
    if (r->inventory || r->headroom || r->expected)
        index_update(&g->index, h);
    if (!was_up && h->state == HOST_UP)
        site_state_host_joined(&g->site, h);
    if (r->audit || r->leases_reset || r->n_leases)
        records_note(&g->records, h, more_broken);
    announcer_host_changed(&g->announcer, h, why);
    if (r->week || r->inventory)
        announcer_add_week(&g->announcer, h);
    if (freed && host_serves(h))
        turns_note_room(g, h);
}

/* Returns whether to forget it. */
static bool age_host(struct gateway *g, struct host *h)
{
    int64_t silent_ms = g->node->now_ms - h->silent_since_ms;
    bool holds_leases = index_age_leases(&g->index, h);
    if (h->state == HOST_SUSPECT && silent_ms >= g->settings.lost_after_ms) {
        h->state = HOST_LOST;
        records_note(&g->records, h, true);
        node_log(g->node, LOG_LEVEL_WARNING, "host %s is lost: not heard for %s", h->name,
                 format_duration(g->node->now_ms - h->heard_ms).text);
    }
    if (h->link || holds_leases)
        return false;
    return h->state == HOST_UNKNOWN || silent_ms >= g->settings.lost_after_ms + g->settings.forget_after_ms;
}

int64_t members_sweep(struct gateway *g)
{
    if (g->node->now_ms < g->sweep_at_ms)
        return g->sweep_at_ms;
    g->sweep_at_ms = NEVER;
    for (size_t i = g->index.hosts.n; i-- > 0;) {
        struct host *h = g->index.hosts.items[i];
        if (h->state == HOST_UP)
            continue;
        g->sweep_at_ms = g->node->now_ms + SWEEP_MS;
        if (age_host(g, h))
            site_state_forget_host(&g->site, h, "host-forgotten");
    }
    return g->sweep_at_ms;
}

static struct answer refuse_for_leases(const struct gateway *g, const char *host, int64_t left_ms)
{
    return answer_of(OUTCOME_REFUSED,
                     "host %s/%s may hold leases for %s more; wait, or start its agent and release them",
                     g->node->settings.self.site, host, format_duration(left_ms).text);
}

/* One that has been silent since before this gateway started. */
static struct answer forget_absent(struct gateway *g, const struct query *q)
{
    SCOPED(vec_free) absent_list absent = site_state_absent(&g->site);
    const struct known_host *k = NULL;
    VEC_EACH (a, &absent)
        k = a->expected && text_equal(a->known->record.host, q->host) ? a->known : k;
    if (!k)
        return answer_of(OUTCOME_INVALID, "site %s has no host %s", g->node->settings.self.site, q->host);
    int64_t left_ms = k->heard_ms + k->record.leased_ms - g->node->now_ms;
    if (left_ms > 0)
        return refuse_for_leases(g, q->host, left_ms);
    site_state_retire(&g->site, known_host_record(k, g->node->now_ms));
    return (struct answer){.outcome = OUTCOME_DONE};
}

struct answer members_forget(struct gateway *g, const struct query *q)
{
    struct host *h = map_get(&g->index.by_name, q->host);
    const char *site = g->node->settings.self.site;
    if (!h || h->state == HOST_UNKNOWN)
        return forget_absent(g, q);
    if (h->link)
        return answer_of(OUTCOME_REFUSED, "host %s/%s is up; drain it and stop its agent first", site,
                         q->host);
    /* It may only be cut off. Then its leases go on, and a retry that did not find them would get more. */
    int64_t left_ms = host_leases_end_ms(h) - g->node->now_ms;
    if (left_ms > 0)
        return refuse_for_leases(g, q->host, left_ms);
    site_state_forget_host(&g->site, h, "host-forgotten");
    return (struct answer){.outcome = OUTCOME_DONE};
}
