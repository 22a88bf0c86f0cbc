#include "common/api/lease/leases_json.h"

#include "common/api/lease/request_json.h"

int64_t lease_time_left(const struct lease *l)
{
    return l->state == LEASE_ACTIVE || l->state == LEASE_HELD ? l->left_ms : 0;
}

bool lease_is_judged(const struct lease *l)
{
    return l->verdict == VERDICT_KEPT || l->verdict == VERDICT_BROKEN;
}

json_t *json_lease(const struct lease *l)
{
    json_t *o = json_pack("{s:s, s:s, s:s, s:s}", "id", l->ticket.id, "owner", l->ticket.owner, "site",
                          l->place.site, "host", l->place.host);
    EACH_RESOURCE (r)
        json_object_set_new(o, resources[r].name, json_amount(r, l->demand.amounts.of[r]));
    json_object_update_new(o, json_demand(&l->demand));
    json_object_update_new(o,
                           json_pack("{s:I, s:o, s:o, s:b, s:s, s:b, s:s, s:o}", "gpus",
                                     (json_int_t)l->demand.gpus, "gpu_ids", json_gpu_ids(l->place.gpu_mask),
                                     "seconds_left", json_seconds(lease_time_left(l)), "proven",
                                     l->place.proven, "state", lease_state_name(l->state), "host_silent",
                                     l->silent, "verdict", verdict_name(l->verdict), "delivered",
                                     lease_is_judged(l) ? json_figure(l->delivered) : json_null()));
    json_object_update_new(o, json_pack("{s:b, s:o, s:s?}", "for_job", l->for_job, "idle_seconds",
                                        l->idle_ms ? json_seconds(l->idle_ms) : json_null(), "cut",
                                        cut_name(l->cut)));
    json_object_update_new(o, json_pack("{s:o, s:o}", "starts_in", json_lead(l->demand.lead_ms), "unlikely",
                                        json_text_or_null(l->doubt)));
    return o;
}

json_t *json_leases(const struct reply *r)
{
    return JSON_OF_VEC(&r->leases, json_lease);
}

json_t *json_released(const char *id, const struct reply *r)
{
    return json_pack("{s:b, s:s, s:o}", "ok", true, "id", id, "leases", json_leases(r));
}
