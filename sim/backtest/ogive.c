/* Ogive, from the daemons' own parts: summaries route, gateways shortlist, hosts decide. It matches as
 * `ogive match --all` does, since coverage counts every host. */
#include "common/base/rng.h"
#include "common/method/policy/policy.h"
#include "common/method/quote/admit.h"
#include "common/model/ceiling.h"
#include "gnaggd/core/summary.h"
#include "sim/backtest/matcher.h"

/* A gateway asks for one host in waves of these widths, and then in ever wider ones. */
enum { NARROW_WAVES = 2, FIRST_WIDE_WAVE = 8, WAVE_GROWTH = 4 };

/* A site or a host that may be asked. They go by tier, and then from the lowest cost. */
struct candidate {
    unsigned tier;
    double cost;
    size_t index;
};

typedef VEC(struct candidate) candidates;

struct broker_host {
    uint32_t group, cluster;
    struct amounts ceiling;
    /* In a round, a host's quote depends only on which resources are asked for, and at what availability. */
    uint32_t known[PLAN_AVAILABILITIES_MAX]; /* A bit for each set of resources. */
    struct quote quotes[PLAN_AVAILABILITIES_MAX][RESOURCE_SETS];
};

struct broker_site {
    struct regrouping how;
    struct announcement announcement;
    struct arena arena;
};

struct broker {
    struct broker_host *hosts;
    struct broker_site *sites;
    size_t n_sites;
    struct rng rng;
    VEC(struct place) places;
};

static void *create(const struct scene *s)
{
    struct broker *b = alloc_array(1, sizeof *b);
    b->hosts = alloc_array(s->trace->n_nodes, sizeof *b->hosts);
    b->sites = alloc_array(s->n_sites, sizeof *b->sites);
    b->n_sites = s->n_sites;
    b->rng.state = s->plan->seed;
    for (size_t i = 0; i < b->n_sites; i++)
        b->sites[i].how =
            (struct regrouping){s->plan->max_groups, s->plan->max_bytes, .gain = s->plan->group_gain};
    return b;
}

static void destroy(void *state)
{
    SCOPED_FREE struct broker *b = state;
    for (size_t i = 0; i < b->n_sites; i++)
        arena_free(&b->sites[i].arena);
    VEC_FREE(&b->places);
    free(b->hosts);
    free(b->sites);
}

static void take_report(struct broker_host *h, const struct scene *s, size_t node,
                        struct grouping_host *hists, struct member *member)
{
    const struct trace_node *n = &s->trace->nodes[node];
    for (size_t i = 0; i < LENGTH(h->known); i++)
        h->known[i] = 0;
    h->ceiling = ceiling_of(n->size, scene_now(s, node), (struct amounts){0});
    *hists = s->weeks[node];
    hists->kind = hash_text(0, n->gpu_type);
    hists->group = h->group;
    *member = (struct member){.gpus = n->gpus, .ceiling = h->ceiling};
    TEXT_COPY(member->gpu_type, n->gpu_type);
}

static size_t announce(void *state, const struct scene *s, size_t site)
{
    struct broker *b = state;
    struct broker_site *own = &b->sites[site];
    const size_t *nodes = s->sites[site].hosts.items, n = s->sites[site].hosts.n;
    SCOPED_FREE struct grouping_host *hosts = alloc_array(n, sizeof *hosts);
    SCOPED_FREE struct member *members = alloc_array(n, sizeof *members);
    SCOPED_FREE uint32_t *clusters = alloc_array(n, sizeof *clusters);
    for (size_t i = 0; i < n; i++) {
        take_report(&b->hosts[nodes[i]], s, nodes[i], &hosts[i], &members[i]);
        clusters[i] = b->hosts[nodes[i]].cluster;
    }
    own->how.seed = rng_next(&b->rng);
    summary_regroup(&own->how, hosts, members, clusters, n);

    SCOPED(summary_free) struct summary summary = {0};
    for (size_t i = 0; i < n; i++) {
        b->hosts[nodes[i]].group = hosts[i].group;
        b->hosts[nodes[i]].cluster = clusters[i];
        summary_add(&summary, &hosts[i], &members[i]);
    }
    arena_free(&own->arena);
    own->announcement = traffic_heading(s, site);
    own->announcement.loss = grouping_loss(hosts, n);
    TEXT_COPY(own->announcement.why, "refresh");
    summary_finish(&summary, own->how.max_bytes, &own->announcement, &own->arena);
    return traffic_notice(s, site, &own->announcement);
}

static const struct quote *quote_for(struct broker_host *h, const struct scene *s, size_t node,
                                     const struct trial *t)
{
    unsigned set = 0;
    EACH_RESOURCE (r)
        set |= t->demand.amounts.of[r] ? 1U << r : 0;
    struct quote *quote = &h->quotes[t->availability][set];
    if (!(h->known[t->availability] >> set & 1)) {
        const struct replay_host *host = &s->replay->hosts[node];
        struct admission idle = {.quoter = host->quoter,
                                 .host = &host->host,
                                 .site = host->errors,
                                 .confidence = s->plan->confidence};
        *quote = admit_quote(&idle, &t->demand, t->demand.duration_ms);
        h->known[t->availability] |= 1U << set;
    }
    return quote;
}

/* The resource that the host is short of, by its ceiling or else by its quote; or RESOURCE_COUNT. */
static enum resource lacking(struct broker_host *h, const struct scene *s, size_t node, const struct trial *t)
{
    enum resource r = amounts_short(h->ceiling, t->demand.amounts);
    if (r < RESOURCE_COUNT)
        return r;
    return amounts_short(quote_limit(quote_for(h, s, node, t), (struct amounts){0}, t->demand.amounts),
                         t->demand.amounts);
}

