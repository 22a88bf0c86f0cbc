#include "common/api/host/status_json.h"

#include "common/api/host/alerts_json.h"

const struct census *site_census(const struct reply *r, const struct site_row *site)
{
    VEC_EACH (census, &r->censuses)
        if (identity_equal(&census->gateway, &site->gateway))
            return census;
    return NULL;
}

const char *site_state(const struct reply *r, const struct site_row *site)
{
    return site_census(r, site) ? "up" : "unreachable";
}

static json_t *json_census(const struct census *census)
{
    json_t *proofs = json_array();
    for (size_t i = 0; i < census->n_proofs; i++) {
        const struct proof *p = &census->proofs[i];
        json_array_append_new(proofs,
                              json_pack("{s:o, s:i, s:o}", "seconds", json_seconds(p->duration_ms), "hosts",
                                        (int)p->hosts, "all_in_seconds", json_seconds(p->wait_ms)));
    }
    return json_pack("{s:i, s:i, s:i, s:i, s:I, s:o}", "up", (int)census->up, "suspect", (int)census->suspect,
                     "lost", (int)census->lost, "closed", (int)census->closed, "leases",
                     (json_int_t)census->leases, "proven", proofs);
}

static json_t *json_scheduler(const struct identity *who)
{
    return json_pack("{s:s, s:s}", "site", who->site, "name", who->name);
}

const char *region_state(const struct site_row *row)
{
    return !row->reachable ? "unreachable" : row->announcement.region->partial ? "partial" : "up";
}

static json_t *json_family(const struct reply *r)
{
    json_t *parents = json_array(), *children = JSON_OF_VEC(&r->children, json_scheduler),
           *regions = json_array();
    VEC_EACH (p, &r->parents)
        json_array_append_new(parents,
                              json_pack("{s:s, s:s, s:s, s:b}", "site", p->scheduler.site, "name",
                                        p->scheduler.name, "region", p->region, "connected", p->connected));
    VEC_EACH (row, &r->regions) {
        const struct announcement *a = &row->announcement;
        if (a->region)
            json_array_append_new(regions,
                                  json_pack("{s:s, s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:o, s:I}", "region",
                                            a->region->name, "scheduler", json_scheduler(&row->gateway),
                                            "state", region_state(row), "height", (int)a->region->height,
                                            "gateways", (int)a->region->gateways, "hosts", (int)a->hosts,
                                            "groups", (int)a->n_groups, "hops", (int)row->hops, "age_seconds",
                                            json_seconds(row->age_ms), "bytes", (json_int_t)row->bytes));
    }
    return json_pack("{s:o, s:o, s:o}", "parents", parents, "children", children, "regions", regions);
}

static json_t *json_edges(const struct reply *r)
{
    json_t *edges = json_array();
    VEC_EACH (e, &r->edges)
        json_array_append_new(edges, json_pack("[s, s]", e->a, e->b));
    return edges;
}

json_t *json_status(const struct reply *r)
{
    json_t *sites = json_array(), *peers = json_array();
    VEC_EACH (site, &r->sites) {
        json_t *o = json_pack("{s:s, s:s, s:s, s:i, s:i, s:i, s:o, s:I, s:o}", "site", site->gateway.site,
                              "gateway", site->gateway.name, "state", site_state(r, site), "hosts",
                              (int)site->announcement.hosts, "groups", (int)site->announcement.n_groups,
                              "hops", (int)site->hops, "age_seconds", json_seconds(site->age_ms), "bytes",
                              (json_int_t)site->bytes, "ks_loss", json_figure(site->announcement.loss));
        if (site_census(r, site))
            json_object_update_new(o, json_census(site_census(r, site)));
        json_array_append_new(sites, o);
    }
    for (size_t i = 1; i < r->schedulers.n; i++)
        json_array_append_new(peers, json_scheduler(&r->schedulers.items[i]));
    json_t *all = json_pack("{s:o, s:o, s:o, s:o}", "scheduler", json_scheduler(r->schedulers.items), "peers",
                            peers, "sites", sites, "unreachable", json_unreachable(r));
    json_object_update_new(all, json_family(r));
    json_object_set_new(all, "edges", json_edges(r));
    json_object_set_new(all, "alerts", json_alerts(r));
    return all;
}
