#include "cnagent/import/prometheus_json.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "common/base/text.h"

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

struct reader {
    enum place stack[DEPTH_MAX];
    size_t depth;
    char key[16];   /* Of the value that comes next. */
    size_t members; /* Of the sample so far. */
    struct prometheus_json_series series;
    struct prometheus_json_status *status;
    prometheus_json_fn *take;
    void *context;
};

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
    struct prometheus_sample *p = &r->series.samples.items[r->series.samples.n - 1];
    if (r->members == 0)
        p->value = good && is_number ? number : NAN;
    else if (r->members == 1 && good)
        *p = (struct prometheus_sample){p->value, number};
    r->members++;
}

static void take_text(struct reader *r, const char *text, size_t length)
{
#define FIELD(place, key, array)         \
    {                                    \
        place, key, array, sizeof(array) \
    }
    const struct {
        enum place place;
        const char *key;
        char *to;
        size_t size;
    } fields[] = {
        FIELD(ANSWER, "status", r->status->status), FIELD(ANSWER, "errorType", r->status->error_type),
        FIELD(ANSWER, "error", r->status->error),   FIELD(DATA, "resultType", r->status->result_type),
        FIELD(LABELS, "__name__", r->series.name),  FIELD(LABELS, "instance", r->series.instance),
        FIELD(LABELS, "cpu", r->series.cpu),        FIELD(LABELS, "mode", r->series.mode),
    };
    for (size_t i = 0; i < LENGTH(fields); i++)
        if (fields[i].place == r->stack[r->depth] && text_equal(fields[i].key, r->key))
            keep(fields[i].to, fields[i].size, text, length);
}

static void add_sample(struct reader *r)
{
    VEC_PUSH(&r->series.samples, (struct prometheus_sample){NAN, NAN});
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
    else if (!*r->status->warning && !memmem(text, length, "PromQL info:", 12))
        KEEP(r->status->warning, text, length);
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
        TEXT_COPY(r->status->warning, "isPartial is true");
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
        r->series = (struct prometheus_json_series){
            .samples = {.items = r->series.samples.items, .capacity = r->series.samples.capacity}};
    }
    r->series.has_values |= place == SAMPLES;
    r->status->has_result |= place == RESULT;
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
        r->take(&r->series, r->context);
    *r->key = '\0';
    return true;
}

static int explain(yajl_handle parser, yajl_status status, const struct buf *text, size_t offset,
                   struct error *err)
{
    size_t line = 1;
    for (size_t i = 0; i < LESSER(offset, text->size); i++)
        line += text->data[i] == '\n';
    if (status == yajl_status_client_canceled)
        return error_set(err, "%zu: it is nested more than %d deep", line, DEPTH_MAX - 1);
    unsigned char *cause = yajl_get_error(parser, false, NULL, 0);
    error_format(err, "%zu: it is not valid JSON: %.*s", line, (int)strcspn((char *)cause, "\n"), cause);
    yajl_free_error(parser, cause);
    return -1;
}

int prometheus_json_read(const struct buf *text, prometheus_json_fn *take, void *context,
                         struct prometheus_json_status *out, struct error *err)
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
    *out = (struct prometheus_json_status){0};
    struct reader r = {.stack = {OUTSIDE}, .status = out, .take = take, .context = context};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &r);
    yajl_status status = yajl_parse(parser, (const unsigned char *)buf_text(text), text->size);
    size_t offset = yajl_get_bytes_consumed(parser);
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    int result = status == yajl_status_ok ? 0 : explain(parser, status, text, offset, err);
    yajl_free(parser);
    VEC_FREE(&r.series.samples);
    return result;
}
