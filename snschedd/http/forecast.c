/* A host's forecast. The command fits its models where it runs; here the scheduler does, off its loop. */
#include "common/api/host/forecast.h"
#include "common/api/host/forecast_json.h"
#include "snschedd/http/find.h"
#include "snschedd/http/routes.h"

struct forecast_call {
    struct host_search search;
    enum resource resource;
    struct forecast_request request;
    struct readings readings;
    struct forecast_report forecast_report;
    bool made;
    unsigned failure; /* A status, with `why`. */
    struct error why;
};

static int read_forecast(struct api_call *c, struct error *err)
{
    struct forecast_call *f = c->own;
    struct api_key keys[LENGTH(f->request.options) + 1] = {{"resource", parse_resource, .out = &f->resource}};
    size_t n = 1;
    for (const struct option *o = forecast_request_options(&f->request); o->name; o++) {
        keys[n++] = (struct api_key){o->name + 2, o->parse, .out = o->out};
        if (o->fallback && o->parse(o->fallback, o->out, err) < 0)
            return -1;
    }
    return api_read_host(c, keys, err);
}

static void fit(struct api_call *c)
{
    struct forecast_call *f = c->own;
    struct forecast_report_terms terms;
    if (readings_from_host(c->reply.slots.items, c->reply.slots.n, f->search.row->inventory.total,
                           f->resource, &f->readings, &f->why) < 0) {
        f->failure = 409;
    } else if (forecast_request_apply(&f->request, &f->readings, &terms, &f->why) < 0) {
        f->failure = 400;
    } else {
        f->made = forecast_report_make(&f->readings, terms, &f->forecast_report, &f->why) == 0;
        f->failure = f->made ? 0 : 409;
    }
}

static void report(struct api_call *c)
{
    struct forecast_call *f = c->own;
    api_reword(&f->why);
    if (f->failure)
        api_fail(c, f->failure, "%s/%s: %s", c->query.site, c->query.host, f->why.text);
    else
        api_conclude(c);
}

static void queue_fitting(struct api_call *c)
{
    api_work(c, LANE_COMPUTING, fit, report);
}

static void fetch_history(struct api_call *c)
{
    api_ask(c, c->query, queue_fitting);
}

static void start_forecast(struct api_call *c)
{
    api_find_host(c, fetch_history);
}

static json_t *show_forecast(struct api_call *c)
{
    const struct forecast_call *f = c->own;
    return json_forecast(&f->forecast_report, c->query.site, c->query.host);
}

static void free_forecast(struct api_call *c)
{
    struct forecast_call *f = c->own;
    if (f->made)
        forecast_report_free(&f->forecast_report);
    readings_free(&f->readings);
}

const struct api_route forecast_routes[] = {
    {"GET", "/v1/forecast", OP_EXPORT, read_forecast, show_forecast, start_forecast,
     sizeof(struct forecast_call), free_forecast},
    {0},
};
