#include "common/api/lease/placement_json.h"

#include "common/api/lease/request_json.h"

static json_t *json_places(const struct reply *r)
{
    json_t *hosts = json_array();
    VEC_EACH (p, &r->places) {
        json_t *host = json_pack("{s:s, s:s, s:b}", "site", p->site, "host", p->host, "proven", p->proven);
        if (p->gpu_mask)
            json_object_set_new(host, "gpu_ids", json_gpu_ids(p->gpu_mask));
        json_array_append_new(hosts, host);
    }
    return hosts;
}

static json_t *json_offer(const struct offer *offer, const struct request *asked)
{
    json_t *o = json_pack("{s:o}", "site", json_text_or_null(offer->site));
    json_object_update_new(o, json_demand(&offer->demand));
    if (asked->count != 1)
        json_object_set_new(o, "count", json_integer(offer->count));
    if (offer->holds > 0)
        json_object_set_new(o, "full_amounts",
                            json_pack("{s:o, s:o}", "site", json_text_or_null(offer->holds_site),
                                      "availability", json_figure(offer->holds)));
    return o;
}

json_t *json_plan(const struct proposal *p)
{
    const struct bid *b = &p->candidate_bid.bid;
    json_t *path = json_array();
    for (size_t i = 0; i < p->n_path; i++)
        json_array_append_new(path, json_string(p->path[i].text));
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "path", path, "bandwidth",
                     p->bandwidth ? json_integer((json_int_t)p->bandwidth) : json_null(), "transfer_seconds",
                     json_seconds(b->transfer_ms), "run_seconds", json_seconds(b->run_ms), "ends_in_seconds",
                     b->finish_ms ? json_seconds(b->finish_ms) : json_null());
}

bool placement_is_blind(const struct query *q, const struct reply *r)
{
    return q->op == OP_LEASE && !q->fresh && r->last.outcome == OUTCOME_DONE && r->last.n_unreachable;
}

struct request placement_request(const struct query *q, const struct reply *r, const char **implementation)
{
    uint32_t which =
        r->leases.n ? r->leases.items[0].demand.implementation : r->last.placement.implementation;
    *implementation = implementation_name(q->request, which);
    struct request request = request_implemented(q->request, which);
    /* A renewal asks only for changes, and a retry may find a lease that has been renewed since. */
    if (r->leases.n) {
        request.demand = request.timing.deadline_ms ? request.demand : r->leases.items[0].demand;
        request.count = r->leases.items[0].ticket.count;
    }
    return request;
}

json_t *json_placement(const struct query *q, const struct reply *r)
{
    if (q->op == OP_RENEW && !r->leases.n)
        return json_failure(r->last.text);
    const char *implementation;
    struct request request = placement_request(q, r, &implementation);
    struct query shown = *q;
    shown.request = &request;
    const struct answer *a = &r->last;
    bool ok = a->outcome == OUTCOME_DONE;
    json_t *o = json_pack("{s:b}", "ok", ok);
    if (q->ticket && (ok || q->op == OP_RENEW))
        json_object_set_new(o, "id", json_string(q->ticket->id));
    json_object_set_new(o, "request", json_request(&shown));
    if (implementation)
        json_object_set_new(o, "implementation", json_string(implementation));
    if (ok) {
        json_object_set_new(o, "hosts", json_places(r));
        if (q->op != OP_MATCH || request.demand.lead_ms)
            json_object_set_new(o, "starts_in", json_lead(request.demand.lead_ms));
        if (r->proposals.n)
            json_object_set_new(o, "plan", json_plan(r->proposals.items));
        if (placement_is_blind(q, r))
            json_object_set_new(o, "unreachable", json_unreachable(r));
        return o;
    }
    json_t *reasons = json_object();
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        json_object_set_new(reasons, a->placement.reasons[i].name,
                            json_integer(a->placement.reasons[i].hosts));
    json_object_set_new(o, "reasons", reasons);
    json_object_set_new(o, "unreachable", json_unreachable(r));
    json_object_set_new(o, "counter_offer",
                        a->placement.n_offers ? json_offer(a->placement.offers, &request) : json_null());
    const struct later *later = a->placement.n_laters ? a->placement.laters : NULL;
    json_object_set_new(o, "later",
                        later ? json_pack("{s:o, s:o}", "site", json_text_or_null(later->site), "starts_in",
                                          json_lead(later->lead_ms))
                              : json_null());
    if (a->text[0])
        json_object_set_new(o, "detail", json_string(a->text));
    return o;
}
