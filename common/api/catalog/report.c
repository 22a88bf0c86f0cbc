#include "common/api/catalog/report.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

struct phrase format_day(uint32_t day)
{
    return phrase_of("%.10s", format_stamp(day * DAY_MS).text);
}

static int read_day(const char *text, int64_t now_wall_ms, uint32_t *day, struct error *err)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    int64_t ago_ms = 0;
    if (rest && !rest[0]) {
        int asked = date.tm_mday;
        ago_ms = now_wall_ms - timegm(&date) * SECOND_MS;
        if (date.tm_mday != asked)
            return error_set(err, "there is no day %s", text);
    } else if (parse_duration(text, &ago_ms, err) < 0) {
        return error_set(err, "'%s' is not like 30d or 2027-01-04", text);
    }
    if (now_wall_ms / DAY_MS - (now_wall_ms - ago_ms) / DAY_MS > CPU_USE_DAYS)
        return error_set(err, "'%s' is too long ago: use is kept for %d days", text, CPU_USE_DAYS);
    *day = (uint32_t)(GREATER(now_wall_ms - ago_ms, 0) / DAY_MS);
    return 0;
}

int report_period(const char *since, const char *until, int64_t now_wall_ms, struct cpu_use_query *out,
                  struct error *err)
{
    if (read_day(since, now_wall_ms, &out->first_day, err) < 0 ||
        read_day(until ? until : "0", now_wall_ms, &out->last_day, err) < 0)
        return -1;
    if (out->first_day > out->last_day)
        return error_set(err, "the period would start on %s, after its end on %s",
                         format_day(out->first_day).text, format_day(out->last_day).text);
    return 0;
}

/* Every gateway of a site gives the sums of the whole site. The one that knows most counts. */
static void choose_sources(const struct reply *r, struct map *sums, struct map *by_site)
{
    VEC_EACH (row, &r->cpu_uses) {
        struct cpu_use like = cpu_use_grouped(*row, USE_BY_SITE);
        like.source = row->source;
        struct cpu_use *sum = cpu_use_find(sums, &like);
        cpu_use_add(sum, row);
        const struct cpu_use *best = map_get(by_site, row->site);
        if (!best || sum->total_ms + sum->cpu_ms > best->total_ms + best->cpu_ms)
            map_put(by_site, row->site, sum);
    }
}

/* Users come with the heaviest first. */
static int row_order(const void *left, const void *right)
{
    const struct cpu_use *a = left, *b = right;
    if (a->owner[0] && a->cpu_ms != b->cpu_ms)
        return COMPARE(b->cpu_ms, a->cpu_ms);
    int order = compare_names(a->site, a->host, b->site, b->host);
    return order ? order : a->day != b->day ? COMPARE(a->day, b->day) : strcmp(a->owner, b->owner);
}

struct use_report report_make(const struct reply *r, struct cpu_use_query asked)
{
    struct use_report report = {.asked = asked};
    SCOPED(map_free_all) struct map sources = {0};
    SCOPED(map_free_all) struct map sums = {0};
    SCOPED(map_free) struct map chosen = {0};
    choose_sources(r, &sources, &chosen);
    VEC_EACH (row, &r->cpu_uses) {
        struct cpu_use like = cpu_use_grouped(*row, asked.by);
        if (row->source != ((const struct cpu_use *)map_get(&chosen, row->site))->source)
            continue;
        cpu_use_add(&report.total, row);
        if (asked.by != USE_BY_USER || row->owner[0])
            cpu_use_add(cpu_use_find(&sums, &like), row);
    }
    size_t cursor = 0;
    for (const struct cpu_use *row; (row = map_next(&sums, &cursor));)
        VEC_PUSH(&report.rows, *row);
    VEC_SORT(&report.rows, row_order);
    return report;
}

void report_free(struct use_report *report)
{
    VEC_FREE(&report->rows);
}

struct phrase report_name(const struct use_report *report, const struct cpu_use *row)
{
    if (report->asked.by == USE_BY_DAY)
        return format_day(row->day);
    return phrase_of("%s%s%s%s", row->owner, row->site, row->host[0] ? "/" : "", row->host);
}

/* The last two are of hosts, so a user has none. */
static const struct {
    const char *key;
    size_t offset;
} figures[] = {
    {"cpu_seconds", offsetof(struct cpu_use, cpu_ms)},
    {"leased_cpu_seconds", offsetof(struct cpu_use, leased_ms)},
    {"wasted_cpu_seconds", offsetof(struct cpu_use, wasted_ms)},
    {"idle_cpu_seconds", offsetof(struct cpu_use, idle_ms)},
    {"total_cpu_seconds", offsetof(struct cpu_use, total_ms)},
    {"promisable_cpu_seconds", offsetof(struct cpu_use, promisable_ms)},
};

static size_t figures_by(enum use_by by)
{
    return LENGTH(figures) - (by == USE_BY_USER ? 2 : 0);
}

static int64_t figure_of(const struct cpu_use *row, size_t i)
{
    return (int64_t) * (const uint64_t *)((const char *)row + figures[i].offset);
}

static json_t *add_figures(json_t *o, const struct cpu_use *row, size_t n)
{
    json_object_set_new(o, "jobs", json_integer((json_int_t)row->jobs));
    for (size_t i = 0; i < n; i++)
        json_object_set_new(o, figures[i].key, json_seconds(figure_of(row, i)));
    return o;
}

json_t *json_report(const struct use_report *report, const struct reply *r)
{
    json_t *rows = json_array();
    VEC_EACH (row, &report->rows)
        json_array_append_new(rows, add_figures(json_pack("{s:s}", "name", report_name(report, row).text),
                                                row, figures_by(report->asked.by)));
    json_t *o = json_listing("rows", rows, r);
    json_object_update_new(o, json_pack("{s:s, s:s, s:s, s:o}", "by", use_by_name(report->asked.by), "since",
                                        format_day(report->asked.first_day).text, "until",
                                        format_day(report->asked.last_day).text, "total",
                                        add_figures(json_object(), &report->total, LENGTH(figures))));
    return o;
}

/* A name needs no quotes, and cannot start as a formula does. */
void report_write_csv(const struct use_report *report, struct buf *out)
{
    buf_printf(out, "name,jobs");
    for (size_t i = 0; i < figures_by(report->asked.by); i++)
        buf_printf(out, ",%s", figures[i].key);
    VEC_EACH (row, &report->rows) {
        buf_printf(out, "\n%s,%" PRIu64, report_name(report, row).text, row->jobs);
        for (size_t i = 0; i < figures_by(report->asked.by); i++)
            buf_printf(out, ",%.3f", (double)figure_of(row, i) / SECOND_MS);
    }
    buf_printf(out, "\n");
}
