#include "client/commands/commands.h"
#include "client/commands/shared/request_options.h"
#include "common/api/catalog/upkeep_json.h"

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    if (c->json) {
        json_print(json_activity(r));
        return;
    }
    if (!r->acts.n) {
        puts(q->activity.user[0] || q->activity.below ? "Nothing that matches is kept." : "Nothing yet.");
        return;
    }
    struct table t = table_start(">NUMBER TIME USER ACTION SUBJECT OUTCOME DETAIL");
    for (size_t i = r->acts.n; i-- > 0;) {
        const struct act *a = &r->acts.items[i];
        table_add(&t, "%llu", (unsigned long long)a->number);
        TABLE_ADD_TEXTS(&t, format_stamp(a->wall_ms).text, identity_owner(&a->user).text, a->action,
                        a->subject, a->outcome);
        table_colour(&t, text_equal(a->outcome, "done")     ? COLOUR_NONE
                         : text_equal(a->outcome, "denied") ? COLOUR_BAD
                                                            : COLOUR_WARN);
        table_add(&t, "%s", a->detail);
    }
    table_print(&t);
}

int command_activity(int argc, char **argv)
{
    static const struct usage usage = {"ogive activity",
                                       "Shows who asked a scheduler to change what, and how that ended.",
                                       "  ogive activity --user ada --last 200\n"};
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_ACTIVITY};
    const struct option options[] = {
        {"--user", "USER[@SITE]", parse_note, q.activity.user, .help = "Only this user"},
        {"--last", "N", parse_count, &q.activity.most, "How many to show", .fallback = "50"},
        {"--before", "NUMBER", parse_u64, &q.activity.below,
         .help = "Only those with a lower number; 0 is no limit"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    q.activity.most = LESSER(q.activity.most, ACTS_KEPT);
    return client_run(&c, q, show);
}
