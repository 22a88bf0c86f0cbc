/* The routes about one host. */
#include <math.h>

#include "common/api/host/find.h"
#include "common/api/host/hosts_json.h"
#include "common/api/json.h"
#include "common/api/lease/explain_json.h"
#include "common/wire/reply.h"
#include "snschedd/http/find.h"
#include "snschedd/http/request.h"
#include "snschedd/http/routes.h"

static json_t *json_steps(struct series s, enum resource r, int64_t from_s, int64_t step_s, int64_t n)
{
    json_t *steps = json_array();
    for (int64_t at_s = from_s; at_s < from_s + n * step_s; at_s += step_s) {
        float free = series_over(s, r, at_s, at_s + step_s);
        json_array_append_new(steps, isnan(free) ? json_null() : json_amount(r, amount_from_slot(free)));
    }
    return steps;
}

/* The last `for_ms` of an export, in steps of at least `step_ms` and of whole slots. */
static json_t *json_history(const struct host_row *host, const struct reply *r, int64_t for_ms,
                            int64_t step_ms)
{
    struct history h = r->slots.n ? history_join(r->slots.items, r->slots.n) : history_start(60, 0);
    int64_t slot_ms = h.slot_s * SECOND_MS, slots = GREATER((step_ms + slot_ms - 1) / slot_ms, 1);
    int64_t step_s = slots * h.slot_s, known = 0;
    EACH_RESOURCE (each) {
        struct series s = history_series(&h, each);
        int64_t first = s.end - (int64_t)s.n;
        while (first < s.end && isnan(series_at(s, first)))
            first++;
        known = GREATER(known, s.end - first);
    }
    int64_t n = LESSER(known, (for_ms + slot_ms - 1) / slot_ms) / slots,
            from_s = h.end * h.slot_s - n * step_s;
    json_t *o = json_pack("{s:s, s:s, s:o, s:I, s:I}", "site", host->site, "host", host->name, "start",
                          n ? json_integer(from_s) : json_null(), "step_seconds", (json_int_t)step_s,
                          "slot_seconds", (json_int_t)h.slot_s);
    EACH_RESOURCE (each) {
        uint64_t total = host->inventory.total.of[each];
        json_object_set_new(o, phrase_of("%s_total", resource_stem(each)).text,
                            total ? json_amount(each, total) : json_null());
        json_object_set_new(o, phrase_of("%s_free", resource_stem(each)).text,
                            total ? json_steps(history_series(&h, each), each, from_s, step_s, n)
                                  : json_null());
    }
    history_free(&h);
    return o;
}

/* One gateway may drop its stale row while another hears the host. A second round brings out the refusal. */
enum { FORGET_ROUNDS = 2 };

struct host_call {
    struct host_search search;
    unsigned rounds;
    int64_t for_ms, step_ms;
};

struct explain_call {
    struct host_search search;
    struct request_options options;
};

static void find_and_ask(struct api_call *c)
{
    api_find_host(c, api_ask_and_show);
}

static int read_explain(struct api_call *c, struct error *err)
{
    struct explain_call *x = c->own;
    const struct api_key keys[] = {{"host", parse_text, &x->search.typed, .required = true}, {0}};
    request_options_prepare(&x->options, OP_EXPLAIN);
    if (api_read_request(c, &x->options, REQUEST_ALL, keys, err) < 0 ||
        request_options_check(&x->options, err) < 0)
        return -1;
    c->query = x->options.query;
    return api_name_host(c, err);
}

static void ask_unless_silent(struct api_call *c)
{
    const struct host_search *s = c->own;
    (s->row->state == HOST_UP ? api_ask_and_show : api_conclude)(c);
}

static void start_explain(struct api_call *c)
{
    api_find_host(c, ask_unless_silent);
}

static json_t *show_explain(struct api_call *c)
{
    const struct host_search *s = c->own;
    struct explained x = explained_of(c->query.request, s->row, &c->reply);
    return json_explained(&x);
}

static void free_explain(struct api_call *c)
{
    request_options_free(&((struct explain_call *)c->own)->options);
}

static json_t *show_forgotten(struct api_call *c)
{
    return json_host_forgotten(&c->query);
}

static int read_forget(struct api_call *c, struct error *err)
{
    return api_read_host(c, NULL, err);
}

static api_step forget;

static void check_forgotten(struct api_call *c)
{
    struct host_call *h = c->own;
    if (!c->reply.hosts.n)
        api_conclude(c);
    else if (++h->rounds < FORGET_ROUNDS)
        forget(c);
    else
        api_fail(c, 503, "a gateway still lists %s/%s; try again", c->query.site, c->query.host);
}

static void look_again(struct api_call *c)
{
    if (c->reply.last.outcome == OUTCOME_REFUSED)
        api_fail_as_replied(c);
    else
        api_ask(c, host_name_query(&c->query), check_forgotten);
}

static void forget(struct api_call *c)
{
    api_ask(c, c->query, look_again);
}

static void start_forget(struct api_call *c)
{
    api_find_host(c, forget);
}

static int read_history(struct api_call *c, struct error *err)
{
    struct host_call *h = c->own;
    const struct api_key keys[] = {{"for", parse_period, &h->for_ms, .unit = "s"},
                                   {"step", parse_period, &h->step_ms, .unit = "s"},
                                   {0}};
    h->for_ms = RECENT_MS;
    if (api_read_host(c, keys, err) < 0)
        return -1;
    return h->step_ms <= DAY_MS ? 0 : error_set(err, "step: the longest is 1d");
}

static json_t *show_history(struct api_call *c)
{
    const struct host_call *h = c->own;
    return json_history(h->search.row, &c->reply, h->for_ms, h->step_ms);
}

#define HOST_CALL .size = sizeof(struct host_call)

const struct api_route host_routes[] = {
    {"POST", "/v1/explain", OP_EXPLAIN, read_explain, show_explain, start_explain,
     .size = sizeof(struct explain_call), free_explain},
    {"GET", "/v1/history", OP_EXPORT, read_history, show_history, find_and_ask, HOST_CALL},
    {"POST", "/v1/forget", OP_FORGET, read_forget, show_forgotten, start_forget, HOST_CALL},
    {0},
};