static struct prospect prospect_of(const struct broker *b, size_t site, const struct trial *t)
{
    return announcement_prospect(&b->sites[site].announcement, &t->demand);
}

static void match(void *state, const struct scene *s, size_t site, const struct trial *t, bool *matched)
{
    struct broker *b = state;
    bool asked = site == t->home || prospect_of(b, site, t).possible;
    VEC_EACH (node, &s->sites[site].hosts)
        matched[*node] = asked && lacking(&b->hosts[*node], s, *node, t) == RESOURCE_COUNT;
}

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->tier != b->tier)
        return COMPARE(a->tier, b->tier);
    return a->cost != b->cost ? COMPARE(a->cost, b->cost) : COMPARE(a->index, b->index);
}

/* As a gateway ranks it: proven hosts first, then those whose histogram fits, then by the default policy. */
static struct candidate rank_host(struct broker *b, const struct scene *s, size_t node, const struct trial *t)
{
    struct policy_host view = {.total = s->trace->nodes[node].size, .free = scene_now(s, node)};
    struct amounts usual = {0};
    EACH_RESOURCE (r)
        if (t->demand.amounts.of[r])
            usual.of[r] = hist_sustained(&s->weeks[node].hists[r], r, t->demand.availability);
    bool likely = amounts_cover(amounts_min(usual, view.free), t->demand.amounts);
    bool proven = quote_for(&b->hosts[node], s, node, t)->proven;
    return (struct candidate){(proven ? 0U : 2U) + (likely ? 0U : 1U), policy_spread.cost(&view, &t->demand),
                              node};
}

/* Adds the host to `b->places` if it fits, and otherwise its reason. */
static void ask_host(struct broker *b, const struct scene *s, size_t node, const struct trial *t,
                     struct query q, struct reasons *reasons, struct query_traffic *traffic)
{
    enum resource r = lacking(&b->hosts[node], s, node, t);
    if (r < RESOURCE_COUNT) {
        struct reason reason = {.hosts = 1};
        TEXT_COPY(reason.name, resources[r].name);
        reasons_add(reasons, reason.name, 1);
        traffic_ask_host(traffic, q,
                         (struct answer){.outcome = OUTCOME_REFUSED,
                                         .placement.reasons = &reason,
                                         .placement.n_reasons = 1});
        return;
    }
    struct place place = {.proven = quote_for(&b->hosts[node], s, node, t)->proven};
    TEXT_COPY(place.site, q.gateway->site);
    TEXT_COPY(place.host, s->trace->nodes[node].name);
    VEC_PUSH(&b->places, place);
    traffic_ask_host(
        traffic, q,
        (struct answer){.outcome = OUTCOME_DONE, .placement.places = &place, .placement.n_places = 1});
}

/* Writes out the messages of a search at one site. Returns whether a host fits. */
static bool ask_site(struct broker *b, const struct scene *s, size_t site, const struct trial *t, bool all,
                     struct query_traffic *traffic)
{
    struct request request = {.demand = t->demand, .count = 1};
    struct query q = traffic_query(s, site, &request, t->number, all);
    struct reasons reasons = {0};
    SCOPED(vec_free) candidates shortlist = {0};
    VEC_EACH (node, &s->sites[site].hosts) {
        enum resource r = amounts_short(b->hosts[*node].ceiling, t->demand.amounts);
        if (r < RESOURCE_COUNT)
            reasons_add(&reasons, resources[r].name, 1);
        else
            VEC_PUSH(&shortlist, all ? (struct candidate){.index = *node} : rank_host(b, s, *node, t));
    }
    VEC_SORT(&shortlist, best_first);
    b->places.n = 0;
    for (size_t next = 0, waves = 0, width = 1; next < shortlist.n && (all || !b->places.n);) {
        for (size_t end = LESSER(next + width, shortlist.n); next < end; next++)
            ask_host(b, s, shortlist.items[next].index, t, q, &reasons, traffic);
        if (++waves >= NARROW_WAVES)
            width = GREATER(WAVE_GROWTH * width, FIRST_WIDE_WAVE);
    }
    traffic_ask_site(traffic, s, t->home, site, q,
                     (struct answer){.outcome = OUTCOME_DONE,
                                     .placement.places = b->places.items,
                                     .placement.n_places = all ? b->places.n : LESSER(b->places.n, 1),
                                     .placement.reasons = reasons.items,
                                     .placement.n_reasons = reasons.n});
    return b->places.n > 0;
}

static void search(void *state, const struct scene *s, const struct trial *t, enum search_kind kind,
                   struct query_traffic *traffic)
{
    struct broker *b = state;
    struct rng order = {hash_number(s->plan->seed, t->number)};
    SCOPED(vec_free) candidates sites = {0};
    for (size_t site = 0; site < s->n_sites; site++) {
        struct prospect p = kind == SEARCH_ONE_BLIND
                                ? (struct prospect){.possible = true, .likely = rng_uniform(&order)}
                                : prospect_of(b, site, t);
        if (site == t->home || p.possible)
            VEC_PUSH(&sites, (struct candidate){site != t->home, -p.likely, site});
    }
    VEC_SORT(&sites, best_first);
    VEC_EACH (site, &sites)
        if (ask_site(b, s, site->index, t, kind == SEARCH_ALL, traffic) && kind != SEARCH_ALL)
            break;
}

const struct matcher ogive_matcher = {
    .name = "ogive",
    .sends = "The mean histograms and the ceilings of each group, within a budget of bytes.",
    .matches =
        "Hosts whose own quote covers the amounts. It asks them, at the sites that no ceiling rules out.",
    .create = create,
    .destroy = destroy,
    .announce = announce,
    .match = match,
    .search = search,
};
