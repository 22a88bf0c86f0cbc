/* Reads usage.csv, and joins it to the nodes. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/os/csv.h"
#include "common/os/dates.h"
#include "common/os/file.h"
#include "common/os/trace/columns.h"
#include "common/os/trace/nodes_file.h"
#include "common/os/trace/timing.h"

#define USAGE_MAX_BYTES (2 * GIB)

enum { TIME, NODE, FIRST_UTIL };

struct sample {
    struct stamp stamp;
    float free[RESOURCE_COUNT];
};

/* The step is known only after the last row, so the rows wait here. */
struct usage {
    struct trace *trace;
    struct map nodes;
    VEC(struct sample) samples;
    bool measured[RESOURCE_COUNT];
    enum util_unit unit;
    struct util_range ranges[RESOURCE_COUNT];
    bool could_be_dates; /* Every time so far is like 20260131. */
};

static int find_node(const struct usage *u, const char *name, uint32_t *index, struct error *err)
{
    const struct trace_node *node = map_get(&u->nodes, name);
    if (node) {
        *index = (uint32_t)(node - u->trace->nodes);
        return 0;
    }
    if (name_check(name, err) < 0)
        return error_wrap(err, "node");
    struct suggestion near = {.typed = name};
    for (size_t i = 0; i < u->trace->n_nodes; i++)
        suggestion_offer(&near, u->trace->nodes[i].name);
    return error_set(err, "the node '%s' is not in nodes.csv%s", name, suggestion_hint(&near).text);
}

static int read_free(struct usage *u, struct csv_row *row, enum resource r, uint64_t size, float *out,
                     struct error *err)
{
    const char *text = csv_text(row, FIRST_UTIL + r);
    double percent;
    *out = NAN;
    if (!*text)
        return 0;
    if (csv_number(row, FIRST_UTIL + r, &percent, err) < 0)
        return -1;
    if (percent < 0)
        return error_set(err, "%s: '%s' is negative; leave the cell empty for a gap", trace_columns[r].util,
                         text);
    u->ranges[r].has_percentage |= strchr(text, '%') != NULL;
    util_range_add(&u->ranges[r], percent);
    *out = trace_free_amount(size, u->unit == UTIL_SHARE ? 100 * percent : percent);
    return 0;
}

static int take_sample(struct csv_row *row, void *context, struct error *err)
{
    struct usage *u = context;
    struct sample s = {.stamp.line = (uint32_t)csv_line(row)};
    if (csv_integer(row, TIME, 0, TRACE_TIME_MAX_S, &s.stamp.time_s, err) < 0)
        return error_set(err, "%s; times are seconds, from the start of the trace or since 1970", err->text);
    u->could_be_dates = u->could_be_dates && is_date(csv_text(row, TIME));
    if (find_node(u, csv_text(row, NODE), &s.stamp.node, err) < 0)
        return -1;
    EACH_RESOURCE (r) {
        if (read_free(u, row, r, u->trace->nodes[s.stamp.node].size.of[r], &s.free[r], err) < 0)
            return -1;
        u->measured[r] |= !isnan(s.free[r]);
    }
    VEC_PUSH(&u->samples, s);
    return 0;
}

/* Read as percentages, shares would make a busy host look idle. Disks and networks often are that idle. */
static int check_units(const struct usage *u, struct error *err)
{
    if (u->could_be_dates && u->samples.n)
        return error_set(err,
                         "times such as %" PRId64
                         " look like dates, but must be seconds; if they are, give their "
                         "step in a slot_s column of nodes.csv",
                         u->samples.items->stamp.time_s);
    EACH_RESOURCE (r)
        if (!u->unit && trace_columns[r].required && util_range_could_be_shares(&u->ranges[r]))
            return error_set(err,
                             "%s stays from 0 to 1, so it could hold shares or percentages; add a column "
                             "util_unit to nodes.csv that says share or percent",
                             trace_columns[r].util);
    EACH_RESOURCE (r)
        if (u->unit == UTIL_SHARE && u->ranges[r].has_percentage)
            return error_set(err, "%s holds percentages, but util_unit in nodes.csv says share",
                             trace_columns[r].util);
    return 0;
}

static int find_slots(const struct usage *u, const char *path, struct error *err)
{
    SCOPED_FREE struct stamp *stamps = alloc_array(u->samples.n, sizeof *stamps);
    for (size_t i = 0; i < u->samples.n; i++)
        stamps[i] = u->samples.items[i].stamp;
    uint32_t line;
    int result = timing_infer(stamps, u->samples.n, u->trace, &line, err);
    return result < 0 ? error_wrap(err, "%s:%" PRIu32, path, line) : 0;
}

