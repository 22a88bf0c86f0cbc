#include <math.h>

#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "common/api/service/changes.h"

int service_command_report(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive service report",
        "Tells a service's scaler its load, as your load balancer sees it. Do so at least once a period.",
        "  ogive service report web --rate 120 --latency 80ms\n"};
    SCOPED(client_close) struct client c = {0};
    struct service_name name;
    struct service_load load = {NAN, NAN};
    service_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--rate", "N", parse_request_rate, &load.rate, .help = "Requests a second, over all replicas"},
        {"--latency", "TIME", parse_latency, &load.latency_s,
         .help = "Their 95th percentile: 80ms, or seconds"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct error err;
    if (service_load_check(load, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    return service_find_and_change(
        &c, (struct query){.op = OP_REPORT, .ticket = &name.ticket, .report.load = &load}, 0);
}
