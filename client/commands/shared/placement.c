#include "client/commands/shared/placement.h"

#include <time.h>

#include "client/commands/shared/nodelist.h"
#include "client/commands/shared/show.h"
#include "client/commands/shared/timing.h"
#include "common/api/lease/placement_json.h"
#include "common/os/clock.h"
#include "common/os/times.h"

static struct phrase gpu_list(uint64_t mask)
{
    struct phrase list = {""};
    for (int gpu = 0; gpu < GPUS_MAX; gpu++)
        if (mask >> gpu & 1)
            list = phrase_of("%s%s%d", list.text, list.text[0] ? "," : "", gpu);
    return list;
}

static void print_granted(const struct query *q, const struct reply *r, const char *asked)
{
    if (q->op == OP_MATCH)
        printf("%zu host%s can hold %s:\n", r->places.n, plural(r->places.n), asked);
    else
        printf("%s %s holds %s, on:\n", q->op == OP_RENEW ? "Renewed lease" : "Lease", q->ticket->id, asked);
    bool gpus = r->places.n && r->places.items[0].gpu_mask;
    struct table t = table_start(gpus ? "SITE HOST GPUS PROMISE" : "SITE HOST PROMISE");
    VEC_EACH (p, &r->places) {
        TABLE_ADD_TEXTS(&t, p->site, p->host);
        if (gpus)
            table_add(&t, "%s", gpu_list(p->gpu_mask).text);
        table_add(&t, "%s", p->proven ? "proven" : "unproven (too little history yet)");
        table_colour(&t, p->proven ? COLOUR_GOOD : COLOUR_WARN);
    }
    table_print(&t);
    timing_print_plan(r);
}

static void print_hostlist(const struct query *q, const struct reply *r)
{
    nodelist_print(r);
    if (q->op == OP_LEASE && q->fresh)
        complain(STATUS_DONE, "the lease's id is %s", q->ticket->id);
}

static struct phrase at_site(const char *site)
{
    return site[0] ? phrase_of(" at site %s", site) : phrase_of(" across sites");
}

static void print_offer(const struct offer *offer, const struct request *asked)
{
    SCOPED(buf_free) struct buf text = {0};
    demand_describe(&offer->demand, &text);
    fprintf(stderr, "Counter-offer: %s%s%s.\n", text.data,
            asked->count > 1 ? phrase_of(", on %u host%s", offer->count, plural(offer->count)).text : ",",
            at_site(offer->site).text);
    buf_truncate(&text, 0);
    demand_describe_amounts(&asked->demand, &text);
    if (offer->holds > 0)
        fprintf(stderr, "Or all %s with --availability %s,%s.\n", text.data, format_share(offer->holds).text,
                at_site(offer->holds_site).text);
}

/* It is rounded up to what can be typed. A host's whole hour arrives a moment late, and stays as it is. */
static void print_later(const struct later *later)
{
    int64_t now_ms = clock_wall_ms();
    int64_t start_ms = (now_ms + later->lead_ms + MINUTE_MS - 1 - SECOND_MS) / MINUTE_MS * MINUTE_MS;
    struct phrase typed = phrase_of("+%llds", (long long)later->lead_ms / SECOND_MS + 1);
    if (later->lead_ms >= 10 * MINUTE_MS) {
        struct tm t;
        localtime_r(&(time_t){start_ms / SECOND_MS}, &t);
        strftime(typed.text, sizeof typed.text, later->lead_ms < 23 * HOUR_MS ? "%H:%M" : "%Y-%m-%dT%H:%M",
                 &t);
    }
    fprintf(stderr, "Later: all of it fits from %s%s; add --start %s.\n", format_time(start_ms, now_ms).text,
            at_site(later->site).text, typed.text);
}

static void print_refused(const struct query *q, const struct reply *r, const char *asked)
{
    const struct answer *a = &r->last;
    uint32_t count = q->request->count;
    complain(STATUS_REFUSED, "refused: %s%s", asked,
             count > 1 ? phrase_of(", on each of %u hosts", count).text : "");
    SCOPED_FREE struct reason *reasons =
        alloc_copy(a->placement.reasons, a->placement.n_reasons * sizeof *reasons);
    sort(reasons, a->placement.n_reasons, sizeof *reasons, reasons_most_first);
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        fprintf(stderr, "  %5u %-5s  %s\n", reasons[i].hosts, reasons[i].hosts == 1 ? "host" : "hosts",
                reason_meaning(reasons[i].name));
    if (!a->placement.n_reasons)
        fputs("  No hosts are known.\n", stderr);
    for (size_t i = 0; i < a->n_unreachable; i++)
        fprintf(stderr, "  Site %s cannot be reached, and may have room.\n", a->unreachable[i].text);
    if (a->text[0])
        fprintf(stderr, "  %s\n", a->text);
    if (a->placement.n_offers)
        print_offer(a->placement.offers, q->request);
    if (a->placement.n_laters)
        print_later(a->placement.laters);
    if (!a->placement.n_offers && !a->placement.n_laters && a->placement.n_reasons)
        fputs("'ogive explain HOST' with the same options shows one host's figures.\n", stderr);
}

void show_placement(const struct client *c, const struct query *q, const struct reply *r)
{
    struct query shown = *q;
    const char *implementation;
    struct request request = placement_request(q, r, &implementation);
    shown.request = &request;
    if (q->op == OP_RENEW && !r->leases.n) {
        client_fail(c, STATUS_REFUSED, "%s", r->last.text);
        return;
    }
    SCOPED(buf_free) struct buf asked = {0};
    demand_describe(&request.demand, &asked);
    if (request.demand.lead_ms)
        buf_printf(&asked, " (%s)",
                   format_time(clock_wall_ms() + request.demand.lead_ms + SECOND_MS, clock_wall_ms()).text);
    timing_describe(&request, &asked);
    if (implementation)
        buf_printf(&asked, " (implementation %s%s)", implementation,
                   r->last.outcome != OUTCOME_DONE && q->request->n_implementations > 1
                       ? ", the last to be tried"
                       : "");
    if (c->json)
        json_print(json_placement(q, r));
    else if (c->hostlist && r->last.outcome == OUTCOME_DONE)
        print_hostlist(q, r);
    else
        (r->last.outcome == OUTCOME_DONE ? print_granted : print_refused)(&shown, r, asked.data);
    if (placement_is_blind(q, r))
        complain(STATUS_DONE,
                 "site %s cannot be reached; if it has an earlier lease %s, that one will stand and this one "
                 "be taken back",
                 r->last.unreachable[0].text, q->ticket->id);
}
