#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "common/api/service/services_json.h"
#include "common/os/clock.h"

/* Most replicas end on TERM at once, and the rest on KILL. */
static int delete_service(struct client *c, const struct ticket *ticket, struct reply *r)
{
    int status = service_find(c, ticket, r);
    reply_free(r);
    if (status != STATUS_DONE ||
        (status = client_ask(c, (struct query){.op = OP_DELETE, .ticket = ticket}, r)))
        return status;
    struct error ignored;
    bool left = r->services.n;
    for (int64_t until_ms = clock_boot_ms() + STOP_GRACE_MS + 2 * SECOND_MS;
         left && clock_boot_ms() < until_ms;) {
        reply_free(r);
        clock_pause(50);
        left = client_try(c, (struct query){.op = OP_SERVICES, .ticket = ticket}, r, &ignored) < 0 ||
               r->services.n;
    }
    if (c->json)
        json_print(json_service_changed(ticket->id, "deleted", r));
    else
        printf("Service %s is deleted%s.\n", ticket->id,
               left ? "; its last replicas are still stopping" : "");
    return STATUS_DONE;
}

int service_command_delete(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive service delete",
        "Stops a service's replicas, removes its endpoints, and forgets what it has learnt.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct service_name name;
    SCOPED(reply_free) struct reply r = {0};
    service_name_prepare(&name);
    client_take(&c, &usage, name.options, argc, argv);
    return delete_service(&c, &name.ticket, &r);
}
