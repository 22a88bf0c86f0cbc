#include "client/commands/commands.h"
#include "client/commands/shared/show.h"

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    bool expired = r->leases.n && r->leases.items[0].state == LEASE_EXPIRED;
    bool for_job = r->leases.n && r->leases.items[0].for_job;
    if (c->json)
        json_print(json_released(q->ticket->id, r));
    else
        printf("Lease %s %s on %zu host%s.%s\n", q->ticket->id,
               expired ? "had already expired" : "is released", r->leases.n, plural(r->leases.n),
               for_job && !expired ? " The job under it ends with it." : "");
}

int command_release(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive release",
        "Gives a lease back, on all its hosts. A job that runs under it is stopped.\n"
        "Releasing twice does no harm.",
        NULL};
    SCOPED(client_close) struct client c = {0};
    struct ticket ticket = {0};
    const struct option options[] = {
        {"ID", NULL, parse_name, ticket.id, "The lease", .required = true},
        {"--owner", "USER@SITE", parse_owner, ticket.owner, .help = "For an admin: whose lease it is"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    return client_run(&c, (struct query){.op = OP_RELEASE, .ticket = &ticket}, show);
}
