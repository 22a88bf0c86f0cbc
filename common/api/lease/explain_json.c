#include "common/api/lease/explain_json.h"

#include <math.h>

#include "common/api/host/gpus_json.h"
#include "common/api/host/hosts_json.h"
#include "common/api/lease/leases_json.h"
#include "common/api/lease/placement_json.h"
#include "common/api/lease/request_json.h"
#include "common/method/deadline/chooser.h"

const struct standing *standing_of(const struct reasoning *why, const char *host)
{
    for (size_t i = 0; i < why->n_standings; i++)
        if (text_equal(why->standings[i].host, host))
            return &why->standings[i];
    return NULL;
}

static json_t *json_rank(const struct standing *s)
{
    return s && s->rank ? json_integer(s->rank) : json_null();
}

static json_t *json_standing(const struct standing *s)
{
    json_t *factors = json_object();
    for (size_t i = 0; i < s->n_factors; i++)
        json_object_set_new(factors, s->factors[i].name, json_figure(s->factors[i].value));
    return json_pack("{s:s, s:o, s:b, s:b, s:o, s:o}", "host", s->host, "rank", json_rank(s), "likely",
                     !s->unlikely, "proven", !s->unproven, "cost", json_figure(s->cost), "factors", factors);
}

static json_t *json_choice(const struct request *asked, const struct choice *c)
{
    return json_pack("{s:s?, s:s, s:s?, s:s?, s:o, s:o, s:o}", "implementation",
                     implementation_name(asked, c->implementation), "site", c->site, "hardware_type",
                     c->hardware_type[0] ? c->hardware_type : NULL, "gpu_type",
                     c->gpu_type[0] ? c->gpu_type : NULL, "index", json_figure(c->index), "psi",
                     json_figure(c->psi), "merit", json_figure(c->merit));
}

static void add_policy(json_t *o, const struct request *asked, const char *host, const struct reply *r)
{
    const struct reasoning *why = r->reasoning;
    if (!why)
        return;
    json_t *hosts = JSON_ARRAY(why->standings, why->n_standings, json_standing), *choices = json_array();
    VEC_EACH (c, &r->choices)
        json_array_append_new(choices, json_choice(asked, c));
    json_object_set_new(o, "policy",
                        json_pack("{s:s, s:s, s:o, s:I, s:o, s:o}", "name", why->policy, "rule", why->rule,
                                  "rank", json_rank(standing_of(why, host)), "of", (json_int_t)why->hosts,
                                  "hosts", hosts, "choices", choices));
}

static json_t *json_load_sum(struct load_sum b)
{
    return json_pack("{s:o, s:o}", "cpu", json_figure(b.cpu), "memory", json_figure(b.memory));
}

static void add_bids(json_t *o, const struct request *r, const struct reply *reply)
{
    json_t *bids = json_array();
    VEC_EACH (p, &reply->proposals) {
        const struct bid *b = &p->candidate_bid.bid;
        json_t *row = json_pack(
            "{s:s, s:s, s:s?, s:b, s:b, s:o, s:o, s:o, s:o, s:o}", "site", p->place.site, "host",
            p->place.host, "reason", p->refusal[0] ? p->refusal : NULL, "candidate", p->candidate && b->fits,
            "chosen", p->chosen, "site_score", json_figure(b->fits ? p->site_score : NAN), "score",
            json_figure(b->fits && p->candidate ? p->score : NAN), "busy", json_load_sum(b->ahead),
            "past_seconds", json_load_sum(b->past), "added_seconds", json_load_sum(b->added));
        json_object_update_new(row, json_plan(p));
        json_array_append_new(bids, row);
    }
    json_object_set_new(o, "deadline",
                        json_pack("{s:s, s:o}", "policy", chooser_named(r->policy)->name, "bids", bids));
}

/* NULL unless the input cannot reach the host's site in time. */
static const char *timing_refusal(const struct host_row *host, const struct reply *reply)
{
    VEC_EACH (p, &reply->proposals)
        if (p->refusal[0] && text_equal(p->place.site, host->site) && text_equal(p->place.host, host->name))
            return p->refusal;
    return NULL;
}

