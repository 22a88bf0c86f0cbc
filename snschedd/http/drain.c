/* The routes that drain and undrain hosts. */
#include "common/api/host/drain.h"
#include "common/api/host/find.h"
#include "common/api/lease/options.h"
#include "common/os/times.h"
#include "snschedd/http/find.h"
#include "snschedd/http/keys.h"
#include "snschedd/http/routes.h"

struct drain_call {
    struct drain_plan plan;
    size_t found, asked;
};

static int read_drain(struct api_call *c, struct error *err)
{
    struct drain_plan *plan = &((struct drain_call *)c->own)->plan;
    const struct api_key times[] = {{"at", parse_zoned_time, .out = &plan->at_wall_ms},
                                    {"deadline", parse_zoned_time, .out = &plan->deadline_wall_ms},
                                    {0}};
    const struct api_key keys[] = {{"host", parse_drain_targets, .out = plan},
                                   {"hosts", parse_drain_targets, plan, .shape = KEY_WORDS},
                                   {"site", parse_name, .out = c->query.site},
                                   {"reason", parse_note, .out = c->query.drain.note},
                                   {.more = c->query.op == OP_DRAIN ? times : NULL},
                                   {0}};
    if (api_read(c, keys, err) < 0)
        return -1;
    if (drain_plan_complete(plan, c->query.site, err) < 0) {
        api_reword(err);
        return -1;
    }
    /* A viewer's attempt is logged by this query. */
    c->query = drain_query_for(plan, plan->targets.items, c->query);
    return 0;
}

static json_t *show_drain(struct api_call *c)
{
    const struct drain_call *d = c->own;
    struct error err;
    c->status = drain_failure(&d->plan, &err) ? 503 : 200;
    return json_drained(&d->plan, c->query.op);
}

static api_step go_on;

static void hear_change(struct api_call *c)
{
    struct drain_call *d = c->own;
    const struct answer *a = &c->reply.last;
    if (a->outcome != OUTCOME_DONE)
        TEXT_COPY(d->plan.targets.items[d->asked].failure, a->text[0] ? a->text : "it refused");
    /* Where nothing has changed, the status says why. */
    if (!d->asked++ && a->outcome != OUTCOME_DONE && (d->plan.targets.n == 1 || a->outcome == OUTCOME_DENIED))
        api_fail_as_replied(c);
    else
        go_on(c);
}

static void hear_host(struct api_call *c)
{
    struct drain_call *d = c->own;
    struct drain_target *target = &d->plan.targets.items[d->found++];
    struct query named = drain_query_for(&d->plan, target, c->query);
    struct error err;
    if (host_name_resolve(&c->reply, &named, &err) < 0) {
        api_fail(c, host_missing_status(&c->reply), "%s", err.text);
        return;
    }
    TEXT_COPY(target->site, named.site);
    go_on(c);
}

static void go_on(struct api_call *c)
{
    struct drain_call *d = c->own;
    const struct drain_target *targets = d->plan.targets.items;
    if (d->found < d->plan.targets.n) {
        struct query named = drain_query_for(&d->plan, &targets[d->found], c->query);
        api_ask(c, host_name_query(&named), hear_host);
    } else if (d->asked < d->plan.targets.n) {
        api_try(c, drain_query_for(&d->plan, &targets[d->asked], c->query), hear_change, NULL);
    } else {
        api_conclude(c);
    }
}

static void free_drain(struct api_call *c)
{
    drain_plan_free(&((struct drain_call *)c->own)->plan);
}

const struct api_route drain_routes[] = {
    {"POST", "/v1/drain", OP_DRAIN, read_drain, show_drain, go_on, sizeof(struct drain_call), free_drain},
    {"POST", "/v1/undrain", OP_UNDRAIN, read_drain, show_drain, go_on, sizeof(struct drain_call), free_drain},
    {0},
};
