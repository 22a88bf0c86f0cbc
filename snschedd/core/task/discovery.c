#include "snschedd/core/task/discovery.h"

#include "snschedd/core/routing/leads.h"
#include "snschedd/core/routing/routes.h"

enum { DISCOVERED_MAX = 40000 };

bool discovery_is_needed(struct task *t)
{
    routes_update(t->scheduler);
    return t->scheduler->table.has_parents;
}

static void clear(struct discovery *d)
{
    d->gateways.n = d->parents.n = d->found.n = d->descents = 0;
    map_free(&d->by_name);
    map_free(&d->by_site);
    arena_free(&d->arena);
    d->unsure = d->cold = false;
}

void discovery_drop_deferred(struct discovery *d)
{
    VEC_EACH (e, &d->deferred)
        packet_drop(e->query);
    VEC_FREE(&d->deferred);
}

static void free_part(struct task *t)
{
    struct discovery *d = t->discovery;
    clear(d);
    discovery_drop_deferred(d);
    VEC_FREE(&d->gateways);
    VEC_FREE(&d->parents);
    VEC_FREE(&d->found);
}

struct discovery *discovery_attach(struct task *t)
{
    if (!t->discovery)
        t->discovery = task_attach(t, sizeof *t->discovery, free_part);
    return t->discovery;
}

static struct phrase name_of(const struct identity *who, bool above)
{
    return phrase_of("%d%d%s/%s", above, who->role, who->site, who->name);
}

const struct discovered *discovery_far(const struct task *t, const struct identity *gateway)
{
    const struct discovered *item =
        t->has_leads ? map_get(&t->discovery->by_name, name_of(gateway, false).text) : NULL;
    return item && item->far ? item : NULL;
}

/* Joins two routes, and cuts out any loop. Returns false when that is too long, or leads elsewhere. */
static bool join_routes(struct task *t, const struct discovered *parent, struct lead *lead)
{
    struct identity route[2 * ROUTE_MAX + 1] = {t->scheduler->node->settings.self};
    size_t n = 1, n_first = parent ? parent->lead.n_route : 0;
    for (size_t i = 0; i < n_first + lead->n_route; i++) {
        const struct identity *hop = i < n_first ? &parent->lead.route[i] : &lead->route[i - n_first];
        size_t at = 0;
        while (at < n && !identity_equal(&route[at], hop))
            at++;
        route[at] = *hop;
        n = at + 1;
    }
    lead->n_route = n - 1;
    lead->route = arena_copy(&t->discovery->arena, route + 1, lead->n_route * sizeof *route);
    return n <= ROUTE_MAX && identity_equal(&route[n - 1], &lead->site.gateway);
}

static void show(struct task *t, const struct lead *lead)
{
    struct site_row row = lead->site;
    row.hops = row.reachable && lead->n_route ? (uint32_t)lead->n_route - 1 : 0;
    const char *site = t->discovery->sought;
    if (site[0] && (row.announcement.region || !text_equal(site, row.gateway.site)))
        return;
    if (row.announcement.region)
        task_reply(t, (struct answer){.more = true, .groups.regions = &row, .groups.n_regions = 1});
    else
        task_reply(t, (struct answer){.more = true, .groups.sites = &row, .groups.n_sites = 1});
}

static struct discovered *new_item(struct discovery *d, const struct lead *lead)
{
    struct discovered *item = arena_array(&d->arena, 1, sizeof *item);
    map_put(&d->by_name, name_of(&lead->site.gateway, lead->above).text, item);
    if (lead->site.announcement.region) {
        VEC_PUSH(&d->parents, item);
        return item;
    }
    item->sibling = map_get(&d->by_site, lead->site.gateway.site);
    map_put(&d->by_site, lead->site.gateway.site, item);
    VEC_PUSH(&d->gateways, item);
    return item;
}

static void keep_lead(struct discovery *d, struct discovered *item, struct lead lead)
{
    const struct announcement *told = &lead.site.announcement;
    struct region *region = told->region ? arena_copy(&d->arena, told->region, sizeof *region) : NULL;
    if (region)
        region->filter.data = arena_copy(&d->arena, region->filter.data, region->filter.size);
    const struct hardware_type *types =
        told->n_types ? arena_copy(&d->arena, told->types, told->n_types * sizeof *types) : NULL;
    lead.site.announcement = (struct announcement){
        .hosts = told->hosts, .region = region, .types = types, .n_types = told->n_types};
    item->lead = lead;
}

