/* Writes a trace so that reading it back gives the same slots, and never more free. */
#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/os/dates.h"
#include "common/os/decimal.h"
#include "common/os/file.h"
#include "common/os/gzip.h"
#include "common/os/trace/columns.h"
#include "common/os/trace/trace.h"

/* A billionth of a percent is finer than a float can tell, unless under 0.02% is free. */
enum { PERCENT_PLACES = 9 };

/* Which of the optional columns this trace needs. */
struct shape {
    bool site, gpus, gpu_type, labels, slot_s, origin_s, util_unit, hardware_type;
    bool has[RESOURCE_COUNT], figures[TRACE_FIGURES];
};

static double figure_of(const struct trace_node *node, size_t f)
{
    return *(const double *)((const char *)node + trace_figures[f].offset);
}

static bool has_row(const struct trace_node *node, size_t slot)
{
    EACH_RESOURCE (r)
        if (node->free[r] && !isnan(node->free[r][slot]))
            return true;
    return false;
}

/* A reader takes the commonest interval for the step, and the first row for the origin. */
static void check_timing(const struct trace *t, struct shape *shape)
{
    size_t intervals = 0, single_steps = 0, first = SIZE_MAX;
    for (size_t i = 0; i < t->n_nodes; i++) {
        for (size_t slot = 0, previous = SIZE_MAX; slot < t->n_slots; slot++) {
            if (!has_row(&t->nodes[i], slot))
                continue;
            intervals += previous != SIZE_MAX;
            single_steps += previous != SIZE_MAX && slot == previous + 1;
            first = LESSER(first, slot);
            previous = slot;
        }
    }
    int64_t first_time_s = first == SIZE_MAX ? 0 : (t->first_slot + (int64_t)first) * t->slot_s;
    shape->slot_s = 2 * single_steps <= intervals || is_date(phrase_of("%" PRId64, first_time_s).text);
    shape->origin_s = trace_origin(first_time_s) != t->origin_s;
}

static struct shape shape_of(const struct trace *t)
{
    struct shape shape = {0};
    for (size_t i = 0; i < t->n_nodes; i++) {
        const struct trace_node *node = &t->nodes[i];
        shape.site |= node->site[0] != '\0';
        shape.gpus |= node->gpus > 0;
        shape.gpu_type |= node->gpu_type[0] != '\0';
        shape.hardware_type |= node->hardware.type[0] != '\0';
        for (size_t f = 0; f < TRACE_FIGURES; f++)
            shape.figures[f] |= figure_of(node, f) > 0;
        shape.labels |= node->labels && *node->labels;
        EACH_RESOURCE (r)
            shape.has[r] |= node->size.of[r] > 0;
    }
    EACH_RESOURCE (r)
        shape.has[r] |= trace_columns[r].required;
    check_timing(t, &shape);
    return shape;
}

