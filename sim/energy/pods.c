/* Recorded pods have one implementation and a duration, and their nodes no speeds or watts. So every node
 * gets those of the paper's server and GPU, and a pod lasts as long anywhere. */
#include <math.h>

#include "common/os/csv.h"
#include "sim/energy/data_center.h"

enum { CPU, MEMORY, GPUS, LAST };
enum { CORES_MAX = 4096 };

static int read_figure(struct csv_row *row, size_t column, const char *name, double most, double *out,
                       struct error *err)
{
    if (csv_number(row, column, out, err) < 0)
        return -1;
    return *out >= 0 && *out <= most ? 0 : error_set(err, "%s: %g is not from 0 to %g", name, *out, most);
}

/* A share of a GPU takes a whole one, and keeps it that busy. */
static int read_size(struct csv_row *row, struct demand *d, struct error *err)
{
    double cores, gib, gpus;
    if (read_figure(row, CPU, "cpu_cores", CORES_MAX, &cores, err) < 0 ||
        read_figure(row, MEMORY, "mem_gib", 1e6, &gib, err) < 0 ||
        read_figure(row, GPUS, "gpus", GPUS_MAX, &gpus, err) < 0)
        return -1;
    *d = (struct demand){.amounts = {{(uint64_t)llround(cores * 1000), (uint64_t)(gib * GIB)}},
                         .gpus = (uint32_t)ceil(gpus),
                         .rho = gpus > 0 ? gpus / ceil(gpus) : 0};
    return 0;
}

static int take_pod(struct csv_row *row, void *context, struct error *err)
{
    struct pod pod;
    if (read_size(row, &pod.demand, err) < 0 ||
        read_figure(row, LAST, "duration", 1e10, &pod.seconds, err) < 0)
        return -1;
    VEC_PUSH(&((struct data_center *)context)->pods, pod);
    return 0;
}

static int take_node(struct csv_row *row, void *context, struct error *err)
{
    struct data_center *e = context;
    struct demand size;
    if (read_size(row, &size, err) < 0)
        return -1;
    if (!size.amounts.of[RESOURCE_CPU])
        return error_set(err, "cpu_cores: a node needs some");
    struct inventory node = paper_server(size.gpus);
    node.total = size.amounts;
    TEXT_COPY(node.gpu_type, csv_text(row, LAST));
    VEC_EACH (kind, &e->kinds) {
        const struct inventory *other = &kind->inventory;
        if (amounts_equal(other->total, node.total) && other->gpus == node.gpus &&
            text_equal(other->gpu_type, node.gpu_type)) {
            kind->servers++;
            return 0;
        }
    }
    if (e->kinds.n == SERVER_KINDS_MAX)
        return error_set(err, "there are more than %d kinds of node", SERVER_KINDS_MAX);
    VEC_PUSH(&e->kinds, (struct server_kind){node, 1});
    for (struct server_kind *at = &e->kinds.items[e->kinds.n - 1];
         !node.gpus && at > e->kinds.items && at[-1].inventory.gpus; at--) {
        at[0] = at[-1];
        at[-1] = (struct server_kind){node, 1};
    }
    return 0;
}

int data_center_read(struct data_center *e, const char *pods, const char *nodes, struct error *err)
{
    struct csv_column columns[] = {{"cpu_cores", true, .usual_most = CORES_MAX},
                                   {"mem_gib", true, .unit = "GiB"},
                                   {"gpus", true, .usual_most = GPUS_MAX},
                                   {"duration", true, .unit = "s"},
                                   {0}};
    *e = (struct data_center){0};
    if (csv_read(pods, columns, take_pod, e, err) < 0)
        return -1;
    columns[LAST] = (struct csv_column){"gpu_model", .kind = CSV_WORDS};
    if (csv_read(nodes, columns, take_node, e, err) < 0)
        return -1;
    return e->pods.n && e->kinds.n ? 0 : error_set(err, "%s has no rows", e->pods.n ? nodes : pods);
}

void pods_draw(const struct data_center *e, struct rng *rng, struct energy_task *out)
{
    const struct pod *pod = &e->pods.items[rng_below(rng, e->pods.n)];
    struct inventory server = paper_server(1);
    struct rating rating = rating_of(&server);
    out->work = pod->seconds * rating_speed(&rating, &pod->demand);
    out->hosts = 1;
    out->n_ways = 1;
    out->ways[0] = (struct implementation){.demand = pod->demand};
}
