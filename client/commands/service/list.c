#include "client/commands/service/commands.h"
#include "client/commands/service/tell.h"
#include "common/api/service/services_json.h"

static void take_services(struct reply *sum, const struct reply *r, struct map *known)
{
    VEC_EACH (row, &r->services) {
        SCOPED_FREE char *key =
            alloc_printf("%s/%s/%lld", row->owner, row->spec.name, (long long)row->created_wall_ms);
        if (!map_get(known, key))
            VEC_PUSH(&sum->services, *row);
        map_put(known, key, sum);
    }
}

static int list(struct client *c, bool everyone)
{
    SCOPED(reply_free) struct reply sum = {0};
    bool complete = false;
    struct query q = {.op = OP_SERVICES, .services.everyones = everyone};
    int status = client_gather(c, q, "services", take_services, &sum, &complete);
    VEC_SORT(&sum.services, services_by_name);
    if (status == STATUS_DONE && c->json)
        json_print(json_services(sum.services.items, sum.services.n, complete));
    else if (sum.services.n)
        print_services(sum.services.items, sum.services.n, everyone);
    else if (status == STATUS_DONE)
        puts("No services.");
    return status;
}

int service_command_list(int argc, char **argv)
{
    static const struct usage usage = {"ogive service list",
                                       "Lists your services, with their last period's load.", NULL};
    SCOPED(client_close) struct client c = {0};
    bool everyone = false;
    const struct option options[] = {{"--all", .out = &everyone, .help = "Everyone's"}, {0}};
    client_take(&c, &usage, options, argc, argv);
    return list(&c, everyone);
}
