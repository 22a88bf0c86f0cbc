#include "common/os/trace/trace.h"

#include <math.h>

#include "common/base/alloc.h"

/* In 1998. No trace counts that far from its own start. */
#define UNIX_TIME_FROM_S INT64_C(900000000)
#define SLOTS_MAX_BYTES (4 * GIB)

void trace_free(struct trace *t)
{
    for (size_t i = 0; i < t->n_nodes; i++) {
        free(t->nodes[i].labels);
        EACH_RESOURCE (r)
            free(t->nodes[i].free[r]);
    }
    free(t->nodes);
    *t = (struct trace){0};
}

const struct trace_node *trace_find(const struct trace *t, const char *name)
{
    for (size_t i = 0; i < t->n_nodes; i++)
        if (text_equal(t->nodes[i].name, name))
            return &t->nodes[i];
    return NULL;
}

struct series trace_series(const struct trace *t, const struct trace_node *node, enum resource r)
{
    return (struct series){node->free[r], node->free[r] ? t->n_slots : 0, t->first_slot + (int64_t)t->n_slots,
                           t->slot_s};
}

int64_t trace_origin(int64_t first_time_s)
{
    return first_time_s < UNIX_TIME_FROM_S ? 0 : first_time_s - first_time_s % (DAY_MS / SECOND_MS);
}

int trace_make_slots(struct trace *t, struct error *err)
{
    size_t series = 0;
    for (size_t i = 0; i < t->n_nodes; i++)
        EACH_RESOURCE (r)
            series += t->nodes[i].size.of[r] > 0;
    if (series && t->n_slots > SLOTS_MAX_BYTES / sizeof(float) / series)
        return error_set(err, "%zu slots of %s for %zu node%s need more than %s of memory", t->n_slots,
                         format_duration(t->slot_s * SECOND_MS).text, t->n_nodes, plural(t->n_nodes),
                         format_bytes(SLOTS_MAX_BYTES).text);
    for (struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
        EACH_RESOURCE (r) {
            if (!node->size.of[r])
                continue;
            node->free[r] = alloc_array(t->n_slots, sizeof(float));
            for (size_t s = 0; s < t->n_slots; s++)
                node->free[r][s] = NAN;
        }
    }
    return 0;
}

struct phrase trace_site_name(size_t index)
{
    struct phrase name = {""};
    for (size_t left = index + 1; left; left = (left - 1) / 26)
        name = phrase_of("%c%s", (char)('a' + (left - 1) % 26), name.text);
    return name;
}
