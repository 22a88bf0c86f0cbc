#include "common/api/host/hosts_json.h"

#include "common/api/lease/request_json.h"

const char *host_state_shown(const struct host_row *h)
{
    return h->state == HOST_UP && text_equal(h->headroom.closed, "drained") ? "drained"
                                                                            : host_state_name(h->state);
}

const char *resource_stem(enum resource r)
{
    return r == RESOURCE_MEMORY ? "mem" : resources[r].name;
}

static json_t *json_known(double figure)
{
    return figure > 0 ? json_figure(figure) : json_null();
}

static json_t *json_hardware(const struct inventory *has)
{
    const struct hardware *h = &has->hardware;
    return json_pack("{s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "hardware_type",
                     h->type[0] ? h->type : NULL, "speed", json_figure(inventory_speed(has)), "gpu_speed",
                     json_known(h->gpu_speed), "idle_watts", json_known(h->idle_watts), "peak_watts",
                     json_known(h->peak_watts), "gpu_idle_watts", json_known(h->gpu_idle_watts),
                     "gpu_peak_watts", json_known(h->gpu_peak_watts), "watts_fitted", h->watts_fitted);
}

json_t *json_host(const struct host_row *h)
{
    const struct inventory *has = &h->inventory;
    json_t *o = json_pack("{s:s, s:s, s:s}", "site", h->site, "host", h->name, "state", host_state_shown(h));
    EACH_RESOURCE (r) {
        json_object_set_new(o, phrase_of("%s_total", resource_stem(r)).text,
                            has->total.of[r] ? json_amount(r, has->total.of[r]) : json_null());
        json_object_set_new(o, phrase_of("%s_free", resource_stem(r)).text,
                            has->total.of[r] ? json_amount(r, h->headroom.free.of[r]) : json_null());
    }
    json_object_update_new(o, json_pack("{s:i, s:i, s:s?, s:o, s:o, s:o, s:s?, s:s?, s:o, s:o}", "gpus_total",
                                        (int)has->gpus, "gpus_free", (int)h->headroom.gpus_free, "gpu_type",
                                        has->gpu_type[0] ? has->gpu_type : NULL, "numa_nodes",
                                        has->numa_nodes ? json_integer(has->numa_nodes) : json_null(),
                                        "labels", json_labels(has->labels, has->n_labels), "group",
                                        h->group ? json_integer(h->group) : json_null(), "closed",
                                        h->headroom.closed[0] ? h->headroom.closed : NULL, "reason",
                                        h->headroom.note[0] ? h->headroom.note : NULL, "history_seconds",
                                        json_seconds(h->headroom.observed_ms), "age_seconds",
                                        json_seconds(h->age_ms)));
    json_object_update_new(o, json_pack("{s:o, s:o, s:o}", "closes", json_time(h->headroom.closes_wall_ms),
                                        "opens", json_time(h->headroom.opens_wall_ms), "empty_by",
                                        json_time(h->headroom.empty_wall_ms)));
    json_object_update_new(o, json_pack("{s:i, s:i, s:s?}", "gpus_used", (int)h->headroom.gpus_used,
                                        "gpus_unmeasured", (int)h->headroom.gpus_unmeasured, "runtime",
                                        runtime_name(has->runtime)));
    json_object_update_new(o, json_hardware(has));
    return o;
}

json_t *json_hosts(const struct reply *r)
{
    return JSON_OF_VEC(&r->hosts, json_host);
}

json_t *json_host_forgotten(const struct query *q)
{
    return json_pack("{s:b, s:s, s:s}", "ok", true, "site", q->site, "host", q->host);
}
