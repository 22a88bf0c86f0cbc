#include "client/commands/commands.h"
#include "client/commands/shared/placement.h"
#include "client/commands/shared/request_options.h"

int command_renew(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive renew",
        "Asks a lease's hosts for a new promise, from now. What you leave out stays as it was. A refusal "
        "exits\nwith 3, and leaves the lease as it is.",
        "  ogive renew nightly-0412\n  ogive renew nightly-0412 --cpu 12 --for 2h\n",
    };
    SCOPED(client_close) struct client c = {0};
    struct ticket ticket = {0};
    SCOPED(request_options_free) struct request_options o;
    request_options_prepare(&o, OP_RENEW);
    const struct option options[] = {
        {"ID", NULL, parse_name, ticket.id, "The lease", .required = true},
        {.more = o.demand},
        {"--cgroup", "PATH", parse_cgroup, o.query.cgroup, .help = "Where your processes run"},
        client_format_option(&c),
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status) || (status = request_options_finish(&o, &c)))
        return status;
    o.query.ticket = &ticket;
    return client_run(&c, o.query, show_placement);
}
