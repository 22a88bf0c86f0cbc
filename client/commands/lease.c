#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/commands/shared/placement.h"
#include "client/commands/shared/request_options.h"
#include "common/os/clock.h"

int command_lease(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive lease",
        "Holds capacity until its time is up or you release it. A refusal exits with 3, and holds nothing.",
        "  ogive lease --cpu 8 --memory 16Gi --for 4h\n  ogive lease --cpu 4 --count 3 --id nightly-0412\n",
    };
    SCOPED(client_close) struct client c = {0};
    struct ticket ticket = {0};
    SCOPED(request_options_free) struct request_options o;
    request_options_prepare(&o, OP_LEASE);
    const struct option options[] = {
        {.more = o.demand},
        {.more = o.selection},
        {.more = o.timing},
        {"--id", "KEY", parse_name, ticket.id,
         .help = "Names it, so that asking again returns the same lease"},
        {"--cgroup", "PATH", parse_cgroup, o.query.cgroup,
         .help = "Where your processes will run, so that the host can tell your use from its own"},
        client_format_option(&c),
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status) || (status = request_options_finish(&o, &c)))
        return status;
    o.query.ticket = &ticket;
    o.query.fresh = !ticket.id[0];
    if (o.query.fresh)
        TEXT_COPY(ticket.id, phrase_of("%016" PRIx64, random_seed()).text);
    return client_run(&c, o.query, show_placement);
}
