/* `ogive forecast`. The models are fitted here, so that neither the host nor a scheduler pays for them. */
#include "common/api/host/forecast.h"
#include "client/commands/commands.h"
#include "client/commands/forecast/show.h"
#include "client/commands/shared/ask.h"
#include "common/api/host/forecast_json.h"
#include "common/api/host/series_file.h"
#include "common/os/file.h"

struct forecast_args {
    const char *host, *csv, *time_column, *value_column, *svg;
    enum resource resource;
    struct forecast_request request;
    struct query query;
};

static int check_options(const struct client *c, const struct forecast_args *o)
{
    if (!o->host == !o->csv)
        return client_fail(c, STATUS_USAGE, "name either a HOST or a --csv FILE");
    if (o->host && (o->time_column || o->value_column))
        return client_fail(c, STATUS_USAGE,
                           "--column and --time-column go with --csv; for a host, use --resource");
    if (o->csv && (o->resource != RESOURCE_COUNT || o->query.site[0]))
        return client_fail(c, STATUS_USAGE, "--resource and --site go with a HOST; for a file, use --column");
    return STATUS_DONE;
}

static int read_host(struct client *c, struct forecast_args *o, struct readings *out)
{
    SCOPED(reply_free) struct reply found = {0}, history = {0};
    struct error err;
    int status = client_find_host(c, o->host, &o->query, &found);
    if (status == STATUS_DONE)
        status = client_ask(c, o->query, &history);
    if (status == STATUS_DONE &&
        readings_from_host(history.slots.items, history.slots.n, found.hosts.items[0].inventory.total,
                           o->resource == RESOURCE_COUNT ? RESOURCE_CPU : o->resource, out, &err) < 0)
        status = client_fail(c, STATUS_FAILED, "host %s/%s: %s", o->query.site, o->query.host, err.text);
    return status;
}

static int report(const struct client *c, const struct forecast_args *o, const struct forecast_report *p,
                  const char *subject)
{
    if (o->svg) {
        SCOPED(buf_free) struct buf picture = {0};
        struct error err;
        forecast_report_draw(p, subject, &picture);
        int result = file_write(o->svg, picture.data, picture.size, 0644, FILE_CACHED, &err);
        if (result < 0)
            return client_fail(c, STATUS_FAILED, "%s", err.text);
    }
    if (c->json)
        json_print(json_forecast(p, o->host ? o->query.site : NULL, o->host ? o->query.host : NULL));
    else
        forecast_report_print(p, subject);
    return STATUS_DONE;
}

static int forecast(const struct client *c, const struct forecast_args *o, struct readings *r)
{
    struct phrase host = phrase_of("%s/%s", o->query.site, o->query.host);
    const char *subject = o->csv ? o->csv : host.text;
    struct error err;
    struct forecast_report_terms terms;
    struct forecast_report p;
    if (forecast_request_apply(&o->request, r, &terms, &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s: %s", subject, err.text);
    if (forecast_report_make(r, terms, &p, &err) < 0)
        return client_fail(c, o->csv ? STATUS_USAGE : STATUS_FAILED, "%s: %s", subject, err.text);
    int status = report(c, o, &p, subject);
    forecast_report_free(&p);
    return status;
}

int command_forecast(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive forecast",
        "Forecasts what a host will use beside Ogive's leases, or any series in a CSV file. It shows an "
        "interval,\n"
        "a plot, and each method's error on a rolling backtest.",
        "  ogive forecast n7 --horizon 4h --step 5m\n  ogive forecast --csv requests.csv --horizon 60 --svg "
        "requests.svg\n",
    };
    SCOPED(client_close) struct client c = {0};
    struct forecast_args o = {.resource = RESOURCE_COUNT, .query.op = OP_EXPORT};
    const struct option options[] = {
        {"HOST", NULL, parse_text, &o.host, .help = "Its name, or SITE/NAME"},
        {"--site", "SITE", parse_name, o.query.site, .help = "Its site, if several have such a host"},
        {"--resource", "NAME", parse_resource, &o.resource, .help = "cpu (default), memory, disk or network"},
        {"--csv", "FILE", parse_text, &o.csv,
         .help = "A file with a time column and a value column, instead of a host"},
        {"--column", "NAME", parse_text, &o.value_column,
         .help = "Its values, by heading or number, if that is not clear"},
        {"--time-column", "NAME", parse_text, &o.time_column, .help = "Its times, likewise"},
        {.more = forecast_request_options(&o.request)},
        {"--svg", "FILE", parse_text, &o.svg, .help = "Save the plot"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    SCOPED(readings_free) struct readings r = {0};
    struct error err;
    int status = check_options(&c, &o);
    if (status == STATUS_DONE && o.host)
        status = read_host(&c, &o, &r);
    else if (status == STATUS_DONE && series_file_read(o.csv, o.time_column, o.value_column, &r, &err) < 0)
        status = client_fail(&c, STATUS_USAGE, "%s", err.text);
    client_close(&c);
    return status ? status : forecast(&c, &o, &r);
}
