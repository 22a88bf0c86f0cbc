/* The site as a whole, for alerts and metrics. No series is for one host. */
#include <inttypes.h>

#include "common/node/health.h"
#include "gnaggd/core/state.h"

struct judged {
    uint64_t broken, all;
    double allowed; /* How many of them may break, by each host's own confidence. */
};

static struct judged judged_promises(const struct gateway *g, bool shadow)
{
    struct judged sum = {0};
    VEC_EACH (each, &g->index.hosts) {
        const struct host *h = *each;
        for (const struct tally *t = h->tallies.items; t < h->tallies.items + h->tallies.n; t++) {
            uint64_t all = t->shadow == shadow ? (uint64_t)t->kept + t->broken : 0;
            sum.broken += all ? t->broken : 0;
            sum.all += all;
            sum.allowed += (double)all * (1 - h->confidence);
        }
    }
    return sum;
}

static void check_promises(const struct gateway *g, bool shadow, alert_list *out)
{
    const char *site = g->node->settings.self.site;
    struct judged j = judged_promises(g, shadow);
    double all = (double)j.all;
    if (j.all && promises_are_slipping(j.broken, j.all, j.allowed / all))
        VEC_PUSH(out, alert_of("promises_slipping", false, site, NULL,
                               "site %s kept %" PRIu64 " of %" PRIu64
                               " %s in 30 days, where it aims at %.3g%%; see 'ogive audit'",
                               site, j.all - j.broken, j.all, shadow ? "shadow quotes" : "leases",
                               100 * (1 - j.allowed / all)));
}

void health_alerts(const void *core, alert_list *out)
{
    const struct gateway *g = core;
    const char *site = g->node->settings.self.site;
    uint32_t lost = 0;
    VEC_EACH (h, &g->index.hosts) {
        struct identity who = identity_of(ROLE_HOST, site, (*h)->name);
        alerts_from_vitals(&(*h)->vitals, &who, node_wall_ms(g->node), out);
        lost += (*h)->state == HOST_LOST;
    }
    if (lost) {
        VEC_PUSH(out, alert_of("hosts_lost", false, site, &g->node->settings.self,
                               "site %s has lost %u host%s; see 'ogive hosts'", site, lost, plural(lost)));
        out->items[out->n - 1].count = lost;
    }
    check_promises(g, false, out);
    check_promises(g, true, out);
}

int health_check(const void *core, struct error *err)
{
    const struct gateway *g = core;
    VEC_EACH (link, &g->node->links)
        if ((*link)->up && (*link)->peer.role == ROLE_SCHEDULER)
            return 0;
    return error_set(err, "it is connected to no scheduler");
}

static void measure_hosts(const struct gateway *g, struct metrics *m)
{
    size_t by_state[HOST_STATE_COUNT] = {0}, closed = 0, leases = 0;
    int64_t soonest_ms = NEVER;
    struct supply supply = {0};
    VEC_EACH (each, &g->index.hosts) {
        const struct host *h = *each;
        by_state[h->state]++;
        VEC_EACH (k, &h->leases)
            leases += (*k)->lease.state == LEASE_ACTIVE;
        if (h->vitals.certificate_wall_ms)
            soonest_ms = LESSER(soonest_ms, h->vitals.certificate_wall_ms);
        if (h->state != HOST_UP)
            continue;
        closed += !host_serves(h);
        supply.total = amounts_add(supply.total, h->inventory.total);
        supply.held = amounts_add(supply.held, h->headroom.held);
        supply.gpus += h->inventory.gpus;
        supply.gpus_used += h->headroom.gpus_used;
        supply.gpus_unmeasured += h->headroom.gpus_unmeasured;
        if (host_serves(h)) {
            supply.free = amounts_add(supply.free, h->headroom.free);
            supply.gpus_free += h->headroom.gpus_free;
        }
    }
    metrics_family(m, "hosts", "Hosts that it knows.");
    for (enum host_state state = HOST_UP; state < HOST_STATE_COUNT; state++)
        METRICS_PUT(m, by_state[state], "state", host_state_name(state));
    metrics_one(m, "hosts_closed", (double)closed, "Hosts that are up, but grant nothing.");
    metrics_one(m, "leases", (double)leases, "Active leases, counted once on each of their hosts.");
    metrics_of_supply(m, &supply);
    if (soonest_ms != NEVER)
        metrics_one(m, "hosts_certificate_expiry_timestamp_seconds", (double)soonest_ms / SECOND_MS,
                    "When the first of its hosts' certificates expires.");
}

static void measure_promises(const struct gateway *g, struct metrics *m)
{
    struct tallies sum = {.items = {{.shadow = false}, {.shadow = true}}, .n = 2};
    double confidence = 0;
    VEC_EACH (each, &g->index.hosts) {
        const struct host *h = *each;
        for (size_t i = 0; i < h->tallies.n; i++)
            tally_merge(&sum.items[h->tallies.items[i].shadow], &h->tallies.items[i]);
        if (h->confidence > 0 && (confidence == 0 || h->confidence < confidence))
            confidence = h->confidence;
    }
    metrics_of_promises(m, &sum, confidence);
}

void health_measure(const void *core, struct metrics *m)
{
    const struct gateway *g = core;
    const struct announcer *an = &g->announcer;
    measure_hosts(g, m);
    measure_promises(g, m);
    metrics_one(m, "requests_in_progress", (double)g->tasks.n, "Requests that are being worked on.");
    metrics_one(m, "groups", (double)an->herald.last.n_groups, "Groups in its last announcement.");
    metrics_one(m, "announcement_size_bytes", (double)an->bulletin.envelope.payload.size,
                "The size of that.");
    metrics_one(m, "announcement_loss_ratio", an->herald.last.loss,
                "The K-S distance that grouping loses in it.");
}
