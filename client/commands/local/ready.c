#include "client/commands/local/ready.h"

enum { BUDGET_MS = 2000 };

struct site_view {
    size_t up, open;           /* By the gateway's own count, */
    size_t announced, serving; /* and by its announcement. */
    size_t merged;             /* Hosts in its scheduler's region. */
    bool reachable, ungrouped, measured;
};

struct survey {
    const struct cluster *cluster;
    struct site_view *sites; /* And one more, for gateways that are not the cluster's. */
    struct error *awaited;
    bool failed;
};

static struct site_view *site_view_of(const struct survey *s, const struct identity *gateway)
{
    size_t site = 0;
    while (site < s->cluster->n_sites && !identity_equal(&cluster_gateway(s->cluster, site)->who, gateway))
        site++;
    return &s->sites[site];
}

static void note_site(const struct survey *s, const struct site_row *row)
{
    struct site_view *seen = site_view_of(s, &row->gateway);
    seen->reachable = row->reachable;
    seen->announced = row->announcement.hosts;
    seen->serving = announcement_serving(&row->announcement);
    for (size_t i = 0; i < row->announcement.n_groups; i++)
        seen->ungrouped |= row->announcement.groups[i].id == 0;
}

static void note_region(const struct survey *s, const struct site_row *row)
{
    for (size_t site = 0; site < s->cluster->n_sites; site++)
        if (identity_equal(&cluster_scheduler(s->cluster, site)->who, &row->gateway))
            s->sites[site].merged = row->announcement.hosts;
}

static void note_census(const struct survey *s, const struct census *census)
{
    struct site_view *seen = site_view_of(s, &census->gateway);
    seen->up = census->up;
    seen->open = less_or_zero(census->up, census->closed);
}

/* Only this machine's site is asked for its hosts. A replayed one without data is in a gap of its trace. */
static void note_host(const struct survey *s, const struct host_row *row)
{
    s->sites[s->cluster->n_sites - 1].measured |=
        row->state == HOST_UP && !text_equal(row->headroom.closed, "no_data");
}

static bool take_part(void *context, struct packet *part)
{
    struct survey *s = context;
    if (!part)
        return true;
    const struct answer *a = part->m.answer;
    for (size_t i = 0; i < a->groups.n_sites; i++)
        note_site(s, &a->groups.sites[i]);
    for (size_t i = 0; i < a->groups.n_regions; i++)
        note_region(s, &a->groups.regions[i]);
    for (size_t i = 0; i < a->status.n_censuses; i++)
        note_census(s, &a->status.censuses[i]);
    for (size_t i = 0; i < a->hosts.n_rows; i++)
        note_host(s, &a->hosts.rows[i]);
    if (!a->more && a->outcome != OUTCOME_DONE) {
        error_format(s->awaited, "it says: %.400s", a->text);
        s->failed = true;
    }
    return true;
}

static int ask(struct session *scheduler, enum op op, struct survey *s)
{
    struct query q = {.op = op, .budget_ms = BUDGET_MS};
    if (op == OP_HOSTS)
        TEXT_COPY(q.site, cluster_site_name(s->cluster, s->cluster->n_sites - 1));
    return session_ask(scheduler, q, take_part, s, s->awaited) < 0 || s->failed ? -1 : 0;
}

static size_t hosts_below(const struct cluster *c, size_t parent)
{
    size_t hosts = 0;
    for (size_t site = parent + 1; c->recipe.fanout && site < c->n_sites; site++) {
        size_t above = site;
        while (above > parent)
            above = cluster_parent_of(c, above);
        hosts += above == parent ? cluster_hosts_at(c, site) : 0;
    }
    return hosts;
}

static int check_site(const struct cluster *c, size_t site, const struct site_view *seen, struct error *err)
{
    const char *name = cluster_site_name(c, site);
    size_t hosts = cluster_hosts_at(c, site);
    if (!seen->reachable)
        return error_set(err, "the gateway of site %s cannot be reached", name);
    if (seen->up < hosts)
        return error_set(err, "%zu of the %zu hosts of site %s are up", seen->up, hosts, name);
    if (site >= c->recipe.sites && hosts && !seen->measured)
        return error_set(err, "this machine has not been measured yet");
    if (seen->announced < hosts || seen->serving < seen->open || seen->ungrouped)
        return error_set(err, "site %s has not yet grouped and announced all its hosts", name);
    if (seen->merged < hosts_below(c, site))
        return error_set(err, "the scheduler of site %s has not yet announced its whole region", name);
    return 0;
}

struct readiness readiness_ask(const struct cluster *c, struct session *scheduler)
{
    struct readiness r = {0};
    struct survey s = {c, alloc_array(c->n_sites + 1, sizeof *s.sites), .awaited = &r.awaited};
    /* In the order that news travels, so that each answer must account for the one before. */
    r.ready = (!c->recipe.this_machine || ask(scheduler, OP_HOSTS, &s) == 0) &&
              ask(scheduler, OP_STATUS, &s) == 0 && ask(scheduler, OP_GROUPS, &s) == 0;
    for (size_t site = 0; site < c->n_sites; site++) {
        r.progress += s.sites[site].up + s.sites[site].announced;
        r.ready = r.ready && check_site(c, site, &s.sites[site], &r.awaited) == 0;
    }
    free(s.sites);
    return r;
}
