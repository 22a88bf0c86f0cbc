#include "cnagent/import/prometheus_answer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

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

enum { DEPTH_MAX = 32 };

/* Where in an answer a list or an object is. */
enum place { ELSEWHERE, OUTSIDE, ANSWER, WARNINGS, DATA, RESULT, SERIES, LABELS, SAMPLES, SAMPLE };

static const struct {
    enum place parent;
    const char *key; /* "" in a list. */
    bool is_list;
    enum place place;
} places[] = {
    {SAMPLES, "", true, SAMPLE},          {OUTSIDE, "", false, ANSWER},
    {ANSWER, "warnings", true, WARNINGS}, {ANSWER, "data", false, DATA},
    {DATA, "result", true, RESULT},       {RESULT, "", false, SERIES},
    {SERIES, "metric", false, LABELS},    {SERIES, "values", true, SAMPLES},
};

struct raw_sample {
    double time_s, value; /* The time is NAN if the sample is not a time and a number. */
};

/* A label that is absent is "". */
struct raw_series {
    char name[128], instance[256], cpu[64], mode[64];
    bool has_values;
    VEC(struct raw_sample) samples;
};

/* It reads one file, a series at a time. A tree of the whole answer would take over ten times the file's
 * size. */
struct reader {
    struct prometheus_answers *all;
    const char *path;
    enum place stack[DEPTH_MAX];
    size_t depth;
    char key[16];   /* Of the value that comes next. */
    size_t members; /* Of the sample so far. */
    struct raw_series series;
    size_t n_series, n_useful;
    int64_t divisor_ms, shortest_ms; /* Of the intervals between samples. */
    struct error fault; /* Of a series. It waits, since the rest of the answer may explain it better. */
    char status[16], error_type[40], error[300], result_type[16];
    char warning[300]; /* The first one that says that data may be missing. */
    bool has_result;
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
static int identify(const struct raw_series *labels, struct prometheus_series *s, struct error *err)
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
    SCOPED_FREE char *key = alloc_printf("%s\n%d\n%s\n%s", like->node, like->kind, like->cpu, like->mode);
    struct prometheus_series *s = map_get(&a->by_labels, key);
    if (!s) {
        s = alloc_copy(like, sizeof *like);
        map_put(&a->by_labels, key, s);
        VEC_PUSH(&a->series, s);
    }
    return s;
}

static int read_point(struct raw_sample sample, struct prometheus_point *out, struct error *err)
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

static int read_points(struct reader *r, struct prometheus_series *s, struct error *err)
{
    if (!r->series.has_values)
        return error_set(err, "it has no values");
    int64_t previous_ms = 0;
    for (size_t i = 0; i < r->series.samples.n; i++) {
        struct prometheus_point point = {0};
        if (read_point(r->series.samples.items[i], &point, err) < 0)
            return error_wrap(err, "sample %zu", i + 1);
        int64_t interval_ms = llabs(point.time_ms - previous_ms);
        if (i && interval_ms) {
            r->divisor_ms = common_divisor(interval_ms, r->divisor_ms);
            r->shortest_ms = LESSER(r->shortest_ms, interval_ms);
        }
        previous_ms = point.time_ms;
        if (isfinite(point.value))
            VEC_PUSH(&s->points, point);
    }
    return 0;
}

static int note_step(struct prometheus_answers *a, int64_t step_ms, int64_t shortest_ms, struct error *err)
{
    if (!step_ms)
        return 0;
    if (step_ms != shortest_ms || step_ms % SECOND_MS || step_ms > DAY_MS)
        return error_set(err, "its samples are not a steady whole number of seconds apart, up to a day; use "
                              "/api/v1/query_range with step=60s");
    if (a->step_ms && a->step_ms != step_ms)
        return error_set(err, "its step is %s but an earlier file's is %s; give every query the same step",
                         format_duration(step_ms).text, format_duration(a->step_ms).text);
    a->step_ms = step_ms;
    return 0;
}

static int check_answer(struct reader *r, struct error *err)
{
    text_make_plain(r->error);
    text_make_plain(r->warning);
    if (text_equal(r->status, "error"))
        return error_set(err, "Prometheus answered with an error (%s): %s", r->error_type, r->error);
    if (!text_equal(r->status, "success") || !r->has_result)
        return error_set(err, "it is not an answer from Prometheus's /api/v1/query_range");
    /* CPUs or modes that are missing would make the host look smaller, or idler, than it was. */
    if (*r->warning)
        return error_set(err, "Prometheus warned that the answer may be partial (%s); query it again",
                         r->warning);
    if (!text_equal(r->result_type, "matrix"))
        return error_set(err, "it holds one instant, not a range; use /api/v1/query_range");
    if (r->fault.text[0])
        return error_set(err, "series %zu: %s", r->n_series, r->fault.text);
    /* One of several files may be empty for a time when Prometheus was down. */
    if (r->n_series && !r->n_useful)
        return error_set(err, "it holds none of node_exporter's CPU or memory series; " PROMETHEUS_ADVICE);
    return note_step(r->all, r->divisor_ms, r->shortest_ms, err);
}

static void take_series(struct reader *r)
{
    if (r->fault.text[0])
        return;
    r->n_series++;
    struct prometheus_series like = {.path = r->path};
    if (identify(&r->series, &like, &r->fault) > 0 &&
        read_points(r, find_or_add(r->all, &like), &r->fault) == 0)
        r->n_useful++;
}

