/* ogive-sim announce: the same hosts and requests under each way of announcing. A request goes to the sites
 * in the order of their announcements, and its lease then takes room, so each way lives with its own choices.
 */
#include <math.h>

#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/scale/site_model.h"

enum { HOSTS_MOST = 1000000, GROUPS_USUAL = 24 };

/* Those with a period keep every group that BIC finds and the budget allows, as the paper does. */
static const struct announce_mode announce_modes[] = {
    {"daily", DAY_MS, false, GROUPS_USUAL, .group_gain = 0},
    {"hourly", HOUR_MS, false, GROUPS_USUAL, .group_gain = 0},
    {"every_30s", 30 * SECOND_MS, false, GROUPS_USUAL, .group_gain = 0},
    {"one_at_a_time", 30 * SECOND_MS, true, GROUPS_USUAL, .group_gain = 0},
    {"unmerged", 0, false, GROUPS_USUAL, .group_gain = 0},
    {"one_group", 0, false, 1, .group_gain = 0},
    {"ogive", 0, false, GROUPS_USUAL, .group_gain = SUMMARY_GROUP_GAIN},
};

struct comparison {
    uint32_t sites, hosts, requests;
    int64_t for_ms, lease_ms;
    uint64_t seed;
};

struct tenancy {
    struct site_model *site;
    struct site_host *host;
    struct amounts amounts;
    int64_t ends_ms;
};

struct entrant {
    const struct comparison *comparison;
    struct site_model *sites;
    VEC(struct tenancy) leases; /* In the order in which they end. */
    size_t ended;
    int64_t next_load_ms;
    /* Of the requests that some site could grant: */
    uint32_t grantable, wrong_first, hidden;
    uint64_t asked; /* Sites, for all requests. */
};

struct contender {
    struct site_model *site;
    double likely;
};

static int likeliest_first(const void *left, const void *right)
{
    const struct contender *a = left, *b = right;
    return a->likely != b->likely ? COMPARE(b->likely, a->likely) : COMPARE(a->site, b->site);
}

static void catch_up(struct entrant *e, int64_t now_ms)
{
    for (;;) {
        struct tenancy *lease = e->ended < e->leases.n ? &e->leases.items[e->ended] : NULL;
        int64_t at_ms = LESSER(lease ? lease->ends_ms : NEVER, e->next_load_ms);
        if (at_ms > now_ms)
            break;
        if (lease && at_ms == lease->ends_ms) {
            site_model_advance(lease->site, at_ms);
            site_model_hold(lease->site, lease->host, amounts_less(lease->host->held, lease->amounts), at_ms);
            e->ended++;
            continue;
        }
        for (size_t i = 0; i < e->comparison->sites; i++) {
            site_model_advance(&e->sites[i], at_ms);
            site_model_load(&e->sites[i], at_ms);
        }
        e->next_load_ms += e->sites->people->trace.slot_s * SECOND_MS;
    }
    for (size_t i = 0; i < e->comparison->sites; i++)
        site_model_advance(&e->sites[i], now_ms);
}

static void request(struct entrant *e, const struct demand *d, int64_t now_ms)
{
    SCOPED(vec_free) VEC(struct contender) choices = {0};
    bool grantable = false;
    for (struct site_model *site = e->sites; site != e->sites + e->comparison->sites; site++) {
        struct prospect p = site_model_prospect(site, d);
        grantable = grantable || site_model_fitting(site, d);
        if (p.possible)
            VEC_PUSH(&choices, (struct contender){site, p.likely});
    }
    VEC_SORT(&choices, likeliest_first);
    struct site_host *host = NULL;
    size_t asked = 0;
    while (!host && asked < choices.n)
        host = site_model_fitting(choices.items[asked++].site, d);
    e->asked += asked;
    e->grantable += grantable;
    e->wrong_first += grantable && (!host || asked > 1);
    e->hidden += grantable && !host;
    if (host) {
        struct site_model *site = choices.items[asked - 1].site;
        site_model_hold(site, host, amounts_add(host->held, d->amounts), now_ms);
        VEC_PUSH(&e->leases, (struct tenancy){site, host, d->amounts, now_ms + d->duration_ms});
    }
}

static json_t *score(const struct entrant *e, const struct announce_mode *announce_mode)
{
    const struct comparison *c = e->comparison;
    double announcements = 0, bytes = 0, groups = 0, whole_bytes = 0;
    for (size_t i = 0; i < c->sites; i++) {
        announcements += (double)e->sites[i].announcements;
        bytes += (double)e->sites[i].bytes;
        for (const struct facet *f = e->sites[i].facets; f != e->sites[i].facets + POPULATION_RESOURCES;
             f++) {
            groups += (double)f->told.n_groups;
            whole_bytes += f->told.n_groups ? (double)announcement_bytes(&f->told) : 0;
        }
    }
    double a_day = DAY_MS * (announce_mode->period_ms ? 1 / (double)announce_mode->period_ms
                                                      : announcements / c->sites / (double)c->for_ms);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:I}", "groups", json_figure(groups / c->sites),
                     "whole_bytes", json_figure(round(whole_bytes / c->sites)), "announcements_per_day",
                     json_figure(a_day), "bytes_per_day", json_figure(round(a_day * bytes / announcements)),
                     "wrong_first", json_figure(e->wrong_first / (double)e->grantable), "hidden",
                     json_figure(e->hidden / (double)e->grantable), "sites_asked",
                     json_figure((double)e->asked / c->requests), "grantable", (json_int_t)e->grantable);
}