struct explained explained_of(const struct request *asked, const struct host_row *host, const struct reply *r)
{
    return (struct explained){asked, request_implemented(asked, r->last.placement.implementation).demand,
                              host, r, r->explanation};
}

const char *explained_refusal(const struct explained *x)
{
    if (!x->e)
        return host_state_name(x->host->state);
    const char *out_of_reach = timing_refusal(x->host, x->reply);
    return out_of_reach ? out_of_reach : x->e->refusal[0] ? x->e->refusal : NULL;
}

struct gpu_figures explained_gpus(const struct explained *x)
{
    const struct headroom *h = &x->host->headroom;
    struct gpu_figures g = {.total = x->host->inventory.gpus};
    g.free_now = less_or_zero(g.total, h->gpus_used + h->gpus_unmeasured);
    g.leased = less_or_zero(g.free_now, h->gpus_free);
    g.room = h->gpus_free;
    for (size_t i = 0; i < x->e->n_gpus; i++)
        g.room -= g.room && x->e->gpus[i].state == GPU_USE_EXPECTED;
    g.quote = g.room + g.leased;
    return g;
}

const char *explained_limit(const struct explained *x)
{
    const struct demand *d = &x->demand;
    const char *name = d->gpus ? "gpu" : NULL;
    double least = d->gpus ? (double)explained_gpus(x).room / d->gpus : 0;
    EACH_RESOURCE (r) {
        if (!d->amounts.of[r])
            continue;
        double times = (double)x->e->room.of[r] / (double)d->amounts.of[r];
        if (!name || times < least) {
            name = resources[r].name;
            least = times;
        }
    }
    return name;
}

static json_t *json_gpus(const struct explained *x)
{
    struct gpu_figures g = explained_gpus(x);
    return json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:o}", "asked", (int)x->demand.gpus, "total",
                     (int)g.total, "free_now", (int)g.free_now, "quote", (int)g.quote, "leased",
                     (int)g.leased, "room", (int)g.room, "devices",
                     JSON_ARRAY(x->e->gpus, x->e->n_gpus, json_gpu));
}

json_t *json_explained(const struct explained *x)
{
    const struct explanation *e = x->e;
    const struct demand *d = &x->demand;
    json_t *o = json_pack("{s:s, s:s, s:s, s:o, s:b, s:s?, s:o, s:o}", "site", x->host->site, "host",
                          x->host->name, "state", host_state_shown(x->host), "request", json_demand(d),
                          "fits", !explained_refusal(x), "reason", explained_refusal(x), "history_seconds",
                          json_seconds(x->host->headroom.observed_ms), "age_seconds",
                          json_seconds(e ? e->sample_age_ms : x->host->age_ms));
    const char *implementation = implementation_name(x->asked, d->implementation);
    if (implementation)
        json_object_set_new(o, "implementation", json_string(implementation));
    if (x->asked->timing.deadline_ms)
        add_bids(o, x->asked, x->reply);
    else
        add_policy(o, x->asked, x->host->name, x->reply);
    if (!e)
        return o;
    json_t *figures = json_object();
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            json_object_set_new(
                figures, resources[r].name,
                json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "asked", json_amount(r, d->amounts.of[r]),
                          "total", json_amount(r, x->host->inventory.total.of[r]), "free_now",
                          json_amount(r, e->background.of[r]), "quote", json_amount(r, e->quote.of[r]),
                          "leased", json_amount(r, e->held.of[r]), "room", json_amount(r, e->room.of[r])));
    json_object_update_new(o, json_pack("{s:s?, s:o, s:i, s:b, s:o, s:o, s:o}", "limiting",
                                        explained_limit(x), "resources", figures, "gpus_free",
                                        (int)x->host->headroom.gpus_free, "proven", e->proven,
                                        "proof_seconds", json_seconds(e->proof_ms), "confidence",
                                        json_figure(e->confidence), "leases", json_leases(x->reply)));
    if (d->gpus)
        json_object_set_new(o, "gpus", json_gpus(x));
    return o;
}
