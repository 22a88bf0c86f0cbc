#include <math.h>

#include "client/commands/commands.h"
#include "client/commands/shared/show.h"
#include "common/api/host/groups_json.h"

enum { PICTURE_WIDTH = 16 };

/* Bars from nothing free on the left to `top` on the right. */
static struct phrase picture(const struct hist *h, enum resource r, uint64_t top)
{
    static const char *const bars[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double columns[PICTURE_WIDTH] = {0}, tallest = 1;
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        size_t column = (size_t)fmin(PICTURE_WIDTH - 1,
                                     (double)level_edge(r, level) / fmax((double)top, 1) * PICTURE_WIDTH);
        columns[column] += h->slots[level];
        tallest = fmax(tallest, columns[column]);
    }
    struct phrase drawn = {""};
    for (size_t i = 0; i < PICTURE_WIDTH; i++)
        drawn = phrase_of("%s%s", drawn.text, bars[(size_t)ceil(columns[i] / tallest * 8)]);
    return drawn;
}

static uint64_t top_of(const struct announcement *a, enum resource r)
{
    uint64_t top = 0;
    for (size_t i = 0; i < a->n_groups; i++) {
        const struct shape *shape = shape_find(a->groups[i].shapes, a->groups[i].n_shapes, r);
        struct hist h = shape ? shape_hist(shape) : (struct hist){0};
        uint64_t highest = hist_sustained(&h, r, 0);
        top = GREATER(top, GREATER(highest, group_ceiling(&a->groups[i]).of[r]));
    }
    return top;
}

static void add_site(struct table *t, const struct site_row *site)
{
    const struct announcement *a = &site->announcement;
    const uint64_t tops[] = {top_of(a, RESOURCE_CPU), top_of(a, RESOURCE_MEMORY)};
    for (const struct group *g = a->groups; g != a->groups + a->n_groups; g++) {
        TABLE_ADD_TEXTS(t, announcer_name(site), g->id ? phrase_of("%u", g->id).text : "new");
        table_add(t, "%u", g->hosts);
        for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
            const struct shape *shape = shape_find(g->shapes, g->n_shapes, r);
            struct hist h = shape ? shape_hist(shape) : (struct hist){0};
            TABLE_ADD_TEXTS(t, shape ? picture(&h, r, tops[r]).text : "-",
                            shape ? resources[r].format(hist_sustained(&h, r, 0.95)).text : "-",
                            shape ? resources[r].format(shape->ceiling).text : "-");
        }
        table_add(t, "%s", g->gpu_type[0] || g->gpus ? phrase_of("%u %s", g->gpus, g->gpu_type).text : "-");
    }
}

static void show_rows(const struct client *c, const struct reply *r, const struct site_row *rows, size_t n,
                      const char *kind)
{
    json_auto_t *groups = json_groups(rows, n);
    if (c->json) {
        json_print(json_listing("groups", json_incref(groups), r));
        return;
    }
    if (json_array_size(groups)) {
        struct phrase heading =
            phrase_of("%s GROUP >HOSTS FREE-CPU >95%% >CEILING FREE-MEMORY >95%% >CEILING GPUS", kind);
        struct table t = table_start(heading.text);
        for (size_t row = 0; row < n; row++)
            if (rows[row].reachable && rows[row].announcement.n_groups)
                add_site(&t, &rows[row]);
        table_print(&t);
    } else {
        puts("No groups have been announced.");
    }
    warn_unreachable(r);
}

static void add_type(struct table *t, const struct site_row *site, const struct hardware_type *type)
{
    const struct totals *p = &type->totals;
    TABLE_ADD_TEXTS(t, announcer_name(site), type->name[0] ? type->name : "-");
    table_add(t, "%u", type->hosts);
    table_add(t, "%.0f / %.0f", floor(p->cores_free), floor(p->cores));
    table_add(t, "%s",
              p->gpus > 0 ? phrase_of("%.0f / %.0f %s", p->gpus_free, p->gpus, type->gpu_type).text : "-");
    table_add(t, "%.0f", totals_watts(p));
    table_add(t, "%.4g", type->index);
}

static void show_types(const struct client *c, const struct reply *r, const struct site_row *rows, size_t n,
                       const char *kind)
{
    json_auto_t *types = json_hardware_types(rows, n);
    if (c->json) {
        json_print(json_listing("types", json_incref(types), r));
        return;
    }
    if (json_array_size(types)) {
        struct phrase heading = phrase_of("%s HARDWARE >HOSTS >FREE-CPU FREE-GPUS >WATTS >INDEX", kind);
        struct table t = table_start(heading.text);
        for (const struct site_row *site = rows; site != rows + n; site++)
            for (size_t i = 0; site->reachable && i < site->announcement.n_types; i++)
                add_type(&t, site, &site->announcement.types[i]);
        table_print(&t);
    } else {
        puts("No host's watts are known; set idle_watts and peak_watts in the agents' configs.");
    }
    warn_unreachable(r);
}

static void show_sites(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    show_rows(c, r, r->sites.items, r->sites.n, "SITE");
}

static void show_regions(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    show_rows(c, r, r->regions.items, r->regions.n, "REGION");
}

static void show_site_types(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    show_types(c, r, r->sites.items, r->sites.n, "SITE");
}

static void show_region_types(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    show_types(c, r, r->regions.items, r->regions.n, "REGION");
}

int command_groups(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive groups",
        "Shows what sites announce: groups of like hosts. A picture is a member's time by what it had free, "
        "from\n"
        "nothing on the left to the site's most on the right. 95% is what was free that much of the time, "
        "and no\n"
        "member would grant more than the ceiling. All are net of leases.",
        NULL,
    };
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_GROUPS};
    bool regions = false, hardware = false;
    const struct option options[] = {
        {"--site", "SITE", parse_name, q.site, .help = "Only this site"},
        {"--regions", .out = &regions, .help = "What parents announce in place of their sites"},
        {"--hardware", .out = &hardware,
         .help = "Hardware types and their Suitability Index, in place of groups"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    struct error err;
    if (groups_check_view(q.site, regions, &err) < 0)
        return client_fail(&c, STATUS_USAGE, "%s", err.text);
    if (hardware)
        return client_run(&c, q, regions ? show_region_types : show_site_types);
    return client_run(&c, q, regions ? show_regions : show_sites);
}
