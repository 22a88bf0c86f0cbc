/* The routes of `ogive service`. */
#include "common/api/service/services_json.h"

#include <math.h>

#include "common/api/catalog/template.h"
#include "common/api/service/changes.h"
#include "common/api/service/spec.h"
#include "common/os/clock.h"
#include "snschedd/http/routes.h"

#define POLL_MS 100
/* Most replicas end on TERM at once, and the rest on KILL. */
#define DELETE_MS (STOP_GRACE_MS + 2 * SECOND_MS)

struct service_call {
    struct config file;
    struct service_spec spec;
    struct rescaling bounds;
    struct service_load load;
    bool endpoints;
    int64_t wait_ms, until_ms;
    struct phrase result;
};

static int read_list(struct api_call *c, struct error *err)
{
    const struct api_key keys[] = {
        {"all", parse_bool, .out = &c->query.services.everyones}, {.more = page_keys(&c->page)}, {0}};
    return api_read(c, keys, err);
}

static struct cursor service_cursor(const void *row)
{
    const struct service_row *s = row;
    return cursor_of("%s/%s", s->owner, s->spec.name);
}

static json_t *show_list(struct api_call *c)
{
    struct reply *r = &c->reply;
    VEC_SORT(&r->services, services_by_name);
    struct span s = PAGE_SPAN(&c->page, &r->services, service_cursor);
    return page_mark(&c->page, &s, json_services(s.n ? r->services.items + s.from : NULL, s.n, true));
}

static int read_name(struct api_call *c, const struct api_key *more, struct error *err)
{
    const struct api_key keys[] = {{"name", parse_service_name, c->ticket.id, .required = true},
                                   {"owner", parse_owner, .out = c->ticket.owner},
                                   {.more = more},
                                   {0}};
    c->query.ticket = &c->ticket;
    return api_read(c, keys, err);
}

static int read_show(struct api_call *c, struct error *err)
{
    struct service_call *s = c->own;
    const struct api_key keys[] = {{"endpoints", parse_bool, .out = &s->endpoints}, {0}};
    return read_name(c, keys, err);
}

static json_t *show_one(struct api_call *c)
{
    const struct service_call *s = c->own;
    const struct service_row *row = c->reply.services.items;
    return s->endpoints ? json_service_targets(row->owner, row->spec.name, row->replicas, row->n_replicas)
                        : json_service_in_full(row);
}

/* A file wants units, where a body may give bytes and seconds as numbers. */
static void add_units(json_t *spec)
{
    static const struct {
        const char *section, *key, *unit;
    } quantities[] = {
        {NULL, "memory", "B"},           {NULL, "disk", "B"},           {NULL, "network", "bit"},
        {NULL, "latency", "s"},          {NULL, "period", "s"},         {NULL, "settle", "s"},
        {NULL, "stop_delay", "s"},       {"health", "every", "s"},      {"health", "timeout", "s"},
        {"health", "start_within", "s"}, {"health", "lost_after", "s"}, {"rollout", "steady", "s"},
    };
    for (size_t i = 0; i < LENGTH(quantities); i++) {
        json_t *holder = quantities[i].section ? json_object_get(spec, quantities[i].section) : spec;
        json_t *value = json_object_get(holder, quantities[i].key);
        if (json_is_number(value))
            json_object_set_new(holder, quantities[i].key,
                                json_string(api_number_text(value, quantities[i].unit).text));
    }
}

/* The caller frees it. */
static char *spec_text(const struct api_call *c, json_t *spec, struct error *err)
{
    if (json_is_string(spec))
        return alloc_string(json_string_value(spec));
    if (json_is_object(spec)) {
        add_units(spec);
        return json_dumps(spec, JSON_STYLE | JSON_INDENT(1));
    }
    if (!spec && c->template)
        return template_text(c->template, TEMPLATE_SERVICE, err);
    error_format(err, "spec: write an object, or the text of a service's file");
    return NULL;
}

