/* Asks parents for leads, and keeps what they say. */
#include "snschedd/core/task.h"

enum { SPOTS_MAX = 40000 };

bool atlas_is_needed(struct task *t)
{
    routes_update(t->scheduler);
    return t->scheduler->table.has_doors;
}

static void clear(struct atlas *a)
{
    a->gateways.n = a->doors.n = a->found.n = a->descents = 0;
    map_free(&a->by_name);
    map_free(&a->by_site);
    arena_free(&a->arena);
    a->unsure = a->cold = false;
}

void atlas_free(struct atlas *a)
{
    clear(a);
    atlas_drop_errands(a);
    VEC_FREE(&a->gateways);
    VEC_FREE(&a->doors);
    VEC_FREE(&a->found);
}

static struct phrase name_of(const struct identity *who, bool above)
{
    return phrase_of("%d%d%s/%s", above, who->role, who->site, who->name);
}

const struct spot *atlas_far(const struct task *t, const struct identity *gateway)
{
    const struct spot *spot =
        t->atlas.begun ? map_get(&t->atlas.by_name, name_of(gateway, false).text) : NULL;
    return spot && spot->far ? spot : NULL;
}

/* Joins two routes, and cuts out any loop. Returns false when that is too long, or leads elsewhere. */
static bool join_routes(struct task *t, const struct spot *door, struct lead *lead)
{
    struct identity route[2 * ROUTE_MAX + 1] = {t->scheduler->node->settings.self};
    size_t n = 1, n_first = door ? door->lead.n_route : 0;
    for (size_t i = 0; i < n_first + lead->n_route; i++) {
        const struct identity *hop = i < n_first ? &door->lead.route[i] : &lead->route[i - n_first];
        size_t at = 0;
        while (at < n && !identity_equal(&route[at], hop))
            at++;
        route[at] = *hop;
        n = at + 1;
    }
    lead->n_route = n - 1;
    lead->route = arena_copy(&t->atlas.arena, route + 1, lead->n_route * sizeof *route);
    return n <= ROUTE_MAX && identity_equal(&route[n - 1], &lead->site.gateway);
}

static void show(struct task *t, const struct lead *lead)
{
    struct site_row row = lead->site;
    row.hops = row.reachable && lead->n_route ? (uint32_t)lead->n_route - 1 : 0;
    const char *site = t->atlas.sought;
    if (site[0] && (row.announcement.region || !text_equal(site, row.gateway.site)))
        return;
    if (row.announcement.region)
        task_reply(t, (struct answer){.more = true, .groups.regions = &row, .groups.n_regions = 1});
    else
        task_reply(t, (struct answer){.more = true, .groups.sites = &row, .groups.n_sites = 1});
}

static struct spot *new_spot(struct atlas *a, const struct lead *lead)
{
    struct spot *spot = arena_array(&a->arena, 1, sizeof *spot);
    map_put(&a->by_name, name_of(&lead->site.gateway, lead->above).text, spot);
    if (lead->site.announcement.region) {
        VEC_PUSH(&a->doors, spot);
        return spot;
    }
    spot->sibling = map_get(&a->by_site, lead->site.gateway.site);
    map_put(&a->by_site, lead->site.gateway.site, spot);
    VEC_PUSH(&a->gateways, spot);
    return spot;
}

static void keep_lead(struct atlas *a, struct spot *spot, struct lead lead)
{
    const struct announcement *told = &lead.site.announcement;
    struct region *region = told->region ? arena_copy(&a->arena, told->region, sizeof *region) : NULL;
    if (region)
        region->filter.data = arena_copy(&a->arena, region->filter.data, region->filter.size);
    lead.site.announcement = (struct announcement){.hosts = told->hosts, .region = region};
    spot->lead = lead;
}

/* `door` is the one that gave it, or NULL for the table. */
static void add_lead(struct task *t, const struct spot *door, struct lead lead)
{
    struct atlas *a = &t->atlas;
    const struct identity *who = &lead.site.gateway;
    bool is_door = lead.site.announcement.region, own = lead.site.reachable && !lead.n_route;
    if (who->role != (is_door ? ROLE_SCHEDULER : ROLE_GATEWAY) || (!is_door && (own || lead.above)) ||
        (door && identity_equal(who, &t->scheduler->node->settings.self)))
        return;
    struct spot *spot = map_get(&a->by_name, name_of(who, lead.above).text);
    if (!spot && a->by_name.n == SPOTS_MAX) {
        a->unsure = true;
        return;
    }
    /* Only the one above a parent can tell that it has lost hosts. */
    lead.rebuilding |= spot && spot->lead.rebuilding;
    lead.lacks_hosts |= spot && spot->lead.lacks_hosts;
    bool known = spot && spot->lead.site.reachable;
    if (spot) {
        spot->lead.rebuilding = lead.rebuilding;
        spot->lead.lacks_hosts = lead.lacks_hosts;
    }
    if (known && !own)
        return;
    /* Routes lose their loops, so their length alone would not end a chain of made-up regions. */
    unsigned referrals = door ? door->referrals + !own : 0;
    lead.site.reachable = lead.site.reachable && referrals < ROUTE_MAX && join_routes(t, door, &lead);
    if (spot && !lead.site.reachable)
        return;
    if (a->shows && !lead.above && !known && (door || is_door))
        show(t, &lead);
    if (spot && door && !known)
        table_found_elsewhere(t->scheduler, who->site);
    spot = spot ? spot : new_spot(a, &lead);
    keep_lead(a, spot, lead);
    spot->climbs = (door ? door->climbs : 0) + lead.above;
    spot->referrals = referrals;
    spot->far = door && lead.site.reachable;
    if (own && spot->state != SPOT_ASKED)
        spot->state = SPOT_OPEN;
    if (spot->far && !is_door)
        VEC_PUSH(&a->found, spot);
}

