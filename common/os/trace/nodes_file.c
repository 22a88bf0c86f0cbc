#include "common/os/trace/nodes_file.h"

#include <inttypes.h>
#include <strings.h>

#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/model/history.h"
#include "common/os/csv.h"
#include "common/os/trace/columns.h"

enum { NODE, SITE, GPUS, GPU_TYPE, LABELS, SLOT_S, ORIGIN_S, UTIL_UNIT, HARDWARE_TYPE, FIRST_FIGURE };
enum { FIRST_SIZE = FIRST_FIGURE + TRACE_FIGURES };
enum { NODES_MAX = 1000000, GPUS_MAX = 1024, UNSTATED = -1 };

struct draft {
    VEC(struct trace_node) nodes;
    struct map seen;
    int64_t slot_s, origin_s;
    enum util_unit util_unit;
};

static int read_name(const struct csv_row *row, size_t column, const char *what, char *out, struct error *err)
{
    const char *text = csv_text(row, column);
    if ((*text || column == NODE) && parse_name(text, out, err) < 0)
        return error_wrap(err, "%s", what);
    return 0;
}

static int read_size(struct csv_row *row, enum resource r, uint64_t *out, struct error *err)
{
    const char *text = csv_text(row, FIRST_SIZE + r);
    double units = 0;
    if (*text && csv_number(row, FIRST_SIZE + r, &units, err) < 0)
        return -1;
    double amount = trace_size_amount(r, units);
    if (units < 0 || amount > (double)QUANTITY_MAX)
        return error_set(err, "%s: '%s' is %s", trace_columns[r].size, text,
                         units < 0 ? "negative" : "too large; is it in another unit?");
    *out = (uint64_t)amount;
    return 0;
}

static int read_hardware(struct csv_row *row, struct trace_node *node, struct error *err)
{
    for (size_t i = 0; i < TRACE_FIGURES; i++) {
        double *figure = (double *)((char *)node + trace_figures[i].offset);
        if (!*csv_text(row, FIRST_FIGURE + i))
            continue;
        if (csv_number(row, FIRST_FIGURE + i, figure, err) < 0)
            return -1;
        if (figure_check(*figure, err) < 0)
            return error_wrap(err, "%s", trace_figures[i].name);
    }
    const char *key;
    if (hardware_check(&node->hardware, &key, err) < 0)
        return error_wrap(err, "%s", key);
    return read_name(row, HARDWARE_TYPE, "hardware_type", node->hardware.type, err);
}

/* A setting of the whole trace, which any of the rows may give. */
static int read_setting(struct csv_row *row, size_t column, const char *name, int64_t low, int64_t high,
                        int64_t *setting, struct error *err)
{
    int64_t value = *setting;
    if (*csv_text(row, column) && csv_integer(row, column, low, high, &value, err) < 0)
        return -1;
    if (*setting != UNSTATED && value != *setting)
        return error_set(err, "%s is %" PRId64 " here but %" PRId64 " above", name, value, *setting);
    *setting = value;
    return 0;
}

static int read_util_unit(const struct csv_row *row, enum util_unit *unit, struct error *err)
{
    const char *text = csv_text(row, UTIL_UNIT);
    if (!*text)
        return 0;
    enum util_unit said = strcasecmp(text, "share") == 0 ? UTIL_SHARE : UTIL_PERCENT;
    if ((said == UTIL_PERCENT && strcasecmp(text, "percent") != 0) || (*unit && *unit != said))
        return error_set(err, "util_unit is either percent or share, for the whole trace");
    *unit = said;
    return 0;
}

/* A spreadsheet's last row would otherwise become the largest host. */
static bool is_total(const struct draft *d, const struct trace_node *node)
{
    if (d->nodes.n < 2 || !csv_names_a_total(node->name))
        return false;
    uint64_t cpu = 0;
    for (size_t i = 0; i < d->nodes.n; i++)
        cpu += d->nodes.items[i].size.of[RESOURCE_CPU];
    return cpu == node->size.of[RESOURCE_CPU];
}

