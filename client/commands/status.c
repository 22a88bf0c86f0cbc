#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/host/alerts_json.h"
#include "common/api/host/status_json.h"

static void add_site(struct table *t, const struct reply *r, const struct site_row *site)
{
    const struct census *census = site_census(r, site);
    TABLE_ADD_TEXTS(t, site->gateway.site, site->gateway.name, site_state(r, site));
    table_colour(t, census ? COLOUR_GOOD : COLOUR_BAD);
    table_add(t, "%s/%u", census ? phrase_of("%u", census->up).text : "?", site->announcement.hosts);
    table_colour(t, census && census->up < site->announcement.hosts ? COLOUR_WARN : COLOUR_NONE);
    table_add(t, "%s", census ? phrase_of("%u", census->up - census->closed).text : "?");
    table_add(t, "%zu", site->announcement.n_groups);
    TABLE_ADD_TEXTS(t, census ? phrase_of("%u", census->leases).text : "?",
                    site->reachable ? phrase_of("%u", site->hops).text : "-");
    table_add(t, "%s ago", format_duration(site->age_ms / SECOND_MS * SECOND_MS).text);
}

static void print_proofs(const struct census *census)
{
    for (size_t i = 0; i < census->n_proofs; i++) {
        const struct proof *p = &census->proofs[i];
        if (p->hosts < census->up)
            printf("Site %s: %u of %u hosts are proven for %s; all will be in %s.\n", census->gateway.site,
                   p->hosts, census->up, format_duration(p->duration_ms).text,
                   format_duration(p->wait_ms).text);
    }
}

static void print_family(const struct reply *r)
{
    VEC_EACH (p, &r->parents)
        printf("Its parent %s/%s, of region %s, %s.\n", p->scheduler.site, p->scheduler.name, p->region,
               p->connected ? "is connected" : "cannot be reached");
    if (r->children.n)
        printf("It is the parent of %zu scheduler%s.\n", r->children.n, plural(r->children.n));
}

static void print_regions(const struct reply *r)
{
    struct table t = table_start("REGION PARENT STATE >HEIGHT >GATEWAYS >HOSTS >GROUPS >BYTES >ANNOUNCED");
    VEC_EACH (row, &r->regions) {
        const struct announcement *a = &row->announcement;
        if (!a->region)
            continue;
        table_add(&t, "%s", a->region->name);
        table_add(&t, "%s/%s", row->gateway.site, row->gateway.name);
        table_add(&t, "%s", region_state(row));
        table_colour(&t, !row->reachable ? COLOUR_BAD : a->region->partial ? COLOUR_WARN : COLOUR_GOOD);
        table_add(&t, "%u", a->region->height);
        table_add(&t, "%u", a->region->gateways);
        table_add(&t, "%u", a->hosts);
        table_add(&t, "%zu", a->n_groups);
        table_add(&t, "%u", row->bytes);
        table_add(&t, "%s ago", format_duration(row->age_ms / SECOND_MS * SECOND_MS).text);
    }
    table_print(&t);
    putchar('\n');
}

static void print_sites(const struct reply *r)
{
    struct table t = table_start("SITE GATEWAY STATE >HOSTS-UP >GRANTING >GROUPS >LEASES >HOPS >ANNOUNCED");
    VEC_EACH (site, &r->sites)
        add_site(&t, r, site);
    table_print(&t);
    VEC_EACH (site, &r->sites)
        if (site_census(r, site))
            print_proofs(site_census(r, site));
}

static void print_alerts(const struct reply *r)
{
    SCOPED(vec_free) alert_list alerts = alerts_of(r);
    if (alerts.n)
        puts("\nAlerts:");
    VEC_EACH (a, &alerts) {
        print_coloured(a->critical ? COLOUR_BAD : COLOUR_WARN, a->critical ? "  critical" : "  warning ");
        printf("  %s: %s\n", a->name, a->text);
    }
}

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    if (!r->schedulers.n)
        return;
    if (c->json) {
        json_print(json_status(r));
        return;
    }
    printf("Scheduler %s/%s has %s", r->schedulers.items[0].site, r->schedulers.items[0].name,
           r->schedulers.n > 1 ? "peers" : "no peers");
    for (size_t i = 1; i < r->schedulers.n; i++)
        printf("%s %s/%s", i > 1 ? "," : "", r->schedulers.items[i].site, r->schedulers.items[i].name);
    puts(r->sites.n ? "." : ", and has heard from no gateway.");
    print_family(r);
    if (r->regions.n)
        print_regions(r);
    if (r->sites.n)
        print_sites(r);
    print_alerts(r);
}

int command_status(int argc, char **argv)
{
    static const struct usage usage = {"ogive status",
                                       "Shows the scheduler's peers and parents, every region and site that "
                                       "it can find,\n"
                                       "when new hosts will be proven, and alerts.",
                                       NULL};
    SCOPED(client_close) struct client c = {0};
    const struct option options[] = {{0}};
    client_take(&c, &usage, options, argc, argv);
    return client_run(&c, (struct query){.op = OP_STATUS}, show);
}
