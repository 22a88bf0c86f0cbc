/* ogive-sim generate: writes a trace of made-up hosts. */
#include <inttypes.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/os/args.h"
#include "common/os/file.h"
#include "sim/commands.h"
#include "sim/generator.h"

/* A recorded trace cannot be had again, so none is replaced. */
static int check_folder(const char *folder, struct error *err)
{
    const char *taken = trace_file_in(folder);
    if (taken)
        return error_set(err, "%s has a %s already; delete it, or name another folder", folder, taken);
    return *folder ? 0 : error_set(err, "DIR is empty");
}

int cmd_generate(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim generate",
        .summary =
            "Writes a trace of made-up hosts: sites of different sizes of host, with steady, daily, bursty\n"
            "and busy-every-afternoon loads. Each host is labelled generated=true.",
        .examples = "  ogive-sim generate week --sites 3 --hosts 30 && ogive up --trace week\n",
    };
    const char *folder = "";
    struct generator_plan plan = {0};
    const struct option options[] = {
        {"DIR", .parse = parse_text, .out = &folder, .required = true, .help = "The folder to write"},
        {"--sites", "N", parse_count, &plan.sites, .help = "Sites", .fallback = "3"},
        {"--hosts", "N", parse_count, &plan.hosts, .help = "Hosts, of all sites together", .fallback = "24"},
        {"--days", "N", parse_count, &plan.days, .help = "The length of the trace", .fallback = "9"},
        {"--seed", "N", parse_u64, &plan.seed, .help = "Fixes the result", .fallback = "1"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    SCOPED(trace_free) struct trace trace = {0};
    if (check_folder(folder, &err) < 0 || generator_make(&plan, &trace, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    int result = trace_write(folder, &trace, &err);
    if (result < 0)
        return complain(STATUS_FAILED, "%s", err.text);
    printf("Generated %" PRIu32 " day%s of %" PRIu32 " host%s at %" PRIu32 " site%s in %s\n", plan.days,
           plural(plan.days), plan.hosts, plural(plan.hosts), plan.sites, plural(plan.sites), folder);
    return STATUS_DONE;
}