static struct query query_for_leads(const struct task *t, bool climbing)
{
    struct error ignored;
    bool has_request = request_check(&t->request, &ignored) == 0;
    return (struct query){.op = OP_GROUPS,
                          .request = has_request ? &t->request : NULL,
                          .groups.with_groups = t->atlas.shows,
                          .groups.climbing = climbing};
}

void atlas_begin(struct task *t, bool shows)
{
    struct atlas *a = &t->atlas;
    clear(a);
    a->begun = true;
    a->begun_ms = t->scheduler->node->now_ms;
    a->shows = shows;
    lead_list leads = {0};
    struct query q = query_for_leads(t, true);
    leads_list(t->scheduler, &q, &leads, &a->arena);
    VEC_EACH (lead, &leads)
        add_lead(t, NULL, *lead);
    VEC_FREE(&leads);
}

static void hear(void *context, size_t index, struct packet *packet)
{
    struct task *t = context;
    struct atlas *a = &t->atlas;
    struct spot *door = a->doors.items[index];
    const struct answer *answer = packet ? packet->m.answer : NULL;
    for (size_t i = 0; answer && i < answer->groups.n_leads; i++)
        add_lead(t, door, answer->groups.leads[i]);
    if (answer && answer->more)
        return;
    door->state = answer && answer->outcome == OUTCOME_DONE ? SPOT_OPEN : SPOT_FAILED;
    a->unsure |= door->state == SPOT_FAILED || answer->unsure;
    a->cold |= answer && answer->groups.cold;
    if (--a->waiting == 0)
        a->opened(t);
}

bool atlas_open(struct task *t, merit_fn *merit, bool just_one, int64_t timeout_ms, step_fn *then)
{
    struct atlas *a = &t->atlas;
    double best = 0, *merits = alloc_array(a->doors.n, sizeof *merits);
    for (size_t i = 0; i < a->doors.n; i++) {
        merits[i] = door_is_shut(a, a->doors.items[i]) ? merit(t, a->doors.items[i]) : 0;
        best = GREATER(best, merits[i]);
    }
    a->opened = then;
    for (size_t i = 0; best > 0 && i < a->doors.n && !(just_one && a->waiting); i++) {
        struct spot *door = a->doors.items[i];
        if (merits[i] < best || !door_is_shut(a, door))
            continue;
        door->state = SPOT_ASKED;
        a->waiting++;
        a->descents += !door->lead.above;
        routes_follow(t->scheduler, &door->lead, query_for_leads(t, door->lead.above), timeout_ms, hear, t,
                      i);
    }
    free(merits);
    return a->waiting;
}

/* The table's word on a site is outdated once it is found elsewhere. */
static void clear_name(struct task *t, const struct spot *found)
{
    const char *site = found->lead.site.gateway.site;
    VEC_EACH (target, &t->targets)
        if (text_equal(target->gateway.site, site))
            return;
    for (size_t i = t->unreachable.n; i-- > 0;)
        if (text_equal(t->unreachable.items[i].text, site))
            VEC_REMOVE(&t->unreachable, i);
}

uint32_t atlas_take_targets(struct task *t, const char *site, bool clears)
{
    uint32_t others = 0;
    VEC_EACH (spot, &t->atlas.found) {
        const struct lead *lead = &(*spot)->lead;
        const struct identity *gateway = &lead->site.gateway;
        if (site[0] && !text_equal(site, gateway->site)) {
            others = sum_or_most(others, lead->site.announcement.hosts);
            continue;
        }
        if (clears && names_have(t->unreachable.items, t->unreachable.n, gateway->site))
            clear_name(t, *spot);
        if (lead->rebuilding)
            task_note_unreachable(t, gateway->site);
        VEC_PUSH(&t->targets,
                 (struct target){*gateway, lead->site.announcement.hosts, (uint32_t)lead->n_route,
                                 lead->prospect,
                                 .home = text_equal(gateway->site, t->scheduler->node->settings.self.site)});
    }
    t->atlas.found.n = 0;
    return others;
}
