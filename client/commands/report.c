#include <inttypes.h>

#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/catalog/report.h"
#include "common/os/clock.h"

/* Three figures at least, so that a first small job shows. */
static struct phrase format_hours(uint64_t core_ms)
{
    double hours = (double)core_ms / HOUR_MS;
    return phrase_of("%.*f", !core_ms || hours >= 100 ? 0 : hours >= 10 ? 1 : hours >= 1 ? 2 : 3, hours);
}

static struct phrase format_part(uint64_t part, uint64_t whole)
{
    return whole ? phrase_of("%.0f%%", 100 * (double)part / (double)whole) : phrase_of("-");
}

static void print_table(const struct use_report *report)
{
    static const char *const headings[USE_BY_COUNT] = {"USER", "SITE", "HOST", "DAY"};
    bool of_hosts = report->asked.by != USE_BY_USER;
    struct table t =
        table_start(phrase_of("%s >JOBS%s >HARVESTED >LEASED >WASTED", headings[report->asked.by],
                              of_hosts ? " >TOTAL >IDLE >PROMISABLE" : "")
                        .text);
    VEC_EACH (row, &report->rows) {
        table_add(&t, "%s", report_name(report, row).text);
        table_add(&t, "%" PRIu64, row->jobs);
        if (of_hosts)
            TABLE_ADD_TEXTS(&t, format_hours(row->total_ms).text, format_hours(row->idle_ms).text,
                            format_hours(row->promisable_ms).text);
        TABLE_ADD_TEXTS(&t, format_hours(row->cpu_ms).text, format_hours(row->leased_ms).text,
                        format_hours(row->wasted_ms).text);
    }
    table_print(&t);
}

static void print_text(const struct use_report *report)
{
    const struct cpu_use *all = &report->total;
    printf("Core-hours from %s to %s, in whole days of UTC.\n\n", format_day(report->asked.first_day).text,
           format_day(report->asked.last_day).text);
    if (report->rows.n) {
        print_table(report);
        putchar('\n');
    }
    if (!all->total_ms && !report->rows.n) {
        puts("No host has reported any use for that time.");
        return;
    }
    printf("Of %s, the hosts' own work left %s idle, and %s could have been promised.\nOgive harvested %s "
           "(%s of "
           "what was idle), and evictions wasted %s.\n",
           format_hours(all->total_ms).text, format_hours(all->idle_ms).text,
           format_hours(all->promisable_ms).text, format_hours(all->cpu_ms).text,
           format_part(LESSER(all->cpu_ms, all->idle_ms), all->idle_ms).text,
           format_hours(all->wasted_ms).text);
}

int command_report(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive report",
        "Shows who used how much CPU on which hosts. IDLE is what the hosts' own work left free, HARVESTED "
        "what jobs\n"
        "and leases used of it, and WASTED the part of that which was lost with evicted jobs.",
        "  ogive report\n  ogive report --by host --since 7d\n  ogive report --since 2027-01-01 --until "
        "2027-03-31 --csv\n",
    };
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_CPU_USE};
    const char *since = NULL, *until = NULL;
    bool csv = false;
    const struct option options[] = {
        {"--since", "WHEN", parse_text, &since, "The first day: a date, or how long ago", .fallback = "30d"},
        {"--until", "WHEN", parse_text, &until, .help = "The last day; by default today"},
        {"--by", "WHAT", parse_use_by, &q.cpu_use.by, "A row for each user, site, host or day",
         .fallback = "user"},
        {"--site", "SITE", parse_name, q.site, .help = "Only this site's hosts"},
        {"--host", "HOST", parse_name, q.host, .help = "Only this host"},
        {"--csv", .out = &csv, .help = "Print CSV, in seconds"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct error err;
    if (csv && c.json)
        return client_fail(&c, STATUS_USAGE, "choose either --csv or --json");
    if (report_period(since, until, clock_wall_ms(), &q.cpu_use, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    SCOPED(reply_free) struct reply r = {0};
    int status = client_ask(&c, q, &r);
    if (status != STATUS_DONE)
        return status;
    SCOPED(report_free) struct use_report report = report_make(&r, q.cpu_use);
    SCOPED(buf_free) struct buf text = {0};
    if (c.json) {
        json_print(json_report(&report, &r));
        return STATUS_DONE;
    }
    if (csv) {
        report_write_csv(&report, &text);
        fputs(buf_text(&text), stdout);
    } else {
        print_text(&report);
    }
    warn_unreachable(&r);
    return STATUS_DONE;
}
