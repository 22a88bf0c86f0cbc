/* ogive-sim backtest: the aggregation paper's evaluation, on any trace. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/os/args.h"
#include "common/os/file.h"
#include "sim/backtest/output.h"
#include "sim/commands.h"

enum { QUIET_S = 2, LOG_GAP_S = 5 };

struct progress {
    time_t due;
    bool terminal, shown;
};

/* A short run says nothing. A terminal gets one line that is rewritten, and a log gets a few. */
static void show_progress(void *context, size_t done, size_t rounds)
{
    struct progress *p = context;
    if (done < rounds && time(NULL) >= p->due) {
        fprintf(stderr, "backtest: round %zu of %zu%c", done, rounds, p->terminal ? '\r' : '\n');
        p->due = time(NULL) + (p->terminal ? 0 : LOG_GAP_S);
        p->shown = true;
    } else if (done == rounds && p->terminal && p->shown) {
        fputs("\033[K", stderr);
    }
}

static int run_on_folder(const char *folder, struct plan *plan, struct backtest *result, struct error *err)
{
    SCOPED(trace_free) struct trace trace = {0};
    if (plan_check(plan, err) < 0 || trace_read(folder, &trace, err) < 0)
        return -1;
    struct progress progress = {.due = time(NULL) + QUIET_S, .terminal = isatty(STDERR_FILENO)};
    bool failed = plan_settle(plan, &trace, err) < 0 ||
                  backtest_run(&trace, plan, show_progress, &progress, result, err) < 0;
    return failed ? -1 : 0;
}

/* A page gets passed around, so it has the folder's name and not its whole path. */
static struct phrase last_part(const char *path)
{
    const char *start = path, *end = path;
    for (const char *at = path; *at; at++) {
        if (*at == '/')
            continue;
        start = at == path || at[-1] == '/' ? at : start;
        end = at + 1;
    }
    struct phrase name = phrase_of("%.*s", (int)(end - start), start);
    text_make_plain(name.text);
    return name;
}

static int write_report(const char *path, const char *folder, const struct backtest *result,
                        struct error *err)
{
    SCOPED(buf_free) struct buf page = {0};
    backtest_page(result, last_part(folder).text, &page);
    return file_write(path, page.data, page.size, 0644, FILE_CACHED, err);
}

int cmd_backtest(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive-sim backtest",
        .summary =
            "Puts random requests to six ways of matching, and judges them by what the hosts then had free.",
        .examples = "  ogive-sim backtest TRACE --report backtest.html\n"
                    "  ogive-sim backtest TRACE --from 3d --for 4h --availability 99% --json\n",
    };
    struct plan plan = {.from_ms = PLAN_UNSET, .duration_ms = PLAN_UNSET};
    const char *folder = NULL, *report = NULL;
    bool json = false;
    const struct option options[] = {
        {"TRACE", .parse = parse_text, .out = &folder, .required = true,
         .help = "A folder with nodes.csv, and usage.csv or usage.csv.gz"},
        {"--from", "DURATION", parse_duration, &plan.from_ms,
         .help = "Start this far into the trace (default 7d, or halfway through a short one)"},
        {"--for", "DURATION", parse_period, &plan.duration_ms,
         .help = "How long a request lasts (default 24h, or half of a short trace)"},
        {"--availability", "SHARE", parse_share, &plan.availability, .fallback = "95%",
         .help = "The share of its slots in which all amounts must be free"},
        {"--sites", "N", parse_count, &plan.sites,
         .help = "Deal the hosts over this many sites (default the trace's own, or 10)"},
        {"--every", "DURATION", parse_period, &plan.every_ms, .fallback = "9h",
         .help = "The period of rounds, in which all sites announce and then requests come"},
        {"--requests", "N", parse_count, &plan.requests, .help = "Requests in each round", .fallback = "200"},
        {"--confidence", "SHARE", parse_share, &plan.confidence, .help = "As in cnagent's config",
         .fallback = "95%"},
        {"--max-groups", "N", parse_count, &plan.max_groups, .help = "As in gnaggd's config",
         .fallback = "24"},
        {"--group-gain", "SHARE", parse_share, &plan.group_gain, .help = "As in gnaggd's config",
         .fallback = "0.3%"},
        {"--max-bytes", "N", parse_count, &plan.max_bytes, .help = "As in gnaggd's config",
         .fallback = "1400"},
        {"--seed", "N", parse_u64, &plan.seed, .help = "Fixes the result", .fallback = "1"},
        {"--report", "FILE.html", parse_text, &report, .help = "Also write a page with plots"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    struct backtest result;
    if (run_on_folder(folder, &plan, &result, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    /* The figures come first, so that a mistyped path does not lose them. */
    (json ? backtest_print_json : backtest_print_text)(&result);
    if (report && write_report(report, folder, &result, &err) < 0)
        return complain(STATUS_USAGE, "--report: %s", err.text);
    return STATUS_DONE;
}
