#include "snschedd/core/leases/search.h"

#include <math.h>

#include "snschedd/core/leases/deadline.h"
#include "snschedd/core/routing/hardware_types.h"
#include "snschedd/core/routing/routes.h"
#include "snschedd/core/task/ask.h"
#include "snschedd/core/task/discovery.h"

/* Holds must still stand when they are committed. */
#define LONGEST_SEARCH_MS (HOLD_MS * 6 / 10)
#define SHORTEST_ASK_MS 50

static void free_part(struct task *t)
{
    deadline_free(t);
    VEC_FREE(&t->search->offers);
    VEC_FREE(&t->search->laters);
    VEC_FREE(&t->search->far_choices);
    arena_free(&t->search->arena);
}

void search_attach(struct task *t)
{
    if (!t->search)
        t->search = task_attach(t, sizeof *t->search, free_part);
}

struct request search_request(const struct task *t)
{
    struct request r = t->request;
    if (r.demand.lead_ms)
        r.demand.lead_ms = GREATER(r.demand.lead_ms - (t->scheduler->node->now_ms - t->started_ms), 1);
    return r;
}

static bool wants_all(const struct task *t)
{
    return t->q->op == OP_MATCH && t->q->search.every_host;
}

static int best_first(const void *left, const void *right)
{
    const struct target *a = left, *b = right;
    if (a->prospect.merit != b->prospect.merit)
        return COMPARE(b->prospect.merit, a->prospect.merit);
    if (a->home != b->home)
        return COMPARE(b->home, a->home);
    if (a->prospect.possible != b->prospect.possible)
        return COMPARE(b->prospect.possible, a->prospect.possible);
    if (a->prospect.likely != b->prospect.likely)
        return COMPARE(b->prospect.likely, a->prospect.likely);
    return a->hops != b->hops ? COMPARE(a->hops, b->hops)
                              : text_compare_natural(a->gateway.site, b->gateway.site);
}

/* Asking the home site costs little, and gives true reasons where a summary gives none. */
static bool is_worth_asking(const struct target *target)
{
    return target->home || target->prospect.possible;
}

void search_rank(struct task *t)
{
    struct request least = t->request;
    if (t->q->search.trims)
        least.demand.amounts.of[RESOURCE_CPU] = demand_least_cpu(&least.demand);
    task_target(t, t->q->site);
    VEC_EACH (target, &t->targets) {
        const struct entry *e = table_find(&t->scheduler->table, &target->gateway);
        const struct announcement a = types_announcement(e);
        target->prospect = types_prospect(&a, &least);
        target->sequence = e->notice->sequence;
    }
    VEC_SORT(&t->targets, best_first);
}

static void count_other_sites(struct task *t)
{
    routes_update(t->scheduler);
    VEC_EACH (each, &t->scheduler->table.entries) {
        const struct entry *e = *each;
        if (t->q->site[0] && entry_is_gateway(e) && entry_is_reachable(e) &&
            !text_equal(t->q->site, e->notice->origin.site))
            reasons_add(&t->reasons, "site", e->notice->announcement->hosts);
    }
}

static bool has_place(const struct task *t, const struct place *place)
{
    VEC_EACH (other, &t->places)
        if (place_equal(other, place))
            return true;
    return false;
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    const struct target *target = &t->targets.items[index];
    task_note_trouble(t, a);
    if (!a || (!a->more && a->outcome == OUTCOME_FAILED)) {
        task_note_unreachable(t, target->gateway.site);
        return;
    }
    if (!a->more && a->outcome != OUTCOME_DONE) {
        reasons_add(&t->reasons, a->outcome == OUTCOME_DENIED ? "denied" : "unsupported", target->hosts);
        return;
    }
    for (size_t i = 0; i < a->placement.n_places; i++) {
        const struct place *place = &a->placement.places[i];
        if (text_equal(place->site, target->gateway.site) &&
            (wants_all(t) || (t->places.n < t->request.count && !has_place(t, place))))
            VEC_PUSH(&t->places, *place);
    }
    if (t->q->op != OP_MATCH)
        types_pass(t->scheduler, &target->gateway, target->sequence, &t->request, a->placement.n_places);
    if (a->queue.share_terms && t->search->hear_terms)
        t->search->hear_terms(t, target->gateway.site, a->queue.share_terms, a->placement.n_places > 0);
    reasons_add_from(&t->reasons, a);
    t->contended |= a->placement.contended;
}

