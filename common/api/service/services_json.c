#include "common/api/service/services_json.h"

#include "common/api/job/jobs_json.h"
#include "common/api/lease/request_json.h"

static json_t *json_words(const struct bytes *words, size_t n)
{
    json_t *all = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append_new(all, json_word(words[i]));
    return all;
}

static json_t *json_endpoint(const struct replica_row *r)
{
    SCOPED(buf_free) struct buf text = {0};
    if (r->port)
        replica_endpoint(r, &text);
    return json_text_or_null(buf_text(&text));
}

static json_t *json_decision(const struct service_event *e)
{
    return json_pack("{s:o, s:s, s:I, s:o, s:s}", "time", json_time(e->wall_ms), "kind", e->kind, "replicas",
                     (json_int_t)e->replicas, "cpu", json_amount(RESOURCE_CPU, e->cpu), "reason", e->reason);
}

static json_t *json_replica(const struct replica_row *r)
{
    return json_pack("{s:s, s:s, s:I, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "job", r->job, "state",
                     replica_state_name(r->state), "revision", (json_int_t)r->revision, "site",
                     json_text_or_null(r->site), "host", json_text_or_null(r->host), "port",
                     r->port ? json_integer(r->port) : json_null(), "endpoint", json_endpoint(r), "published",
                     r->published, "cpu", json_amount(RESOURCE_CPU, r->cpu), "note",
                     json_text_or_null(r->note));
}

static json_t *json_spec(const struct service_spec *spec)
{
    const struct invocation *v = &spec->invocation;
    struct query asked = {.request = &spec->request};
    TEXT_COPY(asked.site, spec->site);
    json_t *request = json_request(&asked);
    json_object_del(request, "seconds");
    return json_pack(
        "{s:o, s:o, s:o, s:I, s:I, s:o, s:o, s:b, s:o, s:s, s:o, s:s, s:o, s:o}", "command",
        json_words(v->arguments, v->n_arguments), "env", json_words(v->environment, v->n_environment),
        "request", request, "min_replicas", (json_int_t)spec->min_replicas, "max_replicas",
        (json_int_t)spec->max_replicas, "min_cpu", json_amount(RESOURCE_CPU, spec->min_cpu), "max_cpu",
        json_amount(RESOURCE_CPU, spec->max_cpu), "resize_first", spec->resize_first, "latency_target",
        spec->latency_ms ? json_seconds(spec->latency_ms) : json_null(), "scaler", spec->scaler, "period",
        json_seconds(spec->period_ms), "health_check", check_kind_name(spec->checks.kind), "health_path",
        json_text_or_null(spec->checks.health_path), "metrics_path",
        json_text_or_null(spec->checks.metrics_path));
}

json_t *json_service(const struct service_row *row)
{
    json_t *o = json_pack("{s:s, s:s, s:s, s:o, s:I, s:I, s:I, s:o, s:o}", "name", row->spec.name, "owner",
                          row->owner, "state", service_state_name(row->state), "note",
                          json_text_or_null(row->note), "revision", (json_int_t)row->revision, "wanted",
                          (json_int_t)row->wanted, "ready", (json_int_t)row->ready, "cpu",
                          json_amount(RESOURCE_CPU, row->cpu), "created", json_time(row->created_wall_ms));
    json_object_update_new(o, json_spec(&row->spec));
    json_object_set_new(o, "load",
                        json_pack("{s:o, s:o, s:o, s:o}", "source", json_text_or_null(row->source), "rate",
                                  json_figure(row->load.rate), "latency", json_figure(row->load.latency_s),
                                  "cpu_use", json_figure(row->cpu_use)));
    json_object_set_new(o, "last_decision", row->latest.kind[0] ? json_decision(&row->latest) : json_null());
    json_object_set_new(o, "endpoints_file", row->file[0] ? json_sprintf("%s.txt", row->file) : json_null());
    json_object_set_new(o, "discovery_file", row->file[0] ? json_sprintf("%s.json", row->file) : json_null());
    return o;
}

json_t *json_service_in_full(const struct service_row *row)
{
    json_t *o = json_service(row), *replicas = json_array(), *endpoints = json_array(),
           *decisions = JSON_ARRAY(row->events, row->n_events, json_decision);
    for (size_t i = 0; i < row->n_replicas; i++) {
        json_array_append_new(replicas, json_replica(&row->replicas[i]));
        if (row->replicas[i].published)
            json_array_append_new(endpoints, json_endpoint(&row->replicas[i]));
    }
    json_object_update_new(o, json_pack("{s:o, s:o, s:o}", "replicas", replicas, "endpoints", endpoints,
                                        "decisions", decisions));
    return o;
}

json_t *json_services(const struct service_row *rows, size_t n, bool complete)
{
    return json_pack("{s:o, s:b}", "services", JSON_ARRAY(rows, n, json_service), "complete", complete);
}

json_t *json_service_changed(const char *name, const char *result, const struct reply *r)
{
    return json_pack("{s:b, s:s, s:s, s:o}", "ok", true, "name", name, "result", result, "service",
                     r->services.n ? json_service_in_full(r->services.items) : json_null());
}

json_t *json_service_targets(const char *owner, const char *name, const struct replica_row *replicas,
                             size_t n)
{
    json_t *all = json_array();
    for (const struct replica_row *r = replicas; n && r != replicas + n; r++)
        if (r->published)
            json_array_append_new(all, json_pack("{s:[o], s:{s:s, s:s, s:s, s:o, s:s, s:s}}", "targets",
                                                 json_endpoint(r), "labels", "ogive_service", name,
                                                 "ogive_owner", owner, "ogive_replica", r->job,
                                                 "ogive_revision", json_sprintf("%u", r->revision),
                                                 "ogive_site", r->site, "ogive_host", r->host));
    return all;
}

int services_by_name(const void *left, const void *right)
{
    const struct service_row *a = left, *b = right;
    return compare_names(a->owner, a->spec.name, b->owner, b->spec.name);
}