/* digits / 10^places. printf() would take most of the time of a write. */
static void put_decimal(struct buf *out, uint64_t digits, size_t places)
{
    char text[32], *end = text + sizeof text, *at = end;
    for (size_t i = 0; i <= places || digits; i++, digits /= 10) {
        if (i == places && places)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    buf_append(out, at, (size_t)(end - at));
}

/* With the fewest places that read back as `free`; failing that, rounded toward more use. Returns what it
 * wrote. */
static double put_percent(struct buf *out, uint64_t size, float free)
{
    double percent = fmin(fmax(100 - 100 * (double)free / (double)size, 0), 100), scale = 1;
    for (size_t places = 0;; places++) {
        /* `free` was rounded down, so the use that it came from is at or just under `percent`. */
        double digits = floor(percent * scale + 1e-3);
        bool exact = trace_free_amount(size, digits / scale) == free || percent == 0;
        if (exact || places == PERCENT_PLACES) {
            put_decimal(out, (uint64_t)digits + !exact, places);
            return (digits + !exact) / scale;
        }
        scale *= 10;
    }
}

/* Also finds out whether nodes.csv must say that these are percentages. */
static void put_usage(const struct trace *t, struct shape *shape, struct buf *out)
{
    struct util_range ranges[RESOURCE_COUNT] = {0};
    buf_printf(out, "time,node");
    EACH_RESOURCE (r)
        if (shape->has[r])
            buf_printf(out, ",%s", trace_columns[r].util);
    for (size_t slot = 0; slot < t->n_slots; slot++) {
        for (const struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
            if (!has_row(node, slot))
                continue;
            buf_append(out, "\n", 1);
            put_decimal(out, (uint64_t)(t->first_slot + (int64_t)slot) * t->slot_s, 0);
            buf_append(out, ",", 1);
            buf_append(out, node->name, strlen(node->name));
            EACH_RESOURCE (r) {
                buf_append(out, ",", shape->has[r]);
                if (node->size.of[r] && node->free[r] && !isnan(node->free[r][slot]))
                    util_range_add(&ranges[r], put_percent(out, node->size.of[r], node->free[r][slot]));
            }
        }
    }
    buf_append(out, "\n", 1);
    EACH_RESOURCE (r)
        shape->util_unit |= trace_columns[r].required && util_range_could_be_shares(&ranges[r]);
}

/* A fourth place keeps 1.024 from looking like 1024. */
static struct phrase without_doubt(struct phrase number)
{
    struct decimal d;
    return decimal_scan(number.text, &d) && d.could_group ? phrase_of("%s0", number.text) : number;
}

/* With the fewest digits that round down to `amount` again. */
static struct phrase size_text(enum resource r, uint64_t amount)
{
    struct phrase text = {""};
    double per_unit = trace_columns[r].per_unit;
    for (int digits = 6; amount && digits <= 17; digits++) {
        text = phrase_of("%.*g", digits, (double)amount / per_unit);
        if (trace_size_amount(r, strtod(text.text, NULL)) == (double)amount)
            break;
    }
    return without_doubt(text);
}

static void put_labels(struct buf *out, const char *labels)
{
    SCOPED_FREE char *text = labels_escape(labels);
    size_t size = csv_write(NULL, 0, text, strlen(text));
    buf_append(out, ",", 1);
    csv_write(buf_extend(out, size), size, text, strlen(text));
}

static void put_node(const struct trace *t, const struct trace_node *node, const struct shape *shape,
                     struct buf *out)
{
    buf_printf(out, "%s", node->name);
    EACH_RESOURCE (r)
        if (shape->has[r])
            buf_printf(out, ",%s", size_text(r, node->size.of[r]).text);
    if (shape->hardware_type)
        buf_printf(out, ",%s", node->hardware.type);
    for (size_t f = 0; f < TRACE_FIGURES; f++)
        if (shape->figures[f])
            buf_printf(out, ",%s",
                       figure_of(node, f) > 0 ? without_doubt(phrase_of("%.15g", figure_of(node, f))).text
                                              : "");
    if (shape->site)
        buf_printf(out, ",%s", node->site);
    if (shape->gpus)
        buf_printf(out, ",%" PRIu32, node->gpus);
    if (shape->gpu_type)
        buf_printf(out, ",%s", node->gpu_type);
    if (shape->labels)
        put_labels(out, node->labels ? node->labels : "");
    if (shape->slot_s)
        buf_printf(out, ",%" PRIu32, t->slot_s);
    if (shape->origin_s)
        buf_printf(out, ",%" PRId64, t->origin_s);
    buf_printf(out, "%s\n", shape->util_unit ? ",percent" : "");
}

static void put_nodes(const struct trace *t, const struct shape *shape, struct buf *out)
{
    buf_printf(out, "node");
    EACH_RESOURCE (r)
        if (shape->has[r])
            buf_printf(out, ",%s", trace_columns[r].size);
    if (shape->hardware_type)
        buf_printf(out, ",hardware_type");
    for (size_t f = 0; f < TRACE_FIGURES; f++)
        if (shape->figures[f])
            buf_printf(out, ",%s", trace_figures[f].name);
    buf_printf(out, "%s%s%s%s%s%s%s\n", shape->site ? ",site" : "", shape->gpus ? ",gpus" : "",
               shape->gpu_type ? ",gpu_type" : "", shape->labels ? ",labels" : "",
               shape->slot_s ? ",slot_s" : "", shape->origin_s ? ",origin_s" : "",
               shape->util_unit ? ",util_unit" : "");
    for (size_t i = 0; i < t->n_nodes; i++)
        put_node(t, &t->nodes[i], shape, out);
}

static int save(const char *folder, const char *name, const struct buf *contents, struct error *err)
{
    SCOPED_FREE char *path = alloc_printf("%s/%s", folder, name);
    return file_write(path, contents->data, contents->size, 0644, FILE_CACHED, err);
}

/* Left beside the new usage.csv.gz, it would make the trace ambiguous. */
static int remove_plain_usage(const char *folder, struct error *err)
{
    SCOPED_FREE char *path = alloc_printf("%s/usage.csv", folder);
    if (unlink(path) < 0 && errno != ENOENT)
        return error_set(err, "cannot replace %s: %s", path, strerror(errno));
    return 0;
}

const char *trace_file_in(const char *folder)
{
    static const char *const names[] = {"nodes.csv", "usage.csv", "usage.csv.gz"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        SCOPED_FREE char *path = alloc_printf("%s/%s", folder, names[i]);
        if (file_exists(path))
            return names[i];
    }
    return NULL;
}

int trace_write(const char *folder, const struct trace *t, struct error *err)
{
    if (t->first_slot < 0 || t->origin_s < 0)
        return error_set(err, "cannot write %s: a trace holds no time before 0", folder);
    struct shape shape = shape_of(t);
    SCOPED(buf_free) struct buf nodes = {0}, usage = {0}, packed = {0};
    put_usage(t, &shape, &usage);
    put_nodes(t, &shape, &nodes);
    gzip_compress(&usage, &packed);
    bool failed = folder_make(folder, 0755, err) < 0 || save(folder, "usage.csv.gz", &packed, err) < 0 ||
                  save(folder, "nodes.csv", &nodes, err) < 0 || remove_plain_usage(folder, err) < 0;
    return failed ? -1 : 0;
}
