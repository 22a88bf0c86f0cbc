#include "cnagent/import/prometheus_answer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cnagent/import/prometheus_json.h"
#include "common/os/text_file.h"
#include "common/os/trace/columns.h"

#define FILE_MAX_BYTES GIB

/* node_exporter added the units to its names in version 0.16. */
static const struct {
    const char *name, *old_name;
    enum prometheus_kind kind;
} metrics[] = {
    {"node_cpu_seconds_total", "node_cpu", PROMETHEUS_CPU_SECONDS},
    {"node_memory_MemAvailable_bytes", "node_memory_MemAvailable", PROMETHEUS_MEM_AVAILABLE},
    {"node_memory_MemTotal_bytes", "node_memory_MemTotal", PROMETHEUS_MEM_TOTAL},
};

/* "host:9100" gives "host", and "[fd00::1]:9100" gives "fd00__1". */
static int node_of(const char *instance, char *node, struct error *err)
{
    if (!*instance)
        return error_set(err, "it has no instance label; " PROMETHEUS_ADVICE);
    const char *colon = strchr(instance, ':');
    bool bracketed = *instance == '[', has_port = colon && colon[1 + strspn(colon + 1, "0123456789")] == '\0';
    size_t length = strcspn(instance + bracketed, bracketed ? "]" : has_port ? ":" : "");
    struct phrase host = phrase_of("%.*s", (int)LESSER(length, NAME_SIZE), instance + bracketed);
    for (char *c = host.text; (c = strchr(c, ':'));)
        *c = '_';
    return parse_name(host.text, node, err) < 0 ? error_wrap(err, "instance") : 0;
}

/* Returns 1, or 0 for a series of no interest, or -1. */
static int identify(const struct prometheus_json_series *labels, struct prometheus_series *s,
                    struct error *err)
{
    const char *name = labels->name, *cpu = labels->cpu, *mode = labels->mode;
    s->kind = *name ? PROMETHEUS_KINDS : *cpu ? PROMETHEUS_CPU_RATE : PROMETHEUS_CPU_SUM;
    for (size_t i = 0; i < LENGTH(metrics); i++)
        if (text_equal(name, metrics[i].name) || text_equal(name, metrics[i].old_name))
            s->kind = metrics[i].kind;
    /* Guest time is already inside user and nice. */
    if (s->kind == PROMETHEUS_KINDS || strncmp(mode, "guest", 5) == 0)
        return 0;
    if (!*name && !*mode)
        return error_set(
            err, "it has neither a name nor a mode, so what it measures is unknown; " PROMETHEUS_ADVICE);
    if (s->kind == PROMETHEUS_CPU_SECONDS && (!*cpu || !*mode))
        return error_set(err, "%s lacks its cpu or mode label; " PROMETHEUS_ADVICE, name);
    if (s->kind < PROMETHEUS_MEM_AVAILABLE) {
        TEXT_COPY(s->cpu, cpu);
        TEXT_COPY(s->mode, mode);
    }
    return node_of(labels->instance, s->node, err) < 0 ? -1 : 1;
}

/* Other labels may change over time, as when a job is renamed, and it is still the same series. */
static struct prometheus_series *find_or_add(struct prometheus_answers *a,
                                             const struct prometheus_series *like)
{
    char *key = alloc_printf("%s\n%d\n%s\n%s", like->node, like->kind, like->cpu, like->mode);
    struct prometheus_series *s = map_get(&a->by_labels, key);
    if (!s) {
        s = alloc_copy(like, sizeof *like);
        map_put(&a->by_labels, key, s);
        VEC_PUSH(&a->series, s);
    }
    free(key);
    return s;
}

