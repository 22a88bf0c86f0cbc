/* The routes of the catalog, of use against quota, and of who did what. */
#include "common/api/catalog/upkeep_json.h"

#include "common/api/catalog/report.h"
#include "common/api/catalog/template.h"
#include "common/api/lease/options.h"
#include "common/os/clock.h"
#include "snschedd/http/routes.h"

static json_t *show_catalog(struct api_call *c)
{
    return json_catalog(&c->reply);
}

static int read_template_name(struct api_call *c, struct error *err)
{
    struct template_row *row = c->own;
    c->query.catalog.template = row;
    return api_read(c, (const struct api_key[]){{"name", parse_name, row->name, .required = true}, {0}}, err);
}

static json_t *show_template(struct api_call *c)
{
    return json_template(c->reply.templates.items);
}

static int read_template(struct api_call *c, struct error *err)
{
    struct template_row *row = c->own;
    json_t *text = NULL;
    bool service = false;
    const struct api_key keys[] = {
        {"name", parse_name, row->name, .required = true},
        {"text", .out = &text, .shape = KEY_JSON, .required = true},
        {"service", parse_bool, .out = &service},
        {"description", parse_note, .out = row->description},
        {0},
    };
    if (api_read(c, keys, err) < 0)
        return -1;
    if (!json_is_string(text))
        return error_set(err, "text: write the file as one string");
    row->kind = service ? TEMPLATE_SERVICE : TEMPLATE_REQUEST;
    row->text = (struct bytes){(const uint8_t *)json_string_value(text), json_string_length(text)};
    c->query.catalog.template = row;
    return template_check(row, "text", err);
}

static json_t *show_change(struct api_call *c)
{
    return json_catalog_changed(c->query.catalog.template->name);
}

static int read_usage(struct api_call *c, struct error *err)
{
    return api_read(c, (const struct api_key[]){{"site", parse_name, .out = c->query.site}, {0}}, err);
}

static json_t *show_usage(struct api_call *c)
{
    return json_usage(&c->reply);
}

static int read_report(struct api_call *c, struct error *err)
{
    struct query *q = &c->query;
    const char *since = "30d", *until = NULL;
    const struct api_key keys[] = {{"since", parse_text, .out = &since},
                                   {"until", parse_text, .out = &until},
                                   {"by", parse_use_by, .out = &q->cpu_use.by},
                                   {"site", parse_name, .out = q->site},
                                   {"host", parse_name, .out = q->host},
                                   {"csv", parse_bool, .out = c->own},
                                   {0}};
    return api_read(c, keys, err) < 0 ? -1 : report_period(since, until, clock_wall_ms(), &q->cpu_use, err);
}

static json_t *show_report(struct api_call *c)
{
    SCOPED(report_free) struct use_report report = report_make(&c->reply, c->query.cpu_use);
    return json_report(&report, &c->reply);
}

/* CSV has no way to say that a site is missing. */
static void answer_with_csv(struct api_call *c)
{
    SCOPED(report_free) struct use_report report = report_make(&c->reply, c->query.cpu_use);
    SCOPED(buf_free) struct buf text = {0};
    report_write_csv(&report, &text);
    if (c->reply.last.n_unreachable)
        api_fail(c, 503, "site %s cannot be reached; ask for JSON, or for one site",
                 c->reply.last.unreachable->text);
    else
        api_answer_bytes(c, 200, "text/csv", bytes_of(&text));
}

static void start_report(struct api_call *c)
{
    api_ask(c, c->query, *(bool *)c->own ? answer_with_csv : api_conclude);
}

static int read_activity(struct api_call *c, struct error *err)
{
    struct query *q = &c->query;
    const struct api_key keys[] = {{"user", parse_note, .out = q->activity.user},
                                   {"last", parse_count, .out = &q->activity.most},
                                   {"before", parse_u64, .out = &q->activity.below},
                                   {0}};
    int result = api_read(c, keys, err);
    q->activity.most = LESSER(q->activity.most, ACTS_KEPT);
    return result;
}

static json_t *show_activity(struct api_call *c)
{
    return json_activity(&c->reply);
}

const struct api_route upkeep_routes[] = {
    {"GET", "/v1/catalog", OP_CATALOG, .show = show_catalog},
    {"GET", "/v1/catalog/show", OP_CATALOG, read_template_name, show_template,
     .size = sizeof(struct template_row)},
    {"POST", "/v1/catalog/add", OP_TEMPLATE_ADD, read_template, show_change,
     .size = sizeof(struct template_row)},
    {"POST", "/v1/catalog/remove", OP_TEMPLATE_REMOVE, read_template_name, show_change,
     .size = sizeof(struct template_row)},
    {"GET", "/v1/usage", OP_USAGE, read_usage, .show = show_usage},
    {"GET", "/v1/report", OP_CPU_USE, read_report, show_report, start_report, .size = sizeof(bool)},
    {"GET", "/v1/activity", OP_ACTIVITY, read_activity, .show = show_activity},
    {0},
};
