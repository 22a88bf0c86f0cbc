#include "common/api/lease/calendar.h"

#include "common/api/lease/request_json.h"

int calendar_check(struct request_options *o, int64_t next_hour_ms, struct error *err)
{
    struct request *r = &o->request;
    if (r->start_wall_ms)
        return error_set(err, "a calendar tries every start; leave that out");
    bool has_gpus = r->demand.gpus && r->demand.gpus != GPUS_UNSTATED;
    if (!o->file.path && !has_gpus && !r->demand.amounts.of[RESOURCE_CPU])
        r->demand.amounts.of[RESOURCE_CPU] = IDLE_CPU_LEAST;
    if (request_options_check(o, err) < 0)
        return -1;
    if (r->timing.deadline_ms)
        return error_set(err, "a calendar is for a lease; leave out the deadline");
    if (r->n_implementations > 1)
        return error_set(err, "a calendar is for one implementation; name it with --implementation");
    *r = request_implemented(r, 0);
    r->start_wall_ms = 0;
    r->start_key = 0;
    r->demand.lead_ms = next_hour_ms;
    return 0;
}

uint32_t calendar_silent_hosts(const struct reply *r)
{
    uint32_t hosts = 0;
    VEC_EACH (part, &r->packets) {
        const struct placement_answer *a = &(*part)->m.answer->placement;
        hosts = sum_or_most(hosts, a->n_reasons ? a->reasons->hosts : 0);
    }
    return hosts;
}

json_t *json_calendar(const struct query *q, const struct reply *r)
{
    json_t *hours = json_array();
    for (size_t i = 0; i < WEEK_HOURS; i++) {
        struct calendar_hour h = i < r->hours.n ? r->hours.items[i] : (struct calendar_hour){0};
        json_array_append_new(hours, json_pack("{s:o, s:I, s:o, s:o}", "starts_in",
                                               json_lead(calendar_lead_ms(&q->request->demand, i)), "hosts",
                                               (json_int_t)h.hosts, "cpu", json_amount(RESOURCE_CPU, h.cpu),
                                               "booked_cpu", json_amount(RESOURCE_CPU, h.booked_cpu)));
    }
    json_t *o = json_listing("hours", hours, r), *request = json_request(q);
    json_object_del(request, "starts_in");
    json_object_update_new(o, json_pack("{s:o, s:I, s:I}", "request", request, "silent_hosts",
                                        (json_int_t)calendar_silent_hosts(r), "estimated_hosts",
                                        (json_int_t)r->count));
    return o;
}
