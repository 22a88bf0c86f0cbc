/* The routes that find, hold and give back capacity. */
#include <inttypes.h>

#include "common/api/lease/calendar.h"
#include "common/api/lease/leases_json.h"
#include "common/api/lease/placement_json.h"
#include "common/os/clock.h"
#include "snschedd/http/request.h"
#include "snschedd/http/routes.h"

static int read_placement(struct api_call *c, unsigned parts, const struct api_key *keys, struct error *err)
{
    struct request_options *o = c->own;
    request_options_prepare(o, c->route->op);
    if (api_read_request(c, o, parts, keys, err) < 0 || request_options_check(o, err) < 0)
        return -1;
    c->query = o->query;
    c->query.ticket = c->route->op == OP_MATCH ? NULL : &c->ticket;
    return 0;
}

static int read_match(struct api_call *c, struct error *err)
{
    struct request_options *o = c->own;
    const struct api_key keys[] = {{"all", parse_bool, .out = &o->query.search.every_host}, {0}};
    return read_placement(c, REQUEST_ALL, keys, err);
}

static int read_lease(struct api_call *c, struct error *err)
{
    struct request_options *o = c->own;
    const struct api_key keys[] = {
        {"id", parse_name, .out = c->ticket.id}, {"cgroup", parse_cgroup, .out = o->query.cgroup}, {0}};
    if (read_placement(c, REQUEST_ALL, keys, err) < 0)
        return -1;
    c->query.fresh = !c->ticket.id[0];
    if (c->query.fresh)
        TEXT_COPY(c->ticket.id, phrase_of("%016" PRIx64, c->random).text);
    return 0;
}

static int read_renew(struct api_call *c, struct error *err)
{
    struct request_options *o = c->own;
    const struct api_key keys[] = {{"id", parse_name, c->ticket.id, .required = true},
                                   {"cgroup", parse_cgroup, .out = o->query.cgroup},
                                   {0}};
    return read_placement(c, REQUEST_DEMAND, keys, err);
}

static json_t *show_placement(struct api_call *c)
{
    if (c->query.op == OP_MATCH)
        c->status = 200; /* It asked a question, and no is an answer. */
    return json_placement(&c->query, &c->reply);
}

/* After a failure the lease may exist, so the caller needs its id. */
static void hear_lease(struct api_call *c)
{
    const struct answer *a = &c->reply.last;
    if (a->outcome == OUTCOME_DONE || a->outcome == OUTCOME_REFUSED) {
        api_conclude(c);
    } else if (a->outcome == OUTCOME_FAILED && !a->obstacle) {
        json_t *o = json_failure(a->text);
        json_object_set_new(o, "id", json_string(c->ticket.id));
        api_answer(c, 503, o);
    } else {
        api_fail_as_replied(c);
    }
}

static void start_lease(struct api_call *c)
{
    api_try(c, c->query, hear_lease, NULL);
}

static int read_release(struct api_call *c, struct error *err)
{
    const struct api_key keys[] = {{"id", parse_name, c->ticket.id, .required = true},
                                   {"owner", parse_owner, .out = c->ticket.owner},
                                   {0}};
    c->query.ticket = &c->ticket;
    return api_read(c, keys, err);
}

static json_t *show_release(struct api_call *c)
{
    return json_released(c->ticket.id, &c->reply);
}

/* Its hours are whole in UTC, unless the caller's zone is off by a part of one. */
static int read_calendar(struct api_call *c, struct error *err)
{
    struct request_options *o = c->own;
    int64_t next_hour_ms = HOUR_MS - clock_wall_ms() % HOUR_MS;
    const struct api_key keys[] = {{"next_hour_in", parse_period, &next_hour_ms, .unit = "s"}, {0}};
    const struct api_key parameters[] = {
        {.more = keys},
        {"cpu", resources[RESOURCE_CPU].parse, .out = &o->request.demand.amounts.of[RESOURCE_CPU]},
        {"memory", parse_bytes, &o->request.demand.amounts.of[RESOURCE_MEMORY], .unit = "B"},
        {"for", parse_period, &o->request.demand.duration_ms, .unit = "s"},
        {"site", parse_name, .out = o->query.site},
        {0}};
    request_options_prepare(o, OP_CALENDAR);
    if ((text_equal(c->route->method, "GET") ? api_read(c, parameters, err)
                                             : api_read_request(c, o, REQUEST_ALL, keys, err)) < 0)
        return -1;
    if (next_hour_ms > HOUR_MS)
        return error_set(err, "next_hour_in is at most 3600 seconds");
    if (calendar_check(o, next_hour_ms, err) < 0)
        return -1;
    c->query = o->query;
    return 0;
}

static json_t *show_calendar(struct api_call *c)
{
    return json_calendar(&c->query, &c->reply);
}

static void free_placement(struct api_call *c)
{
    request_options_free(c->own);
}

#define PLACEMENT .size = sizeof(struct request_options), .free = free_placement

const struct api_route lease_routes[] = {
    {"POST", "/v1/match", OP_MATCH, read_match, show_placement, PLACEMENT},
    {"POST", "/v1/lease", OP_LEASE, read_lease, show_placement, start_lease, PLACEMENT},
    {"POST", "/v1/renew", OP_RENEW, read_renew, show_placement, PLACEMENT},
    {"GET", "/v1/calendar", OP_CALENDAR, read_calendar, show_calendar, PLACEMENT},
    {"POST", "/v1/calendar", OP_CALENDAR, read_calendar, show_calendar, PLACEMENT},
    {"POST", "/v1/release", OP_RELEASE, read_release, .show = show_release},
    {0},
};
