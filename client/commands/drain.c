/* `ogive drain` and `ogive undrain`. */
#include "common/api/host/drain.h"
#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/lease/options.h"
#include "common/os/clock.h"
#include "common/os/times.h"

static int find_all(struct client *c, struct drain_plan *plan, struct query q)
{
    VEC_EACH (target, &plan->targets) {
        SCOPED(reply_free) struct reply found = {0};
        struct query named = drain_query_for(plan, target, q);
        int status = client_find_host(c, target->host, &named, &found);
        if (status != STATUS_DONE)
            return status;
        TEXT_COPY(target->site, named.site);
    }
    return STATUS_DONE;
}

static void change_all(struct client *c, struct drain_plan *plan, struct query q)
{
    VEC_EACH (target, &plan->targets) {
        SCOPED(reply_free) struct reply r = {0};
        struct error err;
        if (client_try(c, drain_query_for(plan, target, q), &r, &err) < 0)
            TEXT_COPY(target->failure, err.text);
        else if (r.last.outcome != OUTCOME_DONE)
            TEXT_COPY(target->failure, r.last.text[0] ? r.last.text : "it refused");
    }
}

static struct phrase describe_drain(const struct drain_plan *plan)
{
    struct phrase at = format_time(plan->at_wall_ms, clock_wall_ms());
    struct phrase deadline = format_time(plan->deadline_wall_ms, clock_wall_ms());
    if (plan->at_wall_ms && plan->deadline_wall_ms)
        return phrase_of("grants only what ends by %.20s, and will be empty by %.20s.", at.text,
                         deadline.text);
    if (plan->at_wall_ms)
        return phrase_of("grants and renews nothing past %.20s, and keeps the leases that it has.", at.text);
    if (plan->deadline_wall_ms)
        return phrase_of("is drained: it grants nothing more, and will be empty by %.20s.", deadline.text);
    return phrase_of(
        "is drained: it grants nothing more, and keeps the leases that it has. --deadline would empty it.");
}

static int report(const struct client *c, const struct drain_plan *plan, enum op op)
{
    struct error err;
    if (c->json)
        json_print(json_drained(plan, op));
    VEC_EACH (target, &plan->targets) {
        if (target->failure[0] && plan->targets.n > 1)
            complain(STATUS_FAILED, "%s/%s: %s", target->site, target->host, target->failure);
        else if (target->failure[0])
            complain(STATUS_FAILED, "%s", target->failure);
        else if (!c->json)
            printf("%s/%s %s\n", target->site, target->host,
                   op == OP_DRAIN ? describe_drain(plan).text : "is not drained now.");
    }
    return drain_failure(plan, &err) ? STATUS_FAILED : STATUS_DONE;
}

static int change(enum op op, const struct usage *usage, int argc, char **argv)
{
    SCOPED(client_close) struct client c = {0};
    SCOPED(drain_plan_free) struct drain_plan plan = {0};
    struct query q = {.op = op};
    const struct option times[] = {
        {"--at", "TIME", parse_time, &plan.at_wall_ms,
         .help = "Begin then, and until then grant only what ends in time: 22:00, +6h or 2027-01-04T22:00"},
        {"--deadline", "TIME", parse_time, &plan.deadline_wall_ms,
         .help = "Be empty by then: move the jobs that are left, and end the leases"},
        {0},
    };
    const struct option options[] = {
        {"HOST", NULL, parse_drain_targets, &plan, "NAME or SITE/NAME, or a range such as 'node[01-20]'",
         .required = true, .repeats = true},
        {"--reason", "TEXT", parse_note, q.drain.note,
         .help = "Why, for the host's log and, while it is drained, 'ogive hosts'"},
        {"--site", "SITE", parse_name, q.site, .help = "Its site, if several have such a host"},
        {.more = op == OP_DRAIN ? times : NULL},
        {0},
    };
    client_take(&c, usage, options, argc, argv);
    struct error err;
    if (drain_plan_complete(&plan, q.site, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    int status = find_all(&c, &plan, q);
    if (status != STATUS_DONE)
        return status;
    change_all(&c, &plan, q);
    return report(&c, &plan, op);
}

int command_drain(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive drain", "Has hosts grant nothing more, also after they restart. For their site's admins.",
        "  ogive drain n7 --reason 'new disks on Friday'\n"
        "  ogive drain 'node[01-20]' --at 22:00 --deadline 23:30\n"};
    return change(OP_DRAIN, &usage, argc, argv);
}

int command_undrain(int argc, char **argv)
{
    static const struct usage usage = {"ogive undrain",
                                       "Has hosts take leases again, after a drain or after they lost their "
                                       "state file. For their site's admins.",
                                       NULL};
    return change(OP_UNDRAIN, &usage, argc, argv);
}