static int report_conflict(const struct usage *u, const struct sample *s, enum resource r, struct error *err)
{
    const struct sample *first = u->samples.items;
    while (first->stamp.node != s->stamp.node || first->stamp.time_s != s->stamp.time_s ||
           isnan(first->free[r]))
        first++;
    return error_set(err, "'%s' at time %" PRId64 " has a different %s on line %" PRIu32,
                     u->trace->nodes[s->stamp.node].name, s->stamp.time_s, trace_columns[r].util,
                     first->stamp.line);
}

static int place(const struct usage *u, const struct sample *s, struct error *err)
{
    const struct trace *t = u->trace;
    const struct trace_node *node = &t->nodes[s->stamp.node];
    int64_t slot = s->stamp.time_s / t->slot_s - t->first_slot;
    EACH_RESOURCE (r) {
        if (!node->free[r] || isnan(s->free[r]))
            continue;
        if (!isnan(node->free[r][slot]) && node->free[r][slot] != s->free[r])
            return report_conflict(u, s, r, err);
        node->free[r][slot] = s->free[r];
    }
    return 0;
}

static int fill(struct usage *u, const char *path, struct error *err)
{
    struct csv_column columns[FIRST_UTIL + RESOURCE_COUNT + 1] = {
        [TIME] = {"time", true, .unit = "s"}, [NODE] = {"node", true, CSV_WORDS}};
    EACH_RESOURCE (r)
        columns[FIRST_UTIL + r] =
            (struct csv_column){trace_columns[r].util, trace_columns[r].required, CSV_NUMBERS, "%", 200};
    struct trace *t = u->trace;
    bool step_stated = t->slot_s > 0;
    u->could_be_dates = !step_stated;
    if (csv_read_up_to(path, USAGE_MAX_BYTES, columns, take_sample, u, err) < 0)
        return -1;
    if (check_units(u, err) < 0)
        return error_wrap(err, "%s", path);
    if (u->samples.n == 0 && !step_stated)
        return error_set(err, "%s: there are no rows below the header", path);
    if (find_slots(u, path, err) < 0)
        return -1;
    /* Without rows, no column is emptier than another: the nodes are as stated, and all is a gap. */
    for (size_t i = 0; i < t->n_nodes && u->samples.n; i++)
        EACH_RESOURCE (r)
            t->nodes[i].size.of[r] *= u->measured[r];
    if (trace_make_slots(t, err) < 0)
        return error_wrap(err, "%s", path);
    VEC_EACH (s, &u->samples)
        if (place(u, s, err) < 0)
            return error_wrap(err, "%s:%" PRIu32, path, s->stamp.line);
    return 0;
}

static int read_usage(const char *folder, struct trace *t, enum util_unit unit, struct error *err)
{
    struct usage u = {.trace = t, .unit = unit};
    for (size_t i = 0; i < t->n_nodes; i++)
        map_put(&u.nodes, t->nodes[i].name, &t->nodes[i]);
    SCOPED_FREE char *plain = alloc_printf("%s/usage.csv", folder), *packed = alloc_printf("%s.gz", plain);
    int result;
    if (file_exists(plain) != file_exists(packed))
        result = fill(&u, file_exists(plain) ? plain : packed, err);
    else if (file_exists(plain))
        result =
            error_set(err, "%s has both usage.csv and usage.csv.gz; remove the one that is stale", folder);
    else
        result = error_set(err, "%s has neither usage.csv nor usage.csv.gz", folder);
    map_free(&u.nodes);
    VEC_FREE(&u.samples);
    return result;
}

int trace_read(const char *folder, struct trace *t, struct error *err)
{
    *t = (struct trace){0};
    struct stat found;
    if (stat(folder, &found) < 0)
        return error_set(err, "cannot read the trace %s: %s", folder, strerror(errno));
    if (!S_ISDIR(found.st_mode))
        return error_set(err, "%s is a file, but a trace is the folder that holds nodes.csv and usage.csv",
                         folder);
    SCOPED_FREE char *path = alloc_printf("%s/nodes.csv", folder);
    enum util_unit unit;
    int result = nodes_file_read(path, t, &unit, err) < 0 ? -1 : read_usage(folder, t, unit, err);
    if (result < 0)
        trace_free(t);
    return result;
}
