#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "client/commands/service/tell.h"
#include "common/api/service/services_json.h"
#include "common/base/map.h"

/* A config may name one scheduler twice. */
static void take_services(struct reply *sum, const struct reply *r, struct map *known)
{
    VEC_EACH (row, &r->services) {
        char *key = alloc_printf("%s/%s/%lld", row->owner, row->spec.name, (long long)row->created_wall_ms);
        if (!map_get(known, key))
            VEC_PUSH(&sum->services, *row);
        map_put(known, key, sum);
        free(key);
    }
    VEC_EACH (packet, &r->packets)
        VEC_PUSH(&sum->packets, packet_hold(*packet));
}

static int list(struct client *c, bool everyone)
{
    struct reply sum = {0};
    struct map known = {0};
    struct error err;
    size_t servers = session_servers(c->session), silent = 0;
    for (size_t i = 0; i < servers; i++) {
        struct reply r;
        session_pin(c->session, i);
        int result =
            client_try(c, (struct query){.op = OP_SERVICES, .services.everyones = everyone}, &r, &err);
        if (result == 0 && r.last.outcome != OUTCOME_DONE)
            result = error_set(&err, "%s", r.last.text);
        if (result == 0)
            take_services(&sum, &r, &known);
        else if (++silent < servers)
            complain(STATUS_DONE, "%s; its services are left out", err.text);
        reply_free(&r);
    }
    VEC_SORT(&sum.services, services_by_name);
    if (silent < servers && c->json)
        json_print(json_services(sum.services.items, sum.services.n, !silent));
    else if (sum.services.n)
        print_services(sum.services.items, sum.services.n, everyone);
    else if (silent < servers)
        puts("No services.");
    map_free(&known);
    reply_free(&sum);
    return silent < servers ? STATUS_DONE : client_fail(c, STATUS_FAILED, "%s", err.text);
}

int service_command_list(int argc, char **argv)
{
    static const struct usage usage = {"ogive service list",
                                       "Lists your services, with their last period's load.", NULL};
    struct client c = {0};
    bool everyone = false;
    const struct option options[] = {{"--all", .out = &everyone, .help = "Everyone's"}, {0}};
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    if ((status = client_open(&c)) == STATUS_DONE)
        status = list(&c, everyone);
    client_close(&c);
    return status;
}