/* Hosts of two sites may have one name, and a gateway goes by the name. */
static struct request request_for_site(const struct request *r, const char *site, struct arena *arena)
{
    struct request own = *r;
    struct place *avoid = r->n_avoid ? arena_array(arena, r->n_avoid, sizeof *avoid) : NULL;
    own.avoid = avoid;
    own.n_avoid = 0;
    for (size_t i = 0; i < r->n_avoid; i++)
        if (text_equal(r->avoid[i].site, site))
            avoid[own.n_avoid++] = r->avoid[i];
    return own;
}

static void ask(struct task *t, size_t index, int64_t timeout_ms)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct request aged = search_request(t),
                   request = request_for_site(&aged, t->targets.items[index].gateway.site, &arena);
    struct query q = *t->q;
    q.op = t->q->op == OP_MATCH ? OP_MATCH : OP_HOLD;
    q.request = &request;
    q.ticket = q.op == OP_HOLD ? &t->ticket : NULL;
    q.host[0] = '\0';
    q.search.every_host = wants_all(t);
    q.search.want = wants_all(t) ? 0 : t->request.count - (uint32_t)t->places.n;
    task_ask(t, &t->targets.items[index].gateway, q, timeout_ms, index);
}

static bool wants_more(const struct task *t)
{
    return wants_all(t) || t->places.n < t->request.count;
}

/* First comes the nearest and likeliest region whose ceilings allow the request, then the nearest parent
 * above, then the regions whose summaries are in doubt. */
static double for_search(const struct task *t, const struct discovered *parent)
{
    const struct lead *lead = &parent->lead;
    double near = ROUTE_MAX - (double)LESSER(parent->climbs, ROUTE_MAX);
    if (lead->above && !parent_is_standby(t->discovery, parent))
        return 2 + near;
    if (!lead->above &&
        (t->q->site[0] ? region_may_have(parent_region(parent), t->q->site) : lead->prospect.possible))
        return 3 + ROUTE_MAX + near +
               (wants_all(t) ? 0 : lead->prospect.likely / (lead->prospect.likely + 1));
    return lead->above || parent_is_doubtful(t, parent);
}

static void count_unasked_regions(struct task *t)
{
    VEC_EACH (each, &t->discovery->parents) {
        struct discovered *parent = *each;
        if (parent->lead.above || !parent_is_unasked(t->discovery, parent))
            continue;
        reasons_add(&t->reasons,
                    for_search(t, parent) > 0 ? "no_time"
                    : t->q->site[0]           ? "site"
                                              : "ruled_out",
                    parent->lead.site.announcement.hosts);
        parent->state = DISCOVERED_SKIPPED;
    }
}

static void ask_next(struct task *t);

/* Once the time for merit is over, the home site and the likeliest go first, as under any other policy. */
static void rank_the_rest(struct task *t)
{
    size_t first = t->search->next_target;
    for (size_t i = first; t->search->merit_is_over && i < t->targets.n; i++)
        t->targets.items[i].prospect.merit = 0;
    if (first < t->targets.n)
        sort(t->targets.items + first, t->targets.n - first, sizeof *t->targets.items, best_first);
}

static void take_leads(struct task *t)
{
    reasons_add(&t->reasons, "site", discovery_take_targets(t, t->q->site, true));
    rank_the_rest(t);
    ask_next(t);
}