static json_t *enter(const struct comparison *c, const struct announce_mode *announce_mode,
                     struct population *people)
{
    struct entrant e = {c, alloc_array(c->sites, sizeof *e.sites),
                        .next_load_ms = people->trace.slot_s * SECOND_MS};
    for (size_t i = 0; i < c->sites; i++)
        site_model_open(&e.sites[i], announce_mode, people, i, c->hosts);
    struct rng rng = {hash_text(c->seed, "requests")};
    for (uint32_t i = 0; i < c->requests; i++) {
        int64_t now_ms = (int64_t)((i + rng_uniform(&rng)) / c->requests * (double)c->for_ms);
        struct request r = population_request(&rng, c->lease_ms);
        catch_up(&e, now_ms);
        request(&e, &r.demand, now_ms);
    }
    catch_up(&e, c->for_ms);
    json_t *figures = score(&e, announce_mode);
    for (size_t i = 0; i < c->sites; i++)
        site_model_close(&e.sites[i]);
    free(e.sites);
    VEC_FREE(&e.leases);
    return figures;
}

static void print_table(const json_t *methods)
{
    struct table t = table_start("METHOD >GROUPS >SENT/DAY >BYTES/DAY >WRONG-FIRST >HIDDEN >SITES-ASKED");
    for (size_t i = 0; i < LENGTH(announce_modes); i++) {
        const json_t *m = json_object_get(methods, announce_modes[i].name);
        if (!m)
            continue;
        table_add(&t, "%s", announce_modes[i].name);
        table_add(&t, "%.1f", json_number_value(json_object_get(m, "groups")));
        table_add(&t, "%.0f", json_number_value(json_object_get(m, "announcements_per_day")));
        table_add(&t, "%.0f", json_number_value(json_object_get(m, "bytes_per_day")));
        table_add(&t, "%.1f%%", 100 * json_number_value(json_object_get(m, "wrong_first")));
        table_add(&t, "%.1f%%", 100 * json_number_value(json_object_get(m, "hidden")));
        table_add(&t, "%.2f", json_number_value(json_object_get(m, "sites_asked")));
    }
    table_print(&t);
}

int cmd_announce(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim announce",
        "Compares whole announcements each day, hour or 30 s, the last also with one resource grouped at a "
        "time,\n"
        "with announcing on change: of all groups that BIC finds, of one, and of those that route better.\n"
        "Bytes are of one site on one link, signed. Of the requests that some site could grant, it counts\n"
        "those that went to another first, and those that no site that was asked could grant.",
        "  ogive-sim announce --sites 100 --trace traces/month\n",
    };
    struct comparison c;
    const char *trace = NULL;
    bool json = false, on_change = false;
    double gain;
    int64_t regroup_ms;
    const struct option options[] = {
        {"--sites", "N", parse_count, &c.sites, "How many", .fallback = "10"},
        {"--hosts", "N", parse_count, &c.hosts, "At each", .fallback = "20"},
        {"--requests", "N", parse_count, &c.requests, "Spread over the run", .fallback = "2000"},
        {"--for", "TIME", parse_period, &c.for_ms, "The length of the run", .fallback = "4h"},
        {"--lease", "TIME", parse_period, &c.lease_ms, "The length of a lease", .fallback = "30m"},
        {"--trace", "TRACE", parse_text, &trace, .help = "Take loads from this, in place of generated ones"},
        {"--on-change", .out = &on_change, .help = "Leave out the methods with a period"},
        {"--group-gain", "SHARE", parse_share, &gain, "As in gnaggd's config, for ogive", .fallback = "0.3%"},
        {"--regroup", "TIME", parse_period, &regroup_ms, "The least between groupings; a gateway has 30s",
         .fallback = "1h"},
        {"--seed", "N", parse_u64, &c.seed, "Fixes the result", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if ((uint64_t)c.sites * c.hosts > HOSTS_MOST || c.for_ms < MINUTE_MS || c.for_ms > 7 * DAY_MS)
        return complain(STATUS_USAGE, "it takes up to %d hosts in all, for 1m to 7d", HOSTS_MOST);
    SCOPED(population_close) struct population people;
    struct error err;
    if (population_open(&people, trace, c.for_ms, c.seed, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    json_auto_t *methods = json_object();
    for (size_t i = 0; i < LENGTH(announce_modes); i++) {
        struct announce_mode mode = announce_modes[i];
        mode.regroup_ms = regroup_ms;
        mode.group_gain = mode.group_gain > 0 ? gain : 0;
        if (!on_change || !mode.period_ms)
            json_object_set_new(methods, mode.name, enter(&c, &mode, &people));
    }
    if (json)
        json_print(json_pack("{s:I, s:I, s:O}", "sites", (json_int_t)c.sites, "requests",
                             (json_int_t)c.requests, "methods", methods));
    else
        print_table(methods);
    return STATUS_DONE;
}
