#include "common/api/lease/audit_json.h"

#include <math.h>

#include "common/api/lease/leases_json.h"

static void add_audit(struct scope *scope, const struct audit *audit)
{
    tallies_add(&scope->tallies, audit->tallies, audit->n_tallies);
    scope->confidence =
        scope->confidence > 0 ? fmin(scope->confidence, audit->confidence) : audit->confidence;
}

struct scopes scopes_of(const struct reply *r)
{
    struct scopes s = {0};
    VEC_EACH (audit, &r->audits) {
        if (!s.sites.n || !text_equal(s.sites.items[s.sites.n - 1].site, audit->site))
            VEC_PUSH(&s.sites, (struct scope){.site = audit->site});
        /* A host that has lost its state has one audit from before, and one from since. */
        if (audit == r->audits.items ||
            compare_names(audit[-1].site, audit[-1].host, audit->site, audit->host))
            VEC_PUSH(&s.hosts, (struct scope){.site = audit->site, .host = audit->host});
        add_audit(&s.all, audit);
        add_audit(&s.sites.items[s.sites.n - 1], audit);
        add_audit(&s.hosts.items[s.hosts.n - 1], audit);
    }
    return s;
}

struct tally scope_total(const struct scope *scope, bool shadow)
{
    struct tally sum = {.shadow = shadow};
    for (size_t i = 0; i < scope->tallies.n; i++)
        if (scope->tallies.items[i].shadow == shadow)
            tally_merge(&sum, &scope->tallies.items[i]);
    return sum;
}

static json_t *json_tally(const struct tally *t)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o}", "kept", (json_int_t)t->kept, "broken",
                     (json_int_t)t->broken, "evicted", (json_int_t)t->evicted, "unknown",
                     (json_int_t)t->unknown, "confidence", json_figure(tally_per_judged(t, tally_kept(t))),
                     "unknown_share", json_figure(tally_unknown_share(t)), "promised",
                     json_figure(tally_per_judged(t, t->promised)), "delivered",
                     json_figure(tally_per_judged(t, t->delivered)));
}

static json_t *json_kind(const struct scope *scope, bool shadow)
{
    struct tally total = scope_total(scope, shadow);
    json_t *o = json_tally(&total), *durations = json_array();
    for (size_t i = 0; i < scope->tallies.n; i++) {
        const struct tally *t = &scope->tallies.items[i];
        if (t->shadow != shadow)
            continue;
        json_t *row = json_pack("{s:o}", "seconds", json_seconds(t->duration_ms));
        json_object_update_new(row, json_tally(t));
        json_array_append_new(durations, row);
    }
    json_object_set_new(o, "by_duration", durations);
    return o;
}

static json_t *json_scope(const struct scope *scope)
{
    return json_pack("{s:s*, s:s*, s:o, s:o, s:o}", "site", scope->site, "host", scope->host,
                     "target_confidence", json_figure(scope->confidence), "leases", json_kind(scope, false),
                     "shadows", json_kind(scope, true));
}

void scopes_free(struct scopes *s)
{
    VEC_FREE(&s->sites);
    VEC_FREE(&s->hosts);
}

struct finish_tally finishes_total(const struct reply *r)
{
    struct finish_tally sum = {0};
    for (size_t i = 0; r->finishes && i < r->finishes->n_rows; i++) {
        const struct finish_tally *day = &r->finishes->rows[i];
        sum = (struct finish_tally){0, sum_or_most(sum.kept, day->kept), sum_or_most(sum.broken, day->broken),
                                    sum_or_most(sum.unknown, day->unknown)};
    }
    return sum;
}

static json_t *json_finishes(struct finish_tally t)
{
    return json_pack("{s:I, s:I, s:I}", "kept", (json_int_t)t.kept, "broken", (json_int_t)t.broken, "unknown",
                     (json_int_t)t.unknown);
}

json_t *json_audit(const struct reply *r, size_t from, size_t n, const struct reply *leases)
{
    SCOPED(scopes_free) struct scopes s = scopes_of(r);
    json_t *sites = JSON_OF_VEC(&s.sites, json_scope), *hosts = json_array();
    for (size_t i = from; i < from + n && i < s.hosts.n; i++)
        json_array_append_new(hosts, json_scope(&s.hosts.items[i]));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "total", json_scope(&s.all), "finishes",
                     json_finishes(finishes_total(r)), "sites", sites, "hosts", hosts, "leases",
                     json_leases(leases), "unreachable", json_unreachable(r));
}