static void begin_widening(struct task *t)
{
    if (!t->search->widened)
        discovery_begin(t, false);
    t->search->widened = true;
}

/* Nothing is known of what lies above until it is asked. After that comes the best region, if it beats the
 * best site that is left. */
static double for_merit(const struct task *t, const struct discovered *parent)
{
    size_t next = t->search->next_target;
    double to_beat = next < t->targets.n ? t->targets.items[next].prospect.merit : 0;
    if (parent->lead.above)
        return parent_is_standby(t->discovery, parent) ? 0 : INFINITY;
    return parent->lead.prospect.merit > to_beat ? parent->lead.prospect.merit : 0;
}

/* Returns whether a parent is being asked for thriftier sites. Parents that hang, and far sites that refuse,
 * may take only the first half of the time, so that they never cost a lease that a near site would grant. */
static bool seek_merit(struct task *t)
{
    if (t->search->merit_is_over || t->q->site[0] || wants_all(t) || !types_policy(&t->request))
        return false;
    int64_t timeout_ms = (t->search->merit_until_ms - t->scheduler->node->now_ms) / 2;
    if (timeout_ms < SHORTEST_ASK_MS) {
        t->search->merit_is_over = true;
        rank_the_rest(t);
        return false;
    }
    begin_widening(t);
    return discovery_ask_parents(t, for_merit, true, timeout_ms, take_leads);
}

static void widen(struct task *t)
{
    begin_widening(t);
    int64_t timeout_ms = LESSER((t->search->until_ms - t->scheduler->node->now_ms) / 2, task_patience(t) / 2);
    if (timeout_ms >= SHORTEST_ASK_MS &&
        discovery_ask_parents(t, for_search, !wants_all(t), timeout_ms, take_leads))
        return;
    count_unasked_regions(t);
    discovery_name_missing(t, t->q->site);
    t->search->then(t);
}

static void ask_next(struct task *t)
{
    bool more_beyond = discovery_is_needed(t);
    if (more_beyond && wants_more(t) && seek_merit(t))
        return;
    task_round(t, hear, ask_next);
    while (t->search->next_target < t->targets.n && wants_more(t) && (wants_all(t) || !t->waiting)) {
        size_t index = t->search->next_target++;
        const struct target *target = &t->targets.items[index];
        int64_t left_ms = t->search->until_ms - t->scheduler->node->now_ms;
        bool last = wants_all(t) || t->search->next_target == t->targets.n || !is_worth_asking(target + 1);
        last &= !more_beyond || t->q->site[0];
        if (!is_worth_asking(target))
            reasons_add(&t->reasons, "ruled_out", target->hosts);
        else if (left_ms < SHORTEST_ASK_MS)
            reasons_add(&t->reasons, "no_time", target->hosts);
        else
            ask(t, index, last ? left_ms : left_ms / 2); /* A site that hangs leaves time for others. */
    }
    if (!t->waiting && more_beyond && wants_more(t))
        widen(t);
    else if (!t->waiting)
        t->search->then(t);
}

void search_sites(struct task *t, step_fn *then)
{
    search_attach(t);
    int64_t allowed_ms = task_time_left(t) * 7 / 10;
    t->search->until_ms = t->scheduler->node->now_ms +
                          (t->q->op == OP_MATCH ? allowed_ms : LESSER(allowed_ms, LONGEST_SEARCH_MS));
    t->search->merit_until_ms = (t->scheduler->node->now_ms + t->search->until_ms) / 2;
    t->search->then = then;
    t->search->next_target = t->places.n = t->reasons.n = 0;
    t->contended = t->search->widened = t->search->merit_is_over = t->has_leads = false;
    t->trouble.text[0] = '\0';
    count_other_sites(t);
    if (t->request.timing.deadline_ms) {
        deadline_start(t, t->search->aged_ms, then);
        return;
    }
    search_rank(t);
    ask_next(t);
}
