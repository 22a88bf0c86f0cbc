#include <inttypes.h>
#include <math.h>

#include "common/api/json.h"
#include "common/os/args.h"
#include "sim/audit/site.h"
#include "sim/commands.h"

/* Standard errors. */
#define TOLERANCE 3.0

struct pool {
    struct outcomes reported, truth;
};

static double confidence(struct outcomes o)
{
    return o.judged > 0 ? o.kept / o.judged : NAN;
}

/* The most that a fair sample of the size that was judged could show: the top of Wilson's interval. */
static double limit_of(const struct pool *p)
{
    double truth = confidence(p->truth), n = p->reported.judged, zz = TOLERANCE * TOLERANCE;
    return (truth + zz / (2 * n) + TOLERANCE * sqrt(truth * (1 - truth) / n + zz / (4 * n * n))) /
           (1 + zz / n);
}

/* Returns whether the audit flatters. */
static bool check(const char *name, const struct pool *p)
{
    bool flatters = confidence(p->reported) > limit_of(p) + 1e-9;
    if (flatters)
        complain(STATUS_FAILED,
                 "%s: the audit reports %.1f%%, the truth is %.1f%%, and chance explains %.1f%%", name,
                 100 * confidence(p->reported), 100 * confidence(p->truth), 100 * limit_of(p));
    return flatters;
}

static void add(struct pool *sum, const struct pool *part)
{
    sum->reported.kept += part->reported.kept;
    sum->reported.judged += part->reported.judged;
    sum->truth.kept += part->truth.kept;
    sum->truth.judged += part->truth.judged;
}

/* The first pool has all seeds, and each other those with one ingredient. */
static const char *pool_name(size_t index)
{
    return index ? ingredient_names[index - 1] : "all";
}

/* With these the audit must guess, and errs on the low side. That would hide a small bias elsewhere, so the
 * pool of another ingredient leaves out the seeds that have them. */
static bool belongs(const struct site_result *run, size_t pool)
{
    static const enum ingredient guessed[] = {WITH_GREEDY, WITH_KILLED_AGENTS, WITH_WIPED_DISKS};
    bool hidden = false;
    for (size_t i = 0; pool && i < LENGTH(guessed); i++)
        hidden |= run->has[guessed[i]] && guessed[i] != pool - 1;
    return !pool || (run->has[pool - 1] && !hidden);
}

static void print_json(uint32_t runs, const struct pool *pools, uint32_t violations)
{
    json_t *rows = json_object();
    for (size_t i = 0; i <= INGREDIENT_COUNT; i++) {
        const struct pool *p = &pools[i];
        json_object_set_new(
            rows, pool_name(i),
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "promises", json_figure(p->truth.judged), "judged",
                      json_figure(p->reported.judged), "truth", json_figure(confidence(p->truth)), "reported",
                      json_figure(confidence(p->reported)), "limit", json_figure(limit_of(p))));
    }
    json_print(json_pack("{s:I, s:o, s:I}", "runs", (json_int_t)runs, "pools", rows, "violations",
                         (json_int_t)violations));
}

static void print_table(uint32_t runs, const struct pool *pools, uint32_t violations)
{
    printf("%-14s  %8s  %6s  %6s  %8s  %6s\n", "SEEDS WITH", "PROMISES", "JUDGED", "TRUTH", "REPORTED",
           "LIMIT");
    for (size_t i = 0; i <= INGREDIENT_COUNT; i++) {
        const struct pool *p = &pools[i];
        if (p->truth.judged > 0 && p->reported.judged > 0)
            printf("%-14s  %8.0f  %6.0f  %5.1f%%  %7.1f%%  %5.1f%%\n", pool_name(i), p->truth.judged,
                   p->reported.judged, 100 * confidence(p->truth), 100 * confidence(p->reported),
                   100 * limit_of(p));
    }
    printf("%u run%s, %u violation%s\n", runs, plural(runs), violations, plural(violations));
}

int cmd_audit(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim audit",
        "Runs a site of the real cores through random loads, leases and faults, and sets the confidence "
        "that\n"
        "the audit reports beside what holders could really get. It exits with 1 if the audit is higher by\n"
        "more than three standard errors, for one seed or for a pool of them.",
        "  ogive-sim audit --seeds 200\n  ogive-sim audit --seed 137 --seeds 1 --verbose\n",
    };
    uint32_t seeds, violations = 0;
    uint64_t first;
    bool verbose = false, json = false;
    const struct option options[] = {
        {"--seeds", "N", parse_count, &seeds, "How many runs", .fallback = "100"},
        {"--seed", "N", parse_u64, &first, "That of the first run; the others count up", .fallback = "1"},
        {"--verbose", .out = &verbose, .help = "Print every log line"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);

    struct pool pools[1 + INGREDIENT_COUNT] = {0};
    for (uint32_t i = 0; i < seeds; i++) {
        struct site_result run = audited_site_run(first + i, verbose && !json);
        struct pool own = {run.reported, run.truth};
        violations += check(phrase_of("seed %" PRIu64, first + i).text, &own);
        for (size_t j = 0; j < LENGTH(pools); j++)
            if (belongs(&run, j))
                add(&pools[j], &own);
    }
    for (size_t i = 0; seeds > 1 && i < LENGTH(pools); i++)
        violations += check(i ? phrase_of("seeds with %s", pool_name(i)).text : "all seeds", &pools[i]);
    (json ? print_json : print_table)(seeds, pools, violations);
    return violations ? STATUS_FAILED : STATUS_DONE;
}