static int read_point(struct prometheus_sample sample, struct prometheus_point *out, struct error *err)
{
    double time_s = sample.time_s;
    out->value = sample.value;
    if (isnan(time_s))
        return error_set(err, "it is not a time and a number");
    if (time_s < 0 || time_s > (double)TRACE_TIME_MAX_S)
        return error_set(err, "%.0f is not a time in seconds since 1970", time_s);
    out->time_ms = llround(time_s * 1000);
    return out->value < 0 && isfinite(out->value) ? error_set(err, "%g is negative", out->value) : 0;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The intervals between one file's samples. */
struct spacing {
    int64_t divisor_ms, shortest_ms;
};

static int read_points(const struct prometheus_json_series *from, struct prometheus_series *s,
                       struct spacing *spacing, struct error *err)
{
    if (!from->has_values)
        return error_set(err, "it has no values");
    int64_t previous_ms = 0;
    for (size_t i = 0; i < from->samples.n; i++) {
        struct prometheus_point point = {0};
        if (read_point(from->samples.items[i], &point, err) < 0)
            return error_wrap(err, "sample %zu", i + 1);
        int64_t interval_ms = llabs(point.time_ms - previous_ms);
        if (i && interval_ms) {
            spacing->divisor_ms = common_divisor(interval_ms, spacing->divisor_ms);
            spacing->shortest_ms = LESSER(spacing->shortest_ms, interval_ms);
        }
        previous_ms = point.time_ms;
        if (isfinite(point.value))
            VEC_PUSH(&s->points, point);
    }
    return 0;
}

static int note_step(struct prometheus_answers *a, struct spacing spacing, struct error *err)
{
    int64_t step_ms = spacing.divisor_ms;
    if (!step_ms)
        return 0;
    if (step_ms != spacing.shortest_ms || step_ms % SECOND_MS || step_ms > DAY_MS)
        return error_set(err, "its samples are not a steady whole number of seconds apart, up to a day; use "
                              "/api/v1/query_range with step=60s");
    if (a->step_ms && a->step_ms != step_ms)
        return error_set(err, "its step is %s but an earlier file's is %s; give every query the same step",
                         format_duration(step_ms).text, format_duration(a->step_ms).text);
    a->step_ms = step_ms;
    return 0;
}

/* One file. A series' fault waits here, since what surrounds the series may explain it better. */
struct answer {
    struct prometheus_answers *all;
    const char *path;
    struct spacing spacing;
    size_t series, useful;
    bool failed;
    struct error fault;
};

static void take_series(const struct prometheus_json_series *from, void *context)
{
    struct answer *a = context;
    if (a->failed)
        return;
    a->series++;
    struct prometheus_series like = {.path = a->path};
    int wanted = identify(from, &like, &a->fault);
    a->useful += wanted > 0;
    a->failed =
        wanted < 0 || (wanted && read_points(from, find_or_add(a->all, &like), &a->spacing, &a->fault) < 0);
}

static int check_answer(const struct answer *a, struct prometheus_json_status *s, struct error *err)
{
    text_make_plain(s->error);
    text_make_plain(s->warning);
    if (text_equal(s->status, "error"))
        return error_set(err, "Prometheus answered with an error (%s): %s", s->error_type, s->error);
    if (!text_equal(s->status, "success") || !s->has_result)
        return error_set(err, "it is not an answer from Prometheus's /api/v1/query_range");
    /* CPUs or modes that are missing would make the host look smaller, or idler, than it was. */
    if (*s->warning)
        return error_set(err, "Prometheus warned that the answer may be partial (%s); query it again",
                         s->warning);
    if (!text_equal(s->result_type, "matrix"))
        return error_set(err, "it holds one instant, not a range; use /api/v1/query_range");
    if (a->failed)
        return error_set(err, "series %zu: %s", a->series, a->fault.text);
    /* One of several files may be empty for a time when Prometheus was down. */
    if (a->series && !a->useful)
        return error_set(err, "it holds none of node_exporter's CPU or memory series; " PROMETHEUS_ADVICE);
    return note_step(a->all, a->spacing, err);
}

int prometheus_answers_add(struct prometheus_answers *a, const char *path, struct error *err)
{
    struct buf text = {0};
    struct answer answer = {.all = a, .path = path, .spacing.shortest_ms = INT64_MAX};
    struct prometheus_json_status status;
    struct error fault;
    int result = text_file_read(path, FILE_MAX_BYTES, &text, err);
    if (result == 0 && prometheus_json_read(&text, take_series, &answer, &status, &fault) < 0)
        result = error_set(err, "%s:%s", path, fault.text);
    buf_free(&text);
    if (result < 0)
        return -1;
    return check_answer(&answer, &status, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

static int by_time(const void *a, const void *b)
{
    const struct prometheus_point *x = a, *y = b;
    return COMPARE(x->time_ms, y->time_ms);
}

static int by_labels(const void *a, const void *b)
{
    const struct prometheus_series *x = *(struct prometheus_series *const *)a;
    const struct prometheus_series *y = *(struct prometheus_series *const *)b;
    int order = text_compare_natural(x->node, y->node);
    order = order ? order : COMPARE(x->kind, y->kind);
    order = order ? order : strcmp(x->cpu, y->cpu);
    return order ? order : strcmp(x->mode, y->mode);
}

/* Files may overlap in time. */
static int drop_repeats(struct prometheus_series *s, int64_t step_ms, struct error *err)
{
    VEC_SORT(&s->points, by_time);
    struct prometheus_point *p = s->points.items;
    size_t kept = 0;
    for (size_t i = 0; i < s->points.n; i++) {
        if (kept && p[i].time_ms == p[kept - 1].time_ms && p[i].value != p[kept - 1].value)
            return error_set(
                err,
                "%s: '%s' has two values for one series at time %" PRId64
                "; if two jobs or ports scrape it, choose one with a matcher such as job=\"node\"",
                s->path, s->node, p[i].time_ms / SECOND_MS);
        if (!kept || p[i].time_ms / step_ms != p[kept - 1].time_ms / step_ms)
            p[kept++] = p[i];
    }
    s->points.n = kept;
    return 0;
}

int prometheus_answers_finish(struct prometheus_answers *a, struct error *err)
{
    if (!a->series.n)
        return error_set(err, "the query matched no series; check its matchers, start and end");
    if (!a->step_ms)
        return error_set(err, "no series has two samples; query a longer range");
    VEC_SORT(&a->series, by_labels);
    VEC_EACH (s, &a->series)
        if (drop_repeats(*s, a->step_ms, err) < 0)
            return -1;
    return 0;
}

void prometheus_answers_free(struct prometheus_answers *a)
{
    VEC_EACH (s, &a->series) {
        VEC_FREE(&(*s)->points);
        free(*s);
    }
    VEC_FREE(&a->series);
    map_free(&a->by_labels);
}
