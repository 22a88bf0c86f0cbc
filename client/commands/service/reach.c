#include "client/commands/service/reach.h"

#include <ctype.h>

#include "client/commands/service/tell.h"
#include "common/api/service/changes.h"
#include "common/api/service/services_json.h"
#include "common/os/clock.h"

enum { POLL_MS = 200 };

void service_name_prepare(struct service_name *n)
{
    *n = (struct service_name){
        .options = {
            {"NAME", NULL, parse_service_name, n->ticket.id, "The service", .required = true},
            {"--owner", "USER@SITE", parse_owner, n->ticket.owner, .help = "Whose it is, if not yours"}}};
}

int service_find(struct client *c, const struct ticket *ticket, struct reply *r)
{
    return client_find(c, (struct query){.op = OP_SERVICES, .ticket = ticket}, "service", r);
}

int service_choose_scheduler(struct client *c, const struct ticket *ticket, bool anyway)
{
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    SCOPED(reply_free) struct reply r = {0};
    struct scheduler_search s = client_search(c, (struct query){.op = OP_SERVICES, .ticket = ticket}, &r);
    if (s.found)
        return STATUS_DONE;
    if (!s.first_lacking)
        return client_fail(c, STATUS_FAILED, "%s", s.silence.text);
    if (s.silence.text[0] && !anyway)
        return client_fail(c, STATUS_FAILED, "%s; it may have service %s already; if it has not, add --new",
                           s.silence.text, ticket->id);
    session_pin(c->session, s.first_lacking - 1);
    return STATUS_DONE;
}

/* Asks until it is ready, or its rollout has stalled, or the time is up. `r` has it before and after. */
static int await_ready(struct client *c, const struct ticket *ticket, int64_t wait_ms, struct reply *r)
{
    int64_t until_ms = clock_boot_ms() + wait_ms;
    while (r->services.n && !service_is_settled(r->services.items) && clock_boot_ms() < until_ms) {
        struct reply next;
        struct error ignored; /* A scheduler that restarts is waited for too. */
        clock_pause(POLL_MS);
        bool heard = client_try(c, (struct query){.op = OP_SERVICES, .ticket = ticket}, &next, &ignored) == 0;
        bool useful = heard && next.last.outcome != OUTCOME_FAILED;
        reply_free(useful ? r : &next);
        if (useful)
            *r = next;
    }
    const struct service_row *row = r->services.items;
    struct error err;
    if (service_check_outcome(ticket->id, row, &err) < 0)
        return client_fail(c, STATUS_FAILED, "%s", err.text);
    if (!service_is_settled(row))
        return client_fail(c, STATUS_FAILED,
                           "after %s, service %s has %u of %u replicas ready, and is %s%s%s",
                           format_duration(wait_ms).text, ticket->id, row->ready, row->wanted,
                           row->state == SERVICE_READY ? "being resized" : service_state_name(row->state),
                           row->note[0] ? ": " : "", row->note);
    return STATUS_DONE;
}

int service_change(struct client *c, struct query q, int64_t wait_ms)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = client_ask(c, q, &r);
    struct phrase result = phrase_of("%.60s", r.last.text);
    if (status == STATUS_DONE && wait_ms)
        status = await_ready(c, q.ticket, wait_ms, &r);
    if (status == STATUS_DONE && c->json) {
        json_print(json_service_changed(q.ticket->id, result.text, &r));
    } else if (status == STATUS_DONE && r.services.n && q.op != OP_REPORT) {
        printf("%c%s. ", toupper((unsigned char)result.text[0]), result.text + !!result.text[0]);
        print_service_state(r.services.items);
    }
    return status;
}

int service_find_and_change(struct client *c, struct query q, int64_t wait_ms)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = service_find(c, q.ticket, &r);
    status = status == STATUS_DONE ? service_change(c, q, wait_ms) : status;
    client_close(c);
    return status;
}
