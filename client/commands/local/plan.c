#include "client/commands/local/plan.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/rng.h"
#include "common/os/file.h"
#include "common/os/login.h"

#define USUAL_AT_MS (7 * DAY_MS)

/* Each site has two ports of the few thousand that ports.c chooses from. */
enum { SITES_MAX = 1000 };

/* A host's folder lies beside these files of its site. */
static bool is_site_file(const char *name)
{
    return text_equal(name, "client.yaml") || text_equal(name, "announcements.log") ||
           strncmp(name, "gnaggd.", strlen("gnaggd.")) == 0 ||
           strncmp(name, "snschedd.", strlen("snschedd.")) == 0;
}

/* n_sites if there is none. */
static size_t site_named(const struct cluster *c, const char *name)
{
    size_t site = 0;
    while (site < c->n_sites && !text_equal(cluster_site_name(c, site), name))
        site++;
    return site;
}

static void add_site(struct cluster *c, const char *name)
{
    VEC_PUSH(&c->members,
             (struct member){identity_of(ROLE_SCHEDULER, name, "scheduler"), .site = c->n_sites});
    c->n_sites++;
}

static int add_named_sites(const struct up_options *up_options, const struct trace *t, struct cluster *c,
                           struct error *err)
{
    for (const struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
        if (!node->site[0])
            return error_set(err, "%s: node %s has no site, though others have", up_options->trace,
                             node->name);
        if (text_equal(node->site, "client.yaml") || text_equal(node->site, "dashboard.url"))
            return error_set(err, "%s: the site %s is named like a file of the cluster; rename it",
                             up_options->trace, node->site);
        if (site_named(c, node->site) == c->n_sites)
            add_site(c, node->site);
    }
    if (up_options->sites && up_options->sites != c->n_sites)
        return error_set(err,
                         "--sites is %" PRIu32 ", but the site column of %s names %zu; leave --sites out",
                         up_options->sites, up_options->trace, c->n_sites);
    return 0;
}

static int add_trace_sites(const struct up_options *up_options, const struct trace *t, struct cluster *c,
                           struct error *err)
{
    for (size_t i = 0; i < t->n_nodes; i++)
        if (t->nodes[i].site[0])
            return add_named_sites(up_options, t, c, err);
    if (up_options->sites > t->n_nodes)
        return error_set(err, "--sites is %" PRIu32 ", but %s has only %zu host%s", up_options->sites,
                         up_options->trace, t->n_nodes, plural(t->n_nodes));
    while (c->n_sites < GREATER(up_options->sites, 1))
        add_site(c, trace_site_name(c->n_sites).text);
    return 0;
}

/* A trace that was exported from a local cluster has a site of this name already. */
static void add_home_site(struct cluster *c)
{
    struct phrase name = phrase_of("%s", c->home);
    for (int n = 2; site_named(c, name.text) < c->n_sites; n++)
        name = phrase_of("%.50s%d", c->home, n);
    add_site(c, name.text);
}

static void add_member(struct cluster *c, enum role role, size_t site, const char *name, bool replayed)
{
    struct member m = {identity_of(role, cluster_site_name(c, site), name), site, .replayed = replayed};
    VEC_PUSH(&c->members, m);
}

static int choose_start(const struct up_options *up_options, const struct trace *t, struct recipe *r,
                        struct error *err)
{
    int64_t slot_ms = t->slot_s * SECOND_MS, start_ms = t->first_slot * slot_ms - t->origin_s * SECOND_MS;
    int64_t end_ms = start_ms + (int64_t)t->n_slots * slot_ms;
    r->at_ms = up_options->at_ms;
    if (r->at_ms < 0)
        r->at_ms = start_ms < USUAL_AT_MS && USUAL_AT_MS < end_ms
                       ? USUAL_AT_MS
                       : GREATER(start_ms + (int64_t)(t->n_slots * 3 / 4) * slot_ms, 0);
    if (r->at_ms >= end_ms)
        return error_set(err, "--at is %s, but %s ends at %s, so nothing would be left to replay",
                         format_duration(r->at_ms).text, up_options->trace, format_duration(end_ms).text);
    return 0;
}

/* The digest is of the contents, so the trace's path and file format do not matter. */
static struct phrase digest_of(const struct trace *t)
{
    uint64_t h = hash_number(hash_number(t->slot_s, (uint64_t)t->first_slot), (uint64_t)t->origin_s);
    for (const struct trace_node *node = t->nodes; node < t->nodes + t->n_nodes; node++) {
        h = hash_text(hash_text(hash_text(hash_text(h, node->name), node->site), node->gpu_type),
                      node->labels);
        h = hash_bytes(hash_number(h, node->gpus), &node->size, sizeof node->size);
        EACH_RESOURCE (r)
            if (node->free[r])
                h = hash_bytes(h, node->free[r], t->n_slots * sizeof *node->free[r]);
    }
    return phrase_of("%016" PRIx64, h);
}

