#include "common/api/lease/request_json.h"

#include <string.h>

static json_t *json_phase(const struct demand_phase *p)
{
    json_t *o = json_pack("{s:o}", "seconds", json_seconds(p->duration_ms));
    EACH_RESOURCE (r)
        if (p->amounts.of[r])
            json_object_set_new(o, resources[r].name, json_amount(r, p->amounts.of[r]));
    return o;
}

json_t *json_lead(int64_t lead_ms)
{
    return json_integer((lead_ms + SECOND_MS - 1) / SECOND_MS);
}

json_t *json_demand(const struct demand *d)
{
    json_t *o = json_object();
    EACH_RESOURCE (r) {
        if (!d->amounts.of[r])
            continue;
        json_object_set_new(o, resources[r].name, json_amount(r, d->amounts.of[r]));
        if (d->own_availability[r] > 0)
            json_object_set_new(o, phrase_of("%s_availability", resources[r].name).text,
                                json_figure(d->own_availability[r]));
    }
    if (d->gpus)
        json_object_set_new(o, "gpus", json_integer(d->gpus));
    if (d->gpus && d->rho > 0)
        json_object_set_new(o, "rho", json_figure(d->rho));
    json_object_set_new(o, "availability", json_figure(d->availability));
    json_object_set_new(o, "seconds", json_seconds(d->duration_ms));
    if (d->lead_ms)
        json_object_set_new(o, "starts_in", json_lead(d->lead_ms));
    if (d->n_phases)
        json_object_set_new(o, "phases", JSON_ARRAY(d->phases, d->n_phases, json_phase));
    return o;
}

static void add_timing(json_t *request, const struct request *r)
{
    const struct timing *t = &r->timing;
    if (!t->deadline_ms)
        return;
    json_object_update_new(request,
                           json_pack("{s:o, s:o, s:I}", "deadline", json_seconds(t->deadline_ms), "work",
                                     json_seconds(t->work_ms), "input_size", (json_int_t)t->input_bytes));
    if (t->input_site[0])
        json_object_set_new(request, "input_from", json_string(t->input_site));
}

json_t *json_request(const struct query *q)
{
    const struct request *r = q->request;
    json_t *o = json_demand(&r->demand);
    if (r->count != 1)
        json_object_set_new(o, "count", json_integer(r->count));
    if (r->n_labels)
        json_object_set_new(o, "labels", json_labels(r->labels, r->n_labels));
    if (q->site[0])
        json_object_set_new(o, "site", json_string(q->site));
    if (r->proven)
        json_object_set_new(o, "proven", json_true());
    if (r->policy[0])
        json_object_set_new(o, "policy", json_string(r->policy));
    add_timing(o, r);
    return o;
}

const char *implementation_name(const struct request *r, uint32_t which)
{
    return which < r->n_implementations ? r->implementations[which].name : NULL;
}

json_t *json_request_in_full(const struct query *q)
{
    json_t *o = json_request(q), *all = q->request->n_implementations ? json_array() : NULL;
    for (size_t i = 0; i < q->request->n_implementations; i++) {
        const struct implementation *each = &q->request->implementations[i];
        json_t *row =
            json_pack("{s:s, s:o}", "name", each->name, "labels", json_labels(each->labels, each->n_labels));
        json_object_update_new(row, json_demand(&each->demand));
        json_array_append_new(all, row);
    }
    if (all)
        json_object_set_new(o, "implementations", all);
    return o;
}

json_t *json_labels(const struct label *labels, size_t n)
{
    json_t *o = json_object();
    for (size_t i = 0; i < n; i++) {
        size_t key = strcspn(labels[i].text, "=");
        json_object_set_new(o, phrase_of("%.*s", (int)key, labels[i].text).text,
                            json_string(labels[i].text + key + 1));
    }
    return o;
}

json_t *json_gpu_ids(uint64_t mask)
{
    json_t *ids = json_array();
    for (int gpu = 0; gpu < GPUS_MAX; gpu++)
        if (mask >> gpu & 1)
            json_array_append_new(ids, json_integer(gpu));
    return ids;
}
