#include "common/api/host/groups_json.h"

const char *announcer_name(const struct site_row *row)
{
    return row->announcement.region ? row->announcement.region->name : row->gateway.site;
}

static json_t *json_shape(const struct shape *shape)
{
    enum resource r = shape->resource;
    struct hist h = shape_hist(shape);
    json_t *levels = json_array();
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        if (h.slots[level])
            json_array_append_new(levels,
                                  json_pack("{s:o, s:o}", "free", json_amount(r, level_edge(r, level)),
                                            "share", json_figure(h.slots[level] / (double)hist_total(&h))));
    return json_pack("{s:o, s:o, s:o, s:o}", "ceiling", json_amount(r, shape->ceiling), "median",
                     json_amount(r, hist_sustained(&h, r, 0.5)), "sustained_95",
                     json_amount(r, hist_sustained(&h, r, 0.95)), "distribution", levels);
}

static json_t *json_group(const struct site_row *site, const struct group *g)
{
    bool merged = site->announcement.region;
    json_t *o = json_pack("{s:s, s:s, s:I, s:I, s:s?, s:i}", merged ? "region" : "site", announcer_name(site),
                          merged ? "scheduler" : "gateway", site->gateway.name, "group", (json_int_t)g->id,
                          "hosts", (json_int_t)g->hosts, "gpu_type", g->gpu_type[0] ? g->gpu_type : NULL,
                          "gpus", (int)g->gpus);
    EACH_RESOURCE (r) {
        const struct shape *shape = shape_find(g->shapes, g->n_shapes, r);
        json_object_set_new(o, resources[r].name, shape ? json_shape(shape) : json_null());
    }
    return o;
}

static json_t *json_hardware_type(const struct site_row *site, const struct hardware_type *type)
{
    const struct totals *p = &type->totals;
    return json_pack("{s:s, s:s?, s:s?, s:I, s:o, s:o, s:o, s:o, s:o, s:o}",
                     site->announcement.region ? "region" : "site", announcer_name(site), "hardware_type",
                     type->name[0] ? type->name : NULL, "gpu_type", type->gpu_type[0] ? type->gpu_type : NULL,
                     "hosts", (json_int_t)type->hosts, "cpu_total", json_figure(p->cores), "cpu_free",
                     json_figure(p->cores_free), "gpus_total", json_figure(p->gpus), "gpus_free",
                     json_figure(p->gpus_free), "watts", json_figure(totals_watts(p)), "index",
                     json_figure(type->index));
}

json_t *json_groups(const struct site_row *rows, size_t n)
{
    json_t *groups = json_array();
    for (size_t row = 0; row < n; row++)
        for (size_t i = 0; rows[row].reachable && i < rows[row].announcement.n_groups; i++)
            json_array_append_new(groups, json_group(&rows[row], &rows[row].announcement.groups[i]));
    return groups;
}

json_t *json_hardware_types(const struct site_row *rows, size_t n)
{
    json_t *types = json_array();
    for (size_t row = 0; row < n; row++)
        for (size_t i = 0; rows[row].reachable && i < rows[row].announcement.n_types; i++)
            json_array_append_new(types, json_hardware_type(&rows[row], &rows[row].announcement.types[i]));
    return types;
}

int groups_check_view(const char *site, bool regions, struct error *err)
{
    return regions && site[0] ? error_set(err, "give --site or --regions, not both") : 0;
}
