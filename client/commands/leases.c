#include "client/commands/commands.h"
#include "client/commands/shared/nodelist.h"
#include "client/commands/shared/show.h"

static void show(const struct client *c, const struct query *q, const struct reply *r, bool idle)
{
    if (c->json) {
        json_print(json_listing("leases", json_leases(r), r));
        return;
    }
    if (c->hostlist)
        nodelist_print(r);
    else if (r->leases.n)
        print_leases(r, q->leases.with_inactive);
    else
        puts(idle ? "No idle leases." : "No leases.");
    warn_unreachable(r);
}

int command_leases(int argc, char **argv)
{
    static const struct usage usage = {"ogive leases", "Lists everyone's leases, a row for each host.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_LEASES};
    bool idle = false;
    const struct option options[] = {
        {"--site", "SITE", parse_name, q.site, .help = "Only this site"},
        {"--host", "HOST", parse_name, q.host, .help = "Only this host"},
        {"--all", .out = &q.leases.with_inactive,
         .help = "Also holds, and leases that ended in the last day, with their verdicts"},
        {"--idle", .out = &idle, .help = "Only those that are idle, or were shrunk or reclaimed for it"},
        client_format_option(&c),
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    SCOPED(reply_free) struct reply r = {0};
    int status = client_ask(&c, q, &r);
    if (idle)
        reply_keep_idle(&r);
    if (status == STATUS_DONE)
        show(&c, &q, &r, idle);
    return status;
}