/* `parent` is the one that gave the lead, or NULL for the table. */
static void add_lead(struct task *t, const struct discovered *parent, struct lead lead)
{
    struct discovery *d = t->discovery;
    const struct identity *who = &lead.site.gateway;
    bool is_parent = lead.site.announcement.region, own = lead.site.reachable && !lead.n_route;
    if (who->role != (is_parent ? ROLE_SCHEDULER : ROLE_GATEWAY) || (!is_parent && (own || lead.above)) ||
        (parent && identity_equal(who, &t->scheduler->node->settings.self)))
        return;
    struct discovered *item = map_get(&d->by_name, name_of(who, lead.above).text);
    if (!item && d->by_name.n == DISCOVERED_MAX) {
        d->unsure = true;
        return;
    }
    /* Only the scheduler above a parent can tell that the parent has lost hosts. */
    lead.rebuilding |= item && item->lead.rebuilding;
    lead.lacks_hosts |= item && item->lead.lacks_hosts;
    bool known = item && item->lead.site.reachable;
    if (item) {
        item->lead.rebuilding = lead.rebuilding;
        item->lead.lacks_hosts = lead.lacks_hosts;
    }
    if (known && !own)
        return;
    /* Routes lose their loops, so their length alone would not end a chain of made-up regions. */
    unsigned referrals = parent ? parent->referrals + !own : 0;
    lead.site.reachable = lead.site.reachable && referrals < ROUTE_MAX && join_routes(t, parent, &lead);
    if (item && !lead.site.reachable)
        return;
    if (d->shows && !lead.above && !known && (parent || is_parent))
        show(t, &lead);
    if (item && parent && !known)
        table_found_elsewhere(t->scheduler, who->site);
    item = item ? item : new_item(d, &lead);
    keep_lead(d, item, lead);
    item->climbs = (parent ? parent->climbs : 0) + lead.above;
    item->referrals = referrals;
    item->far = parent && lead.site.reachable;
    if (own && item->state != DISCOVERED_ASKED)
        item->state = DISCOVERED_ANSWERED;
    if (item->far && !is_parent)
        VEC_PUSH(&d->found, item);
}

static struct query query_for_leads(const struct task *t, bool climbing)
{
    struct error ignored;
    bool has_request = request_check(&t->request, &ignored) == 0;
    return (struct query){.op = OP_GROUPS,
                          .request = has_request ? &t->request : NULL,
                          .groups.with_groups = t->discovery->shows,
                          .groups.climbing = climbing};
}

void discovery_begin(struct task *t, bool shows)
{
    struct discovery *d = discovery_attach(t);
    clear(d);
    t->has_leads = true;
    d->begun_ms = t->scheduler->node->now_ms;
    d->shows = shows;
    SCOPED(vec_free) lead_list leads = {0};
    struct query q = query_for_leads(t, true);
    leads_list(t->scheduler, &q, &leads, &d->arena);
    VEC_EACH (lead, &leads)
        add_lead(t, NULL, *lead);
}

static void hear(void *context, size_t index, struct packet *packet)
{
    struct task *t = context;
    struct discovery *d = t->discovery;
    struct discovered *parent = d->parents.items[index];
    const struct answer *answer = packet ? packet->m.answer : NULL;
    for (size_t i = 0; answer && i < answer->groups.n_leads; i++)
        add_lead(t, parent, answer->groups.leads[i]);
    if (answer && answer->more)
        return;
    parent->state = answer && answer->outcome == OUTCOME_DONE ? DISCOVERED_ANSWERED : DISCOVERED_FAILED;
    d->unsure |= parent->state == DISCOVERED_FAILED || answer->unsure;
    d->cold |= answer && answer->groups.cold;
    if (--d->waiting == 0)
        d->answered(t);
}

bool discovery_ask_parents(struct task *t, merit_fn *merit, bool just_one, int64_t timeout_ms, step_fn *then)
{
    struct discovery *d = t->discovery;
    double best = 0, *merits = alloc_array(d->parents.n, sizeof *merits);
    for (size_t i = 0; i < d->parents.n; i++) {
        merits[i] = parent_is_unasked(d, d->parents.items[i]) ? merit(t, d->parents.items[i]) : 0;
        best = GREATER(best, merits[i]);
    }
    d->answered = then;
    for (size_t i = 0; best > 0 && i < d->parents.n && !(just_one && d->waiting); i++) {
        struct discovered *parent = d->parents.items[i];
        if (merits[i] < best || !parent_is_unasked(d, parent))
            continue;
        parent->state = DISCOVERED_ASKED;
        d->waiting++;
        d->descents += !parent->lead.above;
        routes_follow(t->scheduler, &parent->lead, query_for_leads(t, parent->lead.above), timeout_ms, hear,
                      t, i);
    }
    free(merits);
    return d->waiting;
}

/* A site that is found through a parent is reachable, whatever the table says. */
static void clear_name(struct task *t, const struct discovered *found)
{
    const char *site = found->lead.site.gateway.site;
    VEC_EACH (target, &t->targets)
        if (text_equal(target->gateway.site, site))
            return;
    for (size_t i = t->unreachable.n; i-- > 0;)
        if (text_equal(t->unreachable.items[i].text, site))
            VEC_REMOVE(&t->unreachable, i);
}

