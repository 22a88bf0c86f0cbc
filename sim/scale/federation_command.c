/* ogive-sim federation */
#include <math.h>

#include "common/api/json.h"
#include "common/model/announcement.h"
#include "common/os/args.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/scale/federation.h"

enum { FANOUT_LEAST = 4, SITES_MOST = 10000 };

static void report(const struct federation_plan *plan, const struct federation_result *f, bool json)
{
    double away = f->in_region + f->beyond, per_request = (double)f->request_bytes / plan->requests;
    double saved = (double)f->ask_all_bytes - per_request;
    const struct {
        const char *name;
        double value;
        const char *meaning;
    } figures[] = {
        {"sites", plan->sites, ""},
        {"hosts", (double)plan->sites * plan->hosts, ""},
        {"parents", f->parents, ""},
        {"levels", f->levels, "of parents"},
        {"converged_seconds", f->converged_ms == NEVER ? NAN : (double)f->converged_ms / SECOND_MS,
         "of virtual time"},
        {"start_bytes", (double)f->start_bytes, "of notices until then, on all links"},
        {"steady_bytes_per_s", f->steady_bytes_per_s, "the same, while nothing changes"},
        {"site_table", (double)f->site_table, "most notices at a site's scheduler"},
        {"parent_table", (double)f->parent_table, "most at a parent"},
        {"site_bytes", (double)f->site_bytes, "the largest announcement of a site, signed"},
        {"region_bytes", (double)f->region_bytes, "and of a region"},
        {"at_home", f->at_home, "leases granted at the site that asked"},
        {"in_region", f->in_region, "in its region"},
        {"beyond", f->beyond, "further away"},
        {"refused", f->refused, ""},
        {"missed", f->missed, "of those, though a host fitted"},
        {"miscounted", f->miscounted, "of those, with reasons that do not add up"},
        {"failed", f->failed, ""},
        {"first_choice", f->first_choices / away, "away from home: granted by the first site asked"},
        {"sites_asked", (double)f->gateways_asked / away, "away from home: the mean"},
        {"sites_asked_blindly", f->gateways_asked_blindly / away, "the same, in a random order"},
        {"parents_asked", (double)f->parents_asked / away, "away from home: the mean"},
        {"hops", (double)f->hops / away, "away from home: the mean"},
        {"most_hops", (double)f->most_hops, ""},
        {"watts_per_core", f->watts / f->cores, "with --policy: what a leased core adds"},
        {"least_watts_per_core", f->least_watts / f->cores, "the same on the thriftiest host that fitted"},
        {"request_bytes", per_request, "the mean, on all links"},
        {"ask_all_bytes", (double)f->ask_all_bytes, "of one short query to every site"},
        {"break_even_per_s", saved > 0 ? f->steady_bytes_per_s / saved : NAN,
         "requests, above which summaries cost less"},
    };
    json_t *o = json_object();
    struct table t = json ? (struct table){0} : table_start("FIGURE >VALUE MEANING");
    for (size_t i = 0; i < LENGTH(figures); i++) {
        double value = figures[i].value;
        json_object_set_new(o, figures[i].name, json_figure(value));
        if (json)
            continue;
        TABLE_ADD_TEXTS(&t, figures[i].name,
                        isnan(value) ? "-" : phrase_of(value < 1000 ? "%.3g" : "%.0f", value).text,
                        figures[i].meaning);
    }
    if (json) {
        json_print(o);
    } else {
        table_print(&t);
        json_decref(o);
    }
}

int cmd_federation(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim federation",
        "Starts a tree of real scheduler and gateway cores in virtual time, and asks for leases at random "
        "sites.\n"
        "Hosts are stood in for by their reports, and take about 10 KiB of memory each. It exits with 1 if "
        "the\n"
        "tree does not converge, or hides or miscounts a host.",
        "  ogive-sim federation --sites 100 --hosts 1000\n",
    };
    struct federation_plan plan = {0};
    const char *trace = NULL;
    bool json = false;
    const struct option options[] = {
        {"--sites", "N", parse_count, &plan.sites, "How many", .fallback = "100"},
        {"--hosts", "N", parse_count, &plan.hosts, "At each", .fallback = "100"},
        {"--fanout", "N", parse_count, &plan.fanout, "The most children of a parent", .fallback = "32"},
        {"--requests", "N", parse_count, &plan.requests, "One after another", .fallback = "1000"},
        {"--trace", "TRACE", parse_text, &trace, .help = "Take loads from this, in place of generated ones"},
        {"--policy", "NAME", parse_policy, &plan.policy,
         .help = "Give hosts watts, and have requests name this"},
        {"--gateways-only", .out = &plan.gateways_only, .help = "Make the policy the gateways' own instead"},
        {"--seed", "N", parse_u64, &plan.seed, "Fixes the result", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (plan.gateways_only && !plan.policy)
        return complain(STATUS_USAGE, "--gateways-only needs --policy");
    if (plan.fanout < FANOUT_LEAST)
        return complain(STATUS_USAGE, "--fanout must be at least %d", FANOUT_LEAST);
    if (plan.sites > SITES_MOST || (uint64_t)plan.sites * plan.hosts > ANNOUNCED_HOSTS_MAX)
        return complain(STATUS_USAGE, "the most is %d sites, and %d hosts in all", SITES_MOST,
                        ANNOUNCED_HOSTS_MAX);
    SCOPED(population_close) struct population people;
    struct error err;
    if (population_open(&people, trace, 0, plan.seed, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    struct federation_result f = federation_run(&plan, &people);
    report(&plan, &f, json);
    return f.converged_ms == NEVER || f.missed || f.miscounted || f.failed ? STATUS_FAILED : STATUS_DONE;
}
