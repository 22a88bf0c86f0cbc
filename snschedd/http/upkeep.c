/* The routes of the catalog, of use against quota, and of who did what. */
#include "common/api/catalog/upkeep_json.h"

#include "common/api/catalog/template.h"
#include "common/api/lease/options.h"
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
    {"GET", "/v1/activity", OP_ACTIVITY, read_activity, .show = show_activity},
    {0},
};
