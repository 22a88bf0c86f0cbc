#include <math.h>
#include <string.h>

#include "common/base/map.h"
#include "common/io/csv.h"
#include "common/topology/topology.h"

enum { COLUMN_A, COLUMN_B, COLUMN_SPEED };

struct reading {
    struct topology *topology;
    struct map numbers; /* Of the nodes, by name. */
};

static int node_named(struct reading *r, const char *name, uint32_t *out, struct error *err)
{
    const uint32_t *known = map_get(&r->numbers, name);
    *out = known ? *known : (uint32_t)r->topology->nodes.n;
    if (known)
        return 0;
    if (!name[0] || !text_is_plain(name) || strlen(name) >= NAME_SIZE)
        return error_set(err, "each end of a link needs a name, in plain text of under %d bytes", NAME_SIZE);
    if (name[0] == '#')
        return error_set(
            err, "the name '%s' starts with '#', so rows that start with it are comments; rename it", name);
    if (*out == TOPOLOGY_NODES_MAX)
        return error_set(err, "there are more than %d nodes", TOPOLOGY_NODES_MAX);
    struct topology_node node = {0};
    TEXT_COPY(node.name, name);
    VEC_PUSH(&r->topology->nodes, node);
    map_put(&r->numbers, name, alloc_copy(out, sizeof *out));
    return 0;
}

static int take_link(struct csv_row *row, void *context, struct error *err)
{
    struct reading *r = context;
    struct edge e;
    double mbit_s;
    if (node_named(r, csv_text(row, COLUMN_A), &e.ends[0], err) < 0 ||
        node_named(r, csv_text(row, COLUMN_B), &e.ends[1], err) < 0 ||
        csv_number(row, COLUMN_SPEED, &mbit_s, err) < 0)
        return -1;
    if (e.ends[0] == e.ends[1])
        return error_set(err, "the link joins %s to itself", csv_text(row, COLUMN_A));
    if (mbit_s < 1e-6 || mbit_s > 1e9)
        return error_set(err, "mbit_s is %g, but a link carries from 0.000001 to 1e9", mbit_s);
    e.free = (uint64_t)llround(mbit_s * 1e6);
    VEC_PUSH(&r->topology->edges, e);
    return 0;
}

int topology_load(const char *path, struct topology *t, struct error *err)
{
    static const struct csv_column columns[] = {{"a", true, .kind = CSV_WORDS},
                                                {"b", true, .kind = CSV_WORDS},
                                                {"mbit_s", true, .unit = "Mbit/s"},
                                                {0}};
    struct reading r = {.topology = t};
    int result = csv_read(path, columns, take_link, &r, err);
    map_free_all(&r.numbers);
    return result == 0 && !t->edges.n ? error_set(err, "%s has no links", path) : result;
}

void topology_free(struct topology *t)
{
    VEC_FREE(&t->nodes);
    VEC_FREE(&t->edges);
    VEC_FREE(&t->schedulers);
}
