#include <inttypes.h>

#include "common/os/args.h"
#include "sim/commands.h"
#include "sim/load/load.h"

enum { HOSTS_LIMIT = 100000, IN_FLIGHT_LIMIT = 4000 };

static int parse_only(const char *text, void *out, struct error *err)
{
    struct load_plan *plan = out;
    plan->matches = text_equal(text, "match");
    plan->leases = text_equal(text, "lease");
    return plan->matches || plan->leases ? 0 : error_set(err, "'%s' is neither match nor lease", text);
}

static int run(const struct load_plan *plan, bool json)
{
    SCOPED_FREE struct load_result *result = alloc_array(1, sizeof *result);
    struct error err;
    if (load_run(plan, result, &err) < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    (json ? load_print_json : load_print)(plan, result);
    if (!load_errors(result))
        return STATUS_DONE;
    return complain(STATUS_FAILED, "%" PRIu64 " requests failed; the last: %s", load_errors(result),
                    result->last_error.text);
}

int cmd_load(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim load",
        "Starts a real gnaggd and snschedd on loopback with TLS, joins made-up hosts to them from this "
        "process,\n"
        "and times matches and leases in real time. Each lease is on disk before it is answered. It exits "
        "with\n"
        "1 if a request fails.",
        "  ogive-sim load --hosts 1000\n  ogive-sim load --hosts 10000 --regroup --restart --json\n"
        "  ogive-sim load --hosts 100 --run 'ogive status'\n",
    };
    const char *scratch = getenv("TMPDIR");
    struct load_plan plan = {.matches = true, .leases = true};
    bool json = false;
    const struct option options[] = {
        {"--hosts", "N", parse_count, &plan.hosts, "How many hosts", .fallback = "1000"},
        {"--for", "TIME", parse_period, &plan.phase_ms, "How long to match, and to lease and release",
         .fallback = "3s"},
        {"--only", "KIND", parse_only, &plan, .help = "Only match, or only lease"},
        {"--in-flight", "N", parse_count, &plan.in_flight, "Most requests at once", .fallback = "256"},
        {"--rate", "N", parse_count, &plan.per_s, .help = "Most requests a second"},
        {"--regroup", .out = &plan.regroup, .help = "Also match while the gateway regroups"},
        {"--restart", .out = &plan.restart, .help = "Also kill the gateway, and match while hosts return"},
        {"--dials", "N", parse_count, &plan.dials, "Most hosts connecting at once", .fallback = "512"},
        {"--run", "COMMAND", parse_text, &plan.command,
         .help = "Run this on the idle site, with $OGIVE_CONFIG set and its output on stderr"},
        {"--dir", "DIR", parse_text, &plan.parent, "Where to make its folder, on the disk to be measured",
         .fallback = scratch && *scratch ? scratch : "/var/tmp"},
        {"--seed", "N", parse_u64, &plan.seed, "Fixes the hosts and the requests", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (plan.hosts > HOSTS_LIMIT)
        return complain(STATUS_USAGE, "--hosts: the most is %d", HOSTS_LIMIT);
    if (plan.in_flight > IN_FLIGHT_LIMIT)
        return complain(STATUS_USAGE, "--in-flight: the most is %d", IN_FLIGHT_LIMIT);
    return run(&plan, json);
}
