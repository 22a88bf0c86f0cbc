#include "client/commands/commands.h"
#include "common/api/json.h"
#include "common/base/buf.h"
#include "common/method/topology/topology.h"
#include "common/os/args.h"
#include "common/os/table.h"
#include "common/os/trace/trace.h"

/* All the links between two sites. The one with the lower number owns them. */
struct crossing {
    uint32_t owner, far, links;
    uint64_t widest;
};

typedef VEC(struct crossing) crossing_list;

static int by_ends(const void *left, const void *right)
{
    const struct crossing *a = left, *b = right;
    return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->far, b->far);
}

static crossing_list crossings_of(const struct topology *t)
{
    crossing_list each = {0}, merged = {0};
    VEC_EACH (e, &t->edges) {
        uint32_t a = t->nodes.items[e->ends[0]].site, b = t->nodes.items[e->ends[1]].site;
        if (a != b)
            VEC_PUSH(&each, (struct crossing){LESSER(a, b), GREATER(a, b), 1, e->free});
    }
    VEC_SORT(&each, by_ends);
    VEC_EACH (c, &each) {
        if (c == each.items || by_ends(c, c - 1) != 0)
            VEC_PUSH(&merged, (struct crossing){c->owner, c->far, 0, 0});
        struct crossing *last = &merged.items[merged.n - 1];
        last->links++;
        last->widest = GREATER(last->widest, c->widest);
    }
    VEC_FREE(&each);
    return merged;
}

static json_t *json_plan(const struct topology *t, const crossing_list *crossings)
{
    json_t *sites = json_array();
    json_int_t cut = 0;
    for (size_t i = 0; i < t->schedulers.n; i++)
        json_array_append_new(sites, json_pack("{s:s, s:s, s:[], s:{}}", "site", trace_site_name(i).text,
                                               "scheduler", t->nodes.items[t->schedulers.items[i]].name,
                                               "nodes", "links"));
    VEC_EACH (node, &t->nodes)
        json_array_append_new(json_object_get(json_array_get(sites, node->site), "nodes"),
                              json_string(node->name));
    VEC_EACH (c, crossings) {
        json_object_set_new(json_object_get(json_array_get(sites, c->owner), "links"),
                            trace_site_name(c->far).text, json_integer((json_int_t)c->widest));
        cut += c->links;
    }
    return json_pack("{s:o, s:I}", "sites", sites, "links_cut", cut);
}

static void print_plan(const struct topology *t, const crossing_list *crossings)
{
    struct table table = table_start("SITE SCHEDULER >SIZE NODES");
    for (size_t i = 0; i < t->schedulers.n; i++) {
        SCOPED(buf_free) struct buf names = {0};
        size_t size = 0;
        VEC_EACH (node, &t->nodes)
            if (node->site == i)
                buf_printf(&names, "%s%s", size++ ? ", " : "", node->name);
        TABLE_ADD_TEXTS(&table, trace_site_name(i).text, t->nodes.items[t->schedulers.items[i]].name);
        table_add(&table, "%zu", size);
        table_add(&table, "%s", buf_text(&names));
    }
    table_print(&table);
    if (!crossings->n)
        return;
    puts("\nFor the 'links' key of each owner's scheduler:");
    table = table_start("OWNER TO >WIDEST >LINKS");
    VEC_EACH (c, crossings) {
        TABLE_ADD_TEXTS(&table, trace_site_name(c->owner).text, trace_site_name(c->far).text,
                        format_bitrate(c->widest).text);
        table_add(&table, "%u", c->links);
    }
    table_print(&table);
}

int command_plan_sites(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive plan-sites",
        "Splits a network into sites of about equal size with few links between them, by METIS. A site's\n"
        "scheduler is its node with the most neighbours in other sites.",
        "  ogive plan-sites network.csv --sites 6\n",
    };
    const char *path = NULL;
    uint32_t sites = 0;
    double imbalance;
    bool json = false;
    const struct option options[] = {
        {"TOPOLOGY", NULL, parse_text, &path, "A CSV file with a row for each link: a,b,mbit_s",
         .required = true},
        {"--sites", "N", parse_count, &sites, .help = "By default the square root of the number of nodes"},
        {"--imbalance", "SHARE", parse_share, &imbalance, "By which a site may be over the mean size",
         .fallback = "3%"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    SCOPED(topology_free) struct topology t = {0};
    struct error err;
    if (topology_load(path, &t, &err) < 0 ||
        topology_split(&t, sites ? sites : topology_usual_sites(&t), imbalance, &err) < 0) {
        return complain(STATUS_USAGE, "%s", err.text);
    }
    SCOPED(vec_free) crossing_list crossings = crossings_of(&t);
    if (json)
        json_print(json_plan(&t, &crossings));
    else
        print_plan(&t, &crossings);
    return STATUS_DONE;
}