static int plan_trace(const struct up_options *up_options, struct cluster *c, struct trace *t,
                      struct error *err)
{
    if (trace_read(up_options->trace, t, err) < 0 || choose_start(up_options, t, &c->recipe, err) < 0 ||
        add_trace_sites(up_options, t, c, err) < 0)
        return -1;
    if (c->n_sites > SITES_MAX)
        return error_set(err, "%zu sites are too many for one machine; the most is %d", c->n_sites,
                         SITES_MAX);
    for (size_t i = 0; i < t->n_nodes; i++)
        if (is_site_file(t->nodes[i].name))
            return error_set(err, "%s: the node %s is named like a file of its site; rename it",
                             up_options->trace, t->nodes[i].name);
    TEXT_COPY(c->recipe.trace, path_plain(path_absolute(up_options->trace)).text);
    TEXT_COPY(c->recipe.digest, digest_of(t).text);
    c->recipe.slot_s = t->slot_s;
    c->recipe.sites = (uint32_t)c->n_sites;
    return 0;
}

static int check_without_trace(const struct up_options *up_options, struct error *err)
{
    if (up_options->fanout)
        return error_set(err, "--fanout needs a --trace with several sites");
    if (up_options->at_ms >= 0)
        return error_set(err, "--at needs a --trace");
    if (up_options->sites > 1)
        return error_set(err,
                         "--sites needs a --trace: this machine is one host. 'ogive-sim generate' makes one");
    return 0;
}

int plan_make(const struct up_options *up_options, struct cluster *c, struct trace *trace, struct error *err)
{
    c->recipe = (struct recipe){.fanout = up_options->fanout,
                                .this_machine = up_options->this_machine || !up_options->trace};
    TEXT_COPY(c->home, up_options->site[0] ? up_options->site : HOME_SITE);
    TEXT_COPY(c->user, login_name().text);
    if ((up_options->trace ? plan_trace(up_options, c, trace, err) : check_without_trace(up_options, err)) <
        0)
        return -1;
    if (up_options->fanout == 1)
        return error_set(err, "--fanout must be at least 2");
    size_t dealt_over = GREATER(c->n_sites, 1);
    if (c->recipe.this_machine)
        add_home_site(c);
    for (size_t site = 0; site < c->n_sites; site++)
        add_member(c, ROLE_GATEWAY, site, "gateway", false);
    /* This machine's agent starts first, since it must measure for a moment before it can serve. */
    if (c->recipe.this_machine)
        add_member(c, ROLE_HOST, c->n_sites - 1, login_machine().text, false);
    for (size_t i = 0; i < trace->n_nodes; i++) {
        const struct trace_node *node = &trace->nodes[i];
        add_member(c, ROLE_HOST, node->site[0] ? site_named(c, node->site) : i % dealt_over, node->name,
                   true);
    }
    return 0;
}

/* The same command must work after the trace has been deleted. */
static int is_same_trace(const char *folder, const struct recipe *r, bool *same, struct error *err)
{
    *same = text_equal(path_plain(path_absolute(folder)).text, r->trace);
    if (*same && !file_exists(folder))
        return 0;
    SCOPED(trace_free) struct trace t = {0};
    if (trace_read(folder, &t, err) < 0)
        return -1;
    *same = text_equal(digest_of(&t).text, r->digest);
    return 0;
}

int plan_check_same(const struct up_options *up_options, const struct cluster *c, struct error *err)
{
    const struct recipe *r = &c->recipe;
    bool same_trace = true;
    if (up_options->trace && is_same_trace(up_options->trace, r, &same_trace, err) < 0)
        return -1;
    struct phrase difference;
    if (!r->trace[0] && (up_options->trace || up_options->at_ms >= 0 || up_options->sites > 1))
        difference = phrase_of("without a trace");
    else if (!same_trace)
        difference = phrase_of("from a different trace, then at %.120s", r->trace);
    else if (up_options->at_ms >= 0 && up_options->at_ms != r->at_ms)
        difference = phrase_of("with --at %s", format_duration(r->at_ms).text);
    else if (up_options->sites && up_options->sites != GREATER(r->sites, 1))
        difference = phrase_of("with --sites %" PRIu32, r->sites);
    else if (up_options->fanout && up_options->fanout != r->fanout)
        difference =
            r->fanout ? phrase_of("with --fanout %" PRIu32, r->fanout) : phrase_of("without --fanout");
    else if (up_options->site[0] && !text_equal(up_options->site, c->home))
        difference = phrase_of("with --site %s", c->home);
    else if (up_options->this_machine && !r->this_machine)
        difference = phrase_of("without --this-machine");
    else
        return 0;
    return error_set(err, "%s was made %s; give another --dir, or run 'ogive down' and delete it",
                     c->dir.text, difference.text);
}