static int read_apply(struct api_call *c, struct error *err)
{
    struct service_call *s = c->own;
    char template[NAME_SIZE] = "";
    json_t *spec = NULL;
    const struct api_key keys[] = {
        {"spec", .out = &spec, .shape = KEY_JSON},
        {"template", parse_name, .out = template},
        {"name", parse_service_name, .out = c->ticket.id},
        {"wait", parse_period, &s->wait_ms, .unit = "s"},
        {0},
    };
    if (api_read(c, keys, err) < 0)
        return -1;
    if (!spec == !template[0])
        return error_set(err, "give a spec or a template, and not both");
    SCOPED_FREE char *text = spec_text(c, spec, err);
    int result =
        text ? service_spec_parse(spec ? "spec" : c->template->name, text, &s->file, &s->spec, err) : -1;
    if (c->ticket.id[0])
        TEXT_COPY(s->spec.name, c->ticket.id);
    TEXT_COPY(c->ticket.id, s->spec.name);
    TEXT_COPY(c->query.site, s->spec.site);
    c->query.ticket = &c->ticket;
    c->query.apply.spec = &s->spec;
    return result;
}

static int read_scale(struct api_call *c, struct error *err)
{
    struct service_call *s = c->own;
    struct scale_wish wish = {-1, -1, -1, 0};
    const struct api_key keys[] = {
        {"replicas", parse_selected, .out = &wish.exactly}, {"min", parse_selected, .out = &wish.least},
        {"max", parse_selected, .out = &wish.most},         {"cpu", parse_replica_size, .out = &wish.cpu},
        {"wait", parse_period, &s->wait_ms, .unit = "s"},   {0},
    };
    c->query.scale.rescaling = &s->bounds;
    return read_name(c, keys, err) < 0 ? -1 : scale_wish_check(wish, &s->bounds, err);
}

static int read_report(struct api_call *c, struct error *err)
{
    struct service_call *s = c->own;
    const struct api_key keys[] = {{"rate", parse_request_rate, .out = &s->load.rate},
                                   {"latency", parse_latency, .out = &s->load.latency_s},
                                   {0}};
    s->load = (struct service_load){NAN, NAN};
    c->query.report.load = &s->load;
    return read_name(c, keys, err) < 0 ? -1 : service_load_check(s->load, err);
}

static int read_delete(struct api_call *c, struct error *err)
{
    ((struct service_call *)c->own)->wait_ms = DELETE_MS;
    return read_name(c, NULL, err);
}

static bool is_pending(const struct api_call *c)
{
    const struct service_row *row = c->reply.services.items;
    return row && (c->route->op == OP_DELETE || !service_is_settled(row));
}

static api_step look_again;

static void await_effect(struct api_call *c)
{
    const struct service_call *s = c->own;
    struct error err;
    if (c->reply.last.outcome == OUTCOME_FAILED)
        api_fail_as_replied(c);
    else if (is_pending(c) && clock_boot_ms() < s->until_ms)
        api_pause(c, POLL_MS, look_again, NULL);
    else if (c->route->op != OP_DELETE && s->wait_ms &&
             service_check_outcome(c->ticket.id, c->reply.services.items, &err) < 0)
        api_fail(c, 409, "%s", err.text);
    else
        api_conclude(c);
}

static void look_again(struct api_call *c)
{
    api_try(c, (struct query){.op = OP_SERVICES, .ticket = &c->ticket}, await_effect, NULL);
}

static void hear_change(struct api_call *c)
{
    struct service_call *s = c->own;
    s->result = phrase_of("%.60s", c->route->op == OP_DELETE ? "deleted" : c->reply.last.text);
    s->until_ms = clock_boot_ms() + s->wait_ms;
    (c->reply.last.outcome == OUTCOME_REFUSED ? api_fail_as_replied : await_effect)(c);
}

static void start_change(struct api_call *c)
{
    api_ask(c, c->query, hear_change);
}

static json_t *show_change(struct api_call *c)
{
    const struct service_call *s = c->own;
    if (s->wait_ms && c->route->op != OP_DELETE && is_pending(c))
        c->status = 202;
    return json_service_changed(c->ticket.id, s->result.text, &c->reply);
}

static void free_call(struct api_call *c)
{
    config_free(&((struct service_call *)c->own)->file);
}

#define CHANGE show_change, start_change, sizeof(struct service_call), free_call

const struct api_route service_routes[] = {
    {"GET", "/v1/service/list", OP_SERVICES, read_list, .show = show_list},
    {"GET", "/v1/service/show", OP_SERVICES, read_show, show_one, .size = sizeof(struct service_call)},
    {"POST", "/v1/service/apply", OP_APPLY, read_apply, CHANGE},
    {"POST", "/v1/service/scale", OP_SCALE, read_scale, CHANGE},
    {"POST", "/v1/service/report", OP_REPORT, read_report, CHANGE},
    {"POST", "/v1/service/delete", OP_DELETE, read_delete, CHANGE},
    {0},
};
