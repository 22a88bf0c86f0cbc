#include "snschedd/core/health.h"

#include "snschedd/core/files/space.h"
#include "snschedd/core/files/transfer.h"
#include "snschedd/core/jobs/jobs.h"
#include "snschedd/core/routing/neighbours.h"

/* At most this many gateways get series of their own. */
enum { ORIGINS_MAX = 256 };

typedef VEC(const struct entry *) origin_list;

int health_of_scheduler(const void *core, struct error *err)
{
    const struct scheduler *s = core;
    if (s->node->vitals.damaged_file[0])
        return error_set(err, "its state was damaged; see its log, then remove %s",
                         s->node->vitals.damaged_file);
    VEC_EACH (e, &s->table.entries)
        if ((*e)->notice->announcement && entry_is_reachable(*e))
            return 0;
    VEC_EACH (link, &s->node->links)
        if (link_relation(*link) == RELATION_PARENT)
            return 0;
    return error_set(err, "it reaches no gateway and no parent");
}

static void put_origin(struct metrics *m, const struct entry *e, double value)
{
    METRICS_PUT(m, value, "origin", e->notice->origin.site, "gateway", e->notice->origin.name);
}

/* Silent gateways come first, so that they are the last to be cut by the limit. */
static void measure_gateways(const struct scheduler *s, struct metrics *m)
{
    SCOPED(vec_free) origin_list shown = {0};
    metrics_family(m, "gateways", "Gateways in its table.");
    for (int reachable = 0; reachable < 2; reachable++) {
        size_t count = 0;
        VEC_EACH (e, &s->table.entries) {
            if (!entry_is_gateway(*e) || entry_is_reachable(*e) != reachable)
                continue;
            count++;
            if (shown.n < ORIGINS_MAX)
                VEC_PUSH(&shown, *e);
        }
        METRICS_PUT(m, count, "state", reachable ? "reachable" : "silent");
    }
    metrics_family(m, "site_reachable",
                   "1 while a gateway's announcement is alive, and there is a route to it.");
    VEC_EACH (e, &shown)
        put_origin(m, *e, entry_is_reachable(*e));
    metrics_family(m, "site_hosts", "Hosts in a gateway's last announcement.");
    VEC_EACH (e, &shown)
        put_origin(m, *e, (*e)->notice->announcement->hosts);
    metrics_family(m, "site_announcement_age_seconds", "The age of that announcement.");
    VEC_EACH (e, &shown)
        put_origin(m, *e, (double)(s->node->now_ms - (*e)->born_ms) / SECOND_MS);
}

void health_measure_scheduler(const void *core, struct metrics *m)
{
    const struct scheduler *s = core;
    measure_gateways(s, m);
    metrics_one(m, "requests_in_progress", (double)s->requests, "Requests that are being worked on.");
    metrics_one(m, "requests_in_progress_limit", s->settings.max_requests, "limits.requests in its config.");
    metrics_one(m, "link_bookings", (double)s->bookings.n, "Transfers booked on the links that it owns.");
    jobs_measure(s, m);
    file_store_measure(s, m);
    host_transfers_measure(s, m);
}