uint32_t discovery_take_targets(struct task *t, const char *site, bool clears)
{
    uint32_t others = 0;
    VEC_EACH (item, &t->discovery->found) {
        const struct lead *lead = &(*item)->lead;
        const struct identity *gateway = &lead->site.gateway;
        if (site[0] && !text_equal(site, gateway->site)) {
            others = sum_or_most(others, lead->site.announcement.hosts);
            continue;
        }
        if (clears && names_have(t->unreachable.items, t->unreachable.n, gateway->site))
            clear_name(t, *item);
        if (lead->rebuilding)
            task_note_unreachable(t, gateway->site);
        VEC_PUSH(&t->targets,
                 (struct target){*gateway, lead->site.announcement.hosts, (uint32_t)lead->n_route,
                                 lead->prospect,
                                 .home = text_equal(gateway->site, t->scheduler->node->settings.self.site)});
    }
    t->discovery->found.n = 0;
    return others;
}

const struct region *parent_region(const struct discovered *parent)
{
    return parent->lead.site.announcement.region;
}

static bool same_name(const struct discovered *a, const struct discovered *b)
{
    return text_equal(parent_region(a)->name, parent_region(b)->name);
}

static bool works(const struct discovered *item)
{
    return item->lead.site.reachable && item->state != DISCOVERED_FAILED;
}

bool parent_is_unasked(const struct discovery *d, const struct discovered *parent)
{
    if (parent->state != DISCOVERED_NEW || !works(parent))
        return false;
    VEC_EACH (each, &d->parents) {
        const struct discovered *other = *each;
        if (parent->lead.above || other == parent || !works(other) || !same_name(parent, other))
            continue;
        /* Climbing to a parent shows its region too, and so does a standby that has the same gateways. */
        if (other->lead.above ? identity_equal(&other->lead.site.gateway, &parent->lead.site.gateway)
                              : other->state != DISCOVERED_NEW && !parent_region(parent)->partial &&
                                    parent_region(other)->digest == parent_region(parent)->digest)
            return false;
    }
    return true;
}

bool parent_is_standby(const struct discovery *d, const struct discovered *parent)
{
    VEC_EACH (other, &d->parents)
        if ((*other)->lead.above && (*other)->state == DISCOVERED_ANSWERED && same_name(parent, *other))
            return true;
    return false;
}

bool parent_is_doubtful(const struct task *t, const struct discovered *parent)
{
    const struct region *r = parent_region(parent);
    if (r->partial)
        return true;
    VEC_EACH (other, &t->discovery->parents)
        if (works(*other) && same_name(parent, *other) &&
            ((*other)->lead.above ? (*other)->state == DISCOVERED_ANSWERED
                                  : parent_region(*other)->digest != r->digest))
            return true;
    /* A site that is missed in one region may have moved to this. */
    VEC_EACH (item, &t->discovery->gateways)
        if (!works(*item) && region_may_have(r, (*item)->lead.site.gateway.site))
            return true;
    return false;
}

double parent_leads_to(const struct task *t, const struct discovered *parent, const char *site)
{
    if (parent->lead.above)
        return parent_is_standby(t->discovery, parent) ? 1 : 2;
    return region_may_have(parent_region(parent), site) ? 3 : parent_region(parent)->partial;
}

bool discovery_reaches(const struct discovery *d, const char *site)
{
    for (const struct discovered *item = map_get(&d->by_site, site); item; item = item->sibling)
        if (works(item))
            return true;
    return false;
}

static bool is_missing(const struct discovery *d, const struct discovered *parent)
{
    if (parent->lead.rebuilding)
        return true;
    VEC_EACH (other, &d->parents)
        if (works(*other) && ((*other)->state != DISCOVERED_NEW || !(*other)->lead.above) &&
            same_name(parent, *other))
            return false;
    return true;
}

bool discovery_misses_a_region(const struct discovery *d)
{
    VEC_EACH (parent, &d->parents)
        if (is_missing(d, *parent))
            return true;
    return false;
}

void discovery_name_missing(struct task *t, const char *site)
{
    const struct discovery *d = t->discovery;
    if (site[0] && discovery_reaches(d, site))
        return;
    if (site[0])
        task_note_unreachable(t, site);
    VEC_EACH (item, &d->gateways)
        if (!site[0] && !discovery_reaches(d, (*item)->lead.site.gateway.site))
            task_note_unreachable(t, (*item)->lead.site.gateway.site);
    VEC_EACH (parent, &d->parents)
        if (is_missing(d, *parent) && (!site[0] || !map_get(&d->by_site, site)))
            task_note_unreachable(t, parent_region(*parent)->name);
    if (!t->targets.n && !t->unreachable.n && !t->reasons.n)
        task_note_unreachable(t, t->scheduler->node->settings.self.site);
}
