#include "client/commands/commands.h"
#include "client/commands/shared/placement.h"
#include "client/commands/shared/request_options.h"

int command_match(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive match",
        "Finds hosts that would grant a request, and holds nothing. A refusal exits with 3, says why, and "
        "makes\na counter-offer.",
        "  ogive match --cpu 8 --memory 16Gi --for 4h\n  ogive match --cpu 2 --memory 4Gi@100% --label "
        "zone=east --all\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(request_options_free) struct request_options o;
    request_options_prepare(&o, OP_MATCH);
    const struct option options[] = {
        {.more = o.demand},
        {.more = o.selection},
        {.more = o.timing},
        {"--all", .out = &o.query.search.every_host, .help = "List every host that fits"},
        client_format_option(&c),
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status) || (status = request_options_finish(&o, &c)))
        return status;
    return client_run(&c, o.query, show_placement);
}
