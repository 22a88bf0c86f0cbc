#include "common/api/host/drain.h"

#include <string.h>

#include "common/api/host/find.h"
#include "common/api/host/hostlist.h"
#include "common/os/clock.h"

static int add_target(void *context, const char *typed, struct error *err)
{
    struct drain_plan *plan = context;
    struct query named = {0};
    if (plan->targets.n >= DRAIN_HOSTS_MAX)
        return error_set(err, "that is more than %d hosts", DRAIN_HOSTS_MAX);
    if (host_name_read(typed, &named, err) < 0)
        return -1;
    struct drain_target target = {.failure = ""};
    TEXT_COPY(target.site, named.site);
    TEXT_COPY(target.host, named.host);
    VEC_PUSH(&plan->targets, target);
    return 0;
}

int parse_drain_targets(const char *text, void *out, struct error *err)
{
    return hostlist_visit(text, add_target, out, err);
}

void drain_plan_free(struct drain_plan *plan)
{
    VEC_FREE(&plan->targets);
}

int drain_plan_complete(struct drain_plan *plan, const char *site, struct error *err)
{
    VEC_EACH (target, &plan->targets)
        if (!target->site[0])
            TEXT_COPY(target->site, site);
    if (!plan->targets.n)
        return error_set(err, "name a host");
    if (plan->deadline_wall_ms && plan->deadline_wall_ms / SECOND_MS + 1 < plan->at_wall_ms / SECOND_MS)
        return error_set(err, "--deadline is before --at, when the drain would begin");
    return 0;
}

static int64_t time_until(int64_t wall_ms)
{
    return wall_ms ? GREATER(wall_ms - clock_wall_ms(), 1) : 0;
}

struct query drain_query_for(const struct drain_plan *plan, const struct drain_target *target, struct query q)
{
    TEXT_COPY(q.site, target->site);
    TEXT_COPY(q.host, target->host);
    q.drain.starts_in_ms = time_until(plan->at_wall_ms);
    q.drain.deadline_in_ms = time_until(plan->deadline_wall_ms);
    return q;
}

bool drain_failure(const struct drain_plan *plan, struct error *err)
{
    const struct drain_target *first = NULL;
    size_t failed = 0;
    VEC_EACH (target, &plan->targets)
        if (target->failure[0] && !failed++)
            first = target;
    if (first && plan->targets.n == 1)
        error_format(err, "%s", first->failure);
    else if (first)
        error_format(err, "%zu of %zu hosts may be unchanged; the first is %s/%s: %s", failed,
                     plan->targets.n, first->site, first->host, first->failure);
    return first;
}

static json_t *json_target(const struct drain_target *t)
{
    return json_pack("{s:s, s:s, s:o}", "site", t->site, "host", t->host, "error",
                     json_text_or_null(t->failure));
}

json_t *json_drained(const struct drain_plan *plan, enum op op)
{
    struct error err;
    json_t *o = drain_failure(plan, &err) ? json_failure(err.text) : json_pack("{s:b}", "ok", true);
    if (plan->targets.n == 1)
        json_object_update_new(
            o, json_pack("{s:s, s:s}", "site", plan->targets.items->site, "host", plan->targets.items->host));
    json_object_update_new(o, json_pack("{s:b, s:o, s:o, s:o}", "drained", op == OP_DRAIN, "at",
                                        json_time(plan->at_wall_ms), "deadline",
                                        json_time(plan->deadline_wall_ms), "hosts",
                                        JSON_OF_VEC(&plan->targets, json_target)));
    return o;
}
