#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "common/api/service/changes.h"

int service_command_scale(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive service scale",
        "Changes the bounds within which a service is scaled, until it is next applied.",
        "  ogive service scale web 3\n  ogive service scale web --min 2 --max 20\n  ogive service scale web "
        "--cpu 2\n"};
    SCOPED(client_close) struct client c = {0};
    struct service_name name;
    struct rescaling bounds = {0};
    struct scale_wish wish = {-1, -1, -1, 0};
    int64_t wait_ms = 0;
    service_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"REPLICAS", NULL, parse_selected, &wish.exactly, .help = "Exactly this many; 0 stops them all"},
        {"--min", "N", parse_selected, &wish.least, .help = "The least number of replicas"},
        {"--max", "N", parse_selected, &wish.most, .help = "The most"},
        {"--cpu", "CORES", parse_replica_size, &wish.cpu,
         .help = "Exactly this much for each, without a restart"},
        WAIT_OPTION(&wait_ms),
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct error err;
    if (scale_wish_check(wish, &bounds, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    return service_find_and_change(
        &c, (struct query){.op = OP_SCALE, .ticket = &name.ticket, .scale.rescaling = &bounds}, wait_ms);
}
