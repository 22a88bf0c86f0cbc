#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "client/commands/service/tell.h"
#include "common/api/service/services_json.h"

int service_command_show(int argc, char **argv)
{
    static const struct usage usage = {"ogive service show",
                                       "Shows a service, its replicas, and its recent decisions. 'ogive logs "
                                       "REPLICA' prints a replica's output.",
                                       NULL};
    SCOPED(client_close) struct client c = {0};
    struct service_name name;
    bool endpoints = false;
    service_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--endpoints", .out = &endpoints,
         .help = "Only HOST:PORT of each; with --json, in Prometheus' format"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    SCOPED(reply_free) struct reply r = {0};
    SCOPED(buf_free) struct buf text = {0};
    int status = service_find(&c, &name.ticket, &r);
    const struct service_row *row = status == STATUS_DONE ? r.services.items : NULL;
    if (row && c.json) {
        json_print(endpoints
                       ? json_service_targets(row->owner, row->spec.name, row->replicas, row->n_replicas)
                       : json_service_in_full(row));
    } else if (row && endpoints) {
        replicas_list_endpoints(row->replicas, row->n_replicas, &text);
        fputs(buf_text(&text), stdout);
    } else if (row) {
        print_service(row);
    }
    return status;
}