static int take_node(struct csv_row *row, void *context, struct error *err)
{
    struct draft *d = context;
    struct trace_node node = {0};
    int64_t gpus = 0;
    if (d->nodes.n == NODES_MAX)
        return error_set(err, "there are more than %d nodes", NODES_MAX);
    if (read_util_unit(row, &d->util_unit, err) < 0 || read_name(row, NODE, "node", node.name, err) < 0 ||
        read_name(row, SITE, "site", node.site, err) < 0 ||
        read_name(row, GPU_TYPE, "gpu_type", node.gpu_type, err) < 0 || read_hardware(row, &node, err) < 0 ||
        (*csv_text(row, GPUS) && csv_integer(row, GPUS, 0, GPUS_MAX, &gpus, err) < 0) ||
        read_setting(row, SLOT_S, "slot_s", 1, SLOT_S_MAX, &d->slot_s, err) < 0 ||
        read_setting(row, ORIGIN_S, "origin_s", 0, TRACE_TIME_MAX_S, &d->origin_s, err) < 0)
        return -1;
    EACH_RESOURCE (r)
        if (read_size(row, r, &node.size.of[r], err) < 0)
            return -1;
    if (!text_is_plain(csv_text(row, LABELS)))
        return error_set(err, "labels holds a control character, or is not UTF-8");
    if (map_get(&d->seen, node.name))
        return error_set(err, "the node '%s' is listed twice", node.name);
    if (is_total(d, &node))
        return error_set(err, "'%s' is the sum of the rows above, not a node; remove it", node.name);
    map_put(&d->seen, node.name, d);
    node.gpus = (uint32_t)gpus;
    node.labels = labels_unescape(csv_text(row, LABELS));
    VEC_PUSH(&d->nodes, node);
    return 0;
}

int nodes_file_read(const char *path, struct trace *t, enum util_unit *unit, struct error *err)
{
    struct csv_column columns[FIRST_SIZE + RESOURCE_COUNT + 1] = {
        [NODE] = {"node", true, CSV_WORDS},
        [SITE] = {"site", .kind = CSV_WORDS},
        [GPUS] = {"gpus", .usual_most = GPUS_MAX},
        [GPU_TYPE] = {"gpu_type", .kind = CSV_WORDS},
        [LABELS] = {"labels", .kind = CSV_WORDS},
        [SLOT_S] = {"slot_s", .unit = "s"},
        [ORIGIN_S] = {"origin_s", .unit = "s"},
        [UTIL_UNIT] = {"util_unit", .kind = CSV_WORDS},
        [HARDWARE_TYPE] = {"hardware_type", .kind = CSV_WORDS},
    };
    for (size_t i = 0; i < TRACE_FIGURES; i++) {
        const struct trace_figure *f = &trace_figures[i];
        columns[FIRST_FIGURE + i] =
            (struct csv_column){f->name, .unit = f->unit, .usual_most = f->unit ? 0 : 1000};
    }
    EACH_RESOURCE (r) {
        const struct trace_columns *c = &trace_columns[r];
        columns[FIRST_SIZE + r] =
            (struct csv_column){c->size, c->required, CSV_NUMBERS, c->unit, c->usual_most};
    }
    struct draft d = {.slot_s = UNSTATED, .origin_s = UNSTATED};
    int result = csv_read(path, columns, take_node, &d, err);
    map_free(&d.seen);
    *unit = d.util_unit;
    *t = (struct trace){.slot_s = (uint32_t)GREATER(d.slot_s, 0),
                        .origin_s = d.origin_s,
                        .n_nodes = d.nodes.n,
                        .nodes = d.nodes.items};
    return result == 0 && t->n_nodes == 0 ? error_set(err, "%s: it lists no nodes", path) : result;
}
