#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "common/api/json.h"
#include "common/os/args.h"
#include "sim/chaos/chaos.h"
#include "sim/commands.h"

enum { FAILURES_SHOWN = 20 };

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct chaos_count *)left)->name, ((const struct chaos_count *)right)->name);
}

static void print_json(uint32_t runs, const chaos_counts *counts, json_t *failed)
{
    json_t *all = json_pack("{s:I, s:I, s:I, s:I, s:I, s:O}", "runs", (json_int_t)runs, "faults",
                            (json_int_t)0, "requests", (json_int_t)0, "leases", (json_int_t)0, "jobs",
                            (json_int_t)0, "failed_seeds", failed);
    VEC_EACH (count, counts)
        json_object_set_new(all, count->name, json_integer((json_int_t)count->n));
    json_print(all);
}

static void print_line(uint32_t runs, const chaos_counts *counts)
{
    printf("%u run%s", runs, plural(runs));
    VEC_EACH (count, counts)
        printf(", %" PRIu64 " %s", count->n, count->name);
    putchar('\n');
}

int command_chaos(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim chaos",
        "Runs whole federations of the real cores through crashes, partitions, delays, clock steps and full "
        "or\n"
        "damaged disks, and checks the guarantees after every step and after healing. It exits with 1 on a "
        "violation.",
        "  ogive-sim chaos --seeds 200\n  ogive-sim chaos --seed 137 --seeds 1 --verbose\n",
    };
    uint32_t seeds;
    uint64_t first;
    bool verbose = false, json = false;
    const struct option options[] = {
        {"--seeds", "N", parse_count, &seeds, "How many runs", .fallback = "100"},
        {"--seed", "N", parse_u64, &first, "That of the first run; the others count up", .fallback = "1"},
        {"--verbose", .out = &verbose, .help = "Print every fault, request and log line"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);

    SCOPED(vec_free) chaos_counts counts = {0};
    uint64_t violations = 0;
    json_auto_t *failed = json_array();
    for (uint32_t i = 0; i < seeds; i++) {
        if (isatty(STDERR_FILENO) && !verbose)
            fprintf(stderr, "%u of %u\r", i, seeds);
        struct chaos_result run = chaos_run(first + i, verbose && !json, &counts);
        violations += run.violations;
        if (run.violations && json_array_size(failed) < FAILURES_SHOWN) {
            complain(STATUS_FAILED, "seed %" PRIu64 ": %s", first + i, run.first.text);
            json_array_append_new(failed, json_figure((double)(first + i)));
        }
    }
    VEC_SORT(&counts, by_name);
    VEC_PUSH(&counts, (struct chaos_count){"violations", violations});
    if (json)
        print_json(seeds, &counts, failed);
    else
        print_line(seeds, &counts);
    return violations ? STATUS_FAILED : STATUS_DONE;
}
