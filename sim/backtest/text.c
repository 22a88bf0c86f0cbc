/* A backtest's results as tables for a terminal. */
#include <math.h>
#include <stdio.h>

#include "common/os/table.h"
#include "sim/backtest/output.h"

struct phrase backtest_format(double share)
{
    return isnan(share) ? phrase_of("-") : phrase_of("%.3f", share);
}

static void print_methods(const struct backtest *b)
{
    struct table t =
        table_start("METHOD >ACCURACY >COVERAGE >ACCURACY@100% >COVERAGE@100% >ANNOUNCED >SAVING >QUERIES");
    for (size_t method = 0; method < METHOD_COUNT; method++) {
        table_add(&t, "%s", backtest_matchers[method]->name);
        const size_t shown[] = {b->plan.asked, b->plan.n_availabilities - 1};
        for (size_t i = 0; i < LENGTH(shown); i++) {
            struct method_figures f = backtest_figures(b, method, shown[i]);
            TABLE_ADD_TEXTS(&t, backtest_format(f.accuracy).text, backtest_format(f.coverage).text);
        }
        table_add(&t, "%s", format_bytes(b->methods[method].announced_bytes).text);
        table_add(&t, "%.1f%%", 100 * backtest_saving(b, method, false));
        table_add(&t, "%s", format_bytes(b->methods[method].queries[SEARCH_ALL].bytes).text);
    }
    table_print(&t);
}

static void print_queries(const struct backtest *b)
{
    static const char *const names[SEARCH_KINDS] = {"every host", "one host", "one host, no announcements"};
    printf(
        "\nThose savings are of announcements alone, and only ogive asks. With its queries, and with the %zu "
        "bytes\nthat sign each message between sites, a request takes:\n",
        traffic_signature());
    struct table t = table_start("ASKING-FOR >SITES >HOSTS >TO-GATEWAYS >INSIDE-SITES >SAVING");
    for (enum search_kind kind = 0; kind < SEARCH_KINDS; kind++) {
        const struct query_traffic *q = &b->methods[METHOD_OGIVE].queries[kind];
        table_add(&t, "%s", names[kind]);
        table_add(&t, "%.2f", (double)q->sites / (double)b->requests);
        table_add(&t, "%.1f", (double)q->hosts / (double)b->requests);
        TABLE_ADD_TEXTS(&t, format_bytes((q->bytes + q->signature_bytes) / b->requests).text,
                        format_bytes(q->host_bytes / b->requests).text);
        table_add(&t, "%.1f%%", 100 * backtest_saving_with_queries(b, METHOD_OGIVE, kind));
    }
    table_print(&t);
    printf("\n");
}

static void print_grouping(const struct backtest *b)
{
    struct table t = table_start(">GROUPS >K-S-LOSS >AT-RANDOM");
    for (const struct loss_point *p = b->losses; p < b->losses + b->n_losses; p++) {
        if (p->groups > 2 && p->groups % 4 && p->groups != b->n_losses)
            continue;
        table_add(&t, "%zu", p->groups);
        table_add(&t, "%.3f", p->em);
        table_add(&t, "%.3f", p->random);
    }
    table_print(&t);
    printf("\nOn generated hosts, since a trace has no true groups:\n");
    t = table_start(">TRUE-GROUPS >FOUND >PURITY >AT-RANDOM");
    for (const struct purity_point *p = b->purities; p < b->purities + PURITY_MIXTURES; p++) {
        table_add(&t, "%zu", p->true_groups);
        table_add(&t, "%zu", p->groups);
        table_add(&t, "%.3f", p->em);
        table_add(&t, "%.3f", p->random);
    }
    table_print(&t);
}

void backtest_print_text(const struct backtest *b)
{
    SCOPED(buf_free) struct buf about = {0};
    backtest_describe(b, &about);
    printf("%s\n\n", buf_text(&about));
    print_methods(b);
    print_queries(b);
    print_grouping(b);
}
