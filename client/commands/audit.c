#include <math.h>

#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/lease/audit_json.h"

static void add_percent(struct table *t, double share)
{
    table_add(t, "%s", isnan(share) ? "-" : phrase_of("%.1f%%", 100 * share).text);
}

static void add_tally(struct table *t, const struct tally *tally, double target)
{
    double confidence = tally_per_judged(tally, tally_kept(tally));
    table_add(t, "%u", tally->kept);
    table_add(t, "%u", tally->broken);
    table_add(t, "%u", tally->unknown);
    add_percent(t, confidence);
    table_colour(t, isnan(confidence) ? COLOUR_NONE : confidence >= target ? COLOUR_GOOD : COLOUR_WARN);
    add_percent(t, tally_unknown_share(tally));
    add_percent(t, tally_per_judged(tally, tally->promised));
    add_percent(t, tally_per_judged(tally, tally->delivered));
}

#define TALLY_HEADINGS ">KEPT >BROKEN >UNKNOWN >CONFIDENCE >UNJUDGED >PROMISED >DELIVERED"

static void print_sites(const struct scopes *s)
{
    struct table t = table_start("SITE PROMISES >FOR " TALLY_HEADINGS);
    VEC_EACH (site, &s->sites) {
        for (const struct tally *tally = site->tallies.items; tally != site->tallies.items + site->tallies.n;
             tally++) {
            TABLE_ADD_TEXTS(&t, site->site, tally->shadow ? "shadow" : "leases");
            table_add(&t, "%s%s", tally->shadow ? "" : "up to ", format_duration(tally->duration_ms).text);
            add_tally(&t, tally, site->confidence);
        }
    }
    table_print(&t);
}

static void print_hosts(const struct scopes *s)
{
    struct table t = table_start("SITE HOST PROMISES " TALLY_HEADINGS);
    VEC_EACH (host, &s->hosts) {
        for (int shadow = 0; shadow <= 1; shadow++) {
            struct tally total = scope_total(host, shadow);
            if (!total.kept && !total.broken && !total.unknown)
                continue;
            TABLE_ADD_TEXTS(&t, host->site, host->host, shadow ? "shadow" : "leases");
            add_tally(&t, &total, host->confidence);
        }
    }
    table_print(&t);
}

static void print_text(const struct reply *r, const struct reply *leases)
{
    SCOPED(scopes_free) struct scopes s = scopes_of(r);
    if (s.all.tallies.n) {
        printf("Promises that came due in the last 30 days. Hosts aim to keep %s of them.\n\n",
               format_share(s.all.confidence).text);
        print_sites(&s);
        putchar('\n');
        print_hosts(&s);
    } else {
        puts("No promise has come due yet. Leases are scored when they end, and shadow quotes when their "
             "time is up.");
    }
    struct finish_tally by = finishes_total(r);
    if (by.kept || by.broken || by.unknown)
        printf("\nJobs with --by at this scheduler: %u done in time, %u not, %u unknown.\n", by.kept,
               by.broken, by.unknown);
    uint32_t evicted = scope_total(&s.all, false).evicted;
    if (evicted)
        printf("\nThe broken include %u job%s evicted to free memory for a host's own work.\n", evicted,
               plural(evicted));
    size_t unknown = 0;
    VEC_EACH (lease, &leases->leases)
        unknown += lease->verdict == VERDICT_UNKNOWN;
    if (unknown)
        printf("\n%zu recent lease%s unknown: a host can judge one only if it lasts for some samples, and\n"
               "--cgroup tells the holder's use from the host's own.\n",
               unknown, unknown == 1 ? " is" : "s are");
    warn_unreachable(r);
}

int command_audit(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive audit",
        "Sets what was promised beside what was delivered, by site, duration and host. Shadow quotes are "
        "promises\n"
        "that hosts make and score by themselves, as if filled to the edge. CONFIDENCE is the share kept of "
        "those\n"
        "that could be judged, and UNJUDGED the share that could not. PROMISED and DELIVERED are "
        "mean\navailabilities.",
        NULL,
    };
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_AUDIT};
    const struct option options[] = {
        {"--site", "SITE", parse_name, q.site, .help = "Only this site"},
        {"--host", "HOST", parse_name, q.host, .help = "Only this host"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    SCOPED(reply_free) struct reply r = {0}, leases = {0};
    int status = client_ask(&c, q, &r);
    q.op = OP_LEASES;
    q.leases.with_inactive = true;
    if (status == STATUS_DONE && q.host[0] && !r.audits.n && !r.last.n_unreachable)
        status = client_fail(&c, STATUS_USAGE, "no host %s is known", q.host);
    if (status == STATUS_DONE)
        status = client_ask(&c, q, &leases);
    if (status == STATUS_DONE && c.json)
        json_print(json_audit(&r, 0, r.audits.n, &leases));
    else if (status == STATUS_DONE)
        print_text(&r, &leases);
    return status;
}