static void keep(char *to, size_t size, const char *text, size_t length)
{
    length = LESSER(length, size - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}
#define KEEP(array, text, length) keep(array, sizeof(array), text, length)

/* [TIME, "VALUE"], where the value may be NaN or infinite. A sample counts as bad until it has both. */
static void take_member(struct reader *r, const char *text, size_t length, bool is_number)
{
    char digits[400], *end;
    KEEP(digits, text, length);
    double number = strtod(digits, &end);
    bool good = length && end == digits + length;
    struct raw_sample *p = &r->series.samples.items[r->series.samples.n - 1];
    if (r->members == 0)
        p->value = good && is_number ? number : NAN;
    else if (r->members == 1 && good)
        *p = (struct raw_sample){p->value, number};
    r->members++;
}

static void take_text(struct reader *r, const char *text, size_t length)
{
#define FIELD(array) array, sizeof(array)
    const struct {
        enum place place;
        const char *key;
        char *to;
        size_t size;
    } fields[] = {
        {ANSWER, "status", FIELD(r->status)},        {ANSWER, "errorType", FIELD(r->error_type)},
        {ANSWER, "error", FIELD(r->error)},          {DATA, "resultType", FIELD(r->result_type)},
        {LABELS, "__name__", FIELD(r->series.name)}, {LABELS, "instance", FIELD(r->series.instance)},
        {LABELS, "cpu", FIELD(r->series.cpu)},       {LABELS, "mode", FIELD(r->series.mode)},
    };
    for (size_t i = 0; i < LENGTH(fields); i++)
        if (fields[i].place == r->stack[r->depth] && text_equal(fields[i].key, r->key))
            keep(fields[i].to, fields[i].size, text, length);
}

static void add_sample(struct reader *r)
{
    VEC_PUSH(&r->series.samples, (struct raw_sample){NAN, NAN});
    r->members = 0;
}

static int on_scalar(struct reader *r, const char *text, size_t length, bool is_number)
{
    enum place place = r->stack[r->depth];
    if (place == SAMPLE)
        take_member(r, text, length, is_number);
    else if (place == SAMPLES)
        add_sample(r);
    else if (place != WARNINGS)
        take_text(r, text, length);
    /* Before version 3, Prometheus put its hints on style among the warnings. */
    else if (!*r->warning && !memmem(text, length, "PromQL info:", 12))
        KEEP(r->warning, text, length);
    return true;
}

static int on_null(void *reader)
{
    return on_scalar(reader, "", 0, false);
}

/* VictoriaMetrics marks a partial answer so. */
static int on_boolean(void *reader, int value)
{
    struct reader *r = reader;
    if (value && r->stack[r->depth] == ANSWER && text_equal(r->key, "isPartial"))
        TEXT_COPY(r->warning, "isPartial is true");
    return on_null(reader);
}

static int on_number(void *reader, const char *text, size_t length)
{
    return on_scalar(reader, text, length, true);
}

static int on_string(void *reader, const unsigned char *text, size_t length)
{
    return on_scalar(reader, (const char *)text, length, false);
}

static int on_key(void *reader, const unsigned char *text, size_t length)
{
    KEEP(((struct reader *)reader)->key, (const char *)text, length);
    return true;
}

static int enter(struct reader *r, bool is_list)
{
    enum place parent = r->stack[r->depth], place = ELSEWHERE;
    for (size_t i = 0; i < LENGTH(places) && place == ELSEWHERE; i++)
        if (places[i].parent == parent && places[i].is_list == is_list && text_equal(places[i].key, r->key))
            place = places[i].place;
    if (parent == SAMPLES || parent == SAMPLE)
        on_null(r);
    if (place == SERIES) {
        VEC_FREE(&r->series.samples);
        r->series = (struct raw_series){0};
    }
    r->series.has_values |= place == SAMPLES;
    r->has_result |= place == RESULT;
    *r->key = '\0';
    if (r->depth + 1 == DEPTH_MAX)
        return false;
    r->stack[++r->depth] = place;
    return true;
}

static int on_object(void *reader)
{
    return enter(reader, false);
}

static int on_list(void *reader)
{
    return enter(reader, true);
}

static int on_end(void *reader)
{
    struct reader *r = reader;
    if (r->stack[r->depth--] == SERIES)
        take_series(r);
    *r->key = '\0';
    return true;
}

static int explain(yajl_handle parser, yajl_status status, const char *path, const struct buf *text,
                   size_t offset, struct error *err)
{
    size_t line = 1;
    for (size_t i = 0; i < LESSER(offset, text->size); i++)
        line += text->data[i] == '\n';
    if (status == yajl_status_client_canceled)
        return error_set(err, "%s:%zu: it is nested more than %d deep", path, line, DEPTH_MAX - 1);
    unsigned char *cause = yajl_get_error(parser, false, NULL, 0);
    error_format(err, "%s:%zu: it is not valid JSON: %.*s", path, line, (int)strcspn((char *)cause, "\n"),
                 cause);
    yajl_free_error(parser, cause);
    return -1;
}

int prometheus_answers_add(struct prometheus_answers *a, const char *path, struct error *err)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_list,
        .yajl_end_array = on_end,
    };
    SCOPED(buf_free) struct buf text = {0};
    struct reader r = {a, path, {OUTSIDE}, .shortest_ms = INT64_MAX};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &r);
    int result = text_file_read(path, FILE_MAX_BYTES, &text, err);
    if (result == 0) {
        yajl_status status = yajl_parse(parser, (const unsigned char *)buf_text(&text), text.size);
        size_t offset = yajl_get_bytes_consumed(parser);
        if (status != yajl_status_ok || (status = yajl_complete_parse(parser)) != yajl_status_ok)
            result = explain(parser, status, path, &text, offset, err);
        else if (check_answer(&r, err) < 0)
            result = error_wrap(err, "%s", path);
    }
    yajl_free(parser);
    VEC_FREE(&r.series.samples);
    return result;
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
