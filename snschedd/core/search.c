/* Ranks the sites by their summaries, and asks them in turn until there are enough hosts. Only when
 * the table's sites will not do does it turn to regions and parents. */
#include "snschedd/core/deadline/deadline.h"

/* Holds must still stand when they are committed. */
#define LONGEST_SEARCH_MS (HOLD_MS * 6 / 10)
#define SHORTEST_ASK_MS 50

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

/* Asking the own site costs little, and gives true reasons where a summary gives none. */
static bool is_worth_asking(const struct target *target)
{
    return target->home || target->prospect.possible;
}

void search_rank(struct task *t)
{
    task_target(t, t->q->site);
    VEC_EACH (target, &t->targets) {
        const struct entry *e = table_find(&t->scheduler->table, &target->gateway);
        target->prospect = types_prospect(e, &t->request);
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
        types_pass(t, target, a->placement.n_places);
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
    struct arena arena = {0};
    struct request request = request_for_site(&t->request, t->targets.items[index].gateway.site, &arena);
    struct query q = *t->q;
    q.op = t->q->op == OP_MATCH ? OP_MATCH : OP_HOLD;
    q.request = &request;
    q.ticket = q.op == OP_HOLD ? &t->ticket : NULL;
    q.host[0] = '\0';
    q.search.every_host = wants_all(t);
    q.search.want = wants_all(t) ? 0 : t->request.count - (uint32_t)t->places.n;
    task_ask(t, &t->targets.items[index].gateway, q, timeout_ms, index);
    arena_free(&arena);
}

static bool wants_more(const struct task *t)
{
    return wants_all(t) || t->places.n < t->request.count;
}

/* The nearest and likeliest region whose ceilings allow the request; then the nearest parent; then those that
 * are asked only to be sure. */
static double for_search(const struct task *t, const struct spot *door)
{
    const struct lead *lead = &door->lead;
    double near = ROUTE_MAX - (double)LESSER(door->climbs, ROUTE_MAX);
    if (lead->above && !door_is_standby(&t->atlas, door))
        return 2 + near;
    if (!lead->above &&
        (t->q->site[0] ? region_may_have(door_region(door), t->q->site) : lead->prospect.possible))
        return 3 + ROUTE_MAX + near +
               (wants_all(t) ? 0 : lead->prospect.likely / (lead->prospect.likely + 1));
    return lead->above || door_is_doubtful(t, door);
}

static void count_shut_regions(struct task *t)
{
    VEC_EACH (each, &t->atlas.doors) {
        struct spot *door = *each;
        if (door->lead.above || !door_is_shut(&t->atlas, door))
            continue;
        reasons_add(&t->reasons,
                    for_search(t, door) > 0 ? "no_time"
                    : t->q->site[0]         ? "site"
                                            : "ruled_out",
                    door->lead.site.announcement.hosts);
        door->state = SPOT_PASSED;
    }
}

static void ask_next(struct task *t);

static void take_leads(struct task *t)
{
    reasons_add(&t->reasons, "site", atlas_take_targets(t, t->q->site, true));
    if (t->next_target < t->targets.n)
        sort(t->targets.items + t->next_target, t->targets.n - t->next_target, sizeof *t->targets.items,
             best_first);
    ask_next(t);
}

static void widen(struct task *t)
{
    if (!t->widened)
        atlas_begin(t, false);
    t->widened = true;
    int64_t timeout_ms = LESSER((t->search_until_ms - t->scheduler->node->now_ms) / 2, task_patience(t) / 2);
    if (timeout_ms >= SHORTEST_ASK_MS && atlas_open(t, for_search, !wants_all(t), timeout_ms, take_leads))
        return;
    count_shut_regions(t);
    atlas_name_missing(t, t->q->site);
    t->resume(t);
}

static void ask_next(struct task *t)
{
    bool more_beyond = atlas_is_needed(t);
    task_round(t, hear, ask_next);
    while (t->next_target < t->targets.n && wants_more(t) && (wants_all(t) || !t->waiting)) {
        size_t index = t->next_target++;
        const struct target *target = &t->targets.items[index];
        int64_t left_ms = t->search_until_ms - t->scheduler->node->now_ms;
        bool last = wants_all(t) || t->next_target == t->targets.n || !is_worth_asking(target + 1);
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
        t->resume(t);
}

void search_sites(struct task *t, step_fn *then)
{
    int64_t allowed_ms = task_time_left(t) * 7 / 10;
    t->search_until_ms = t->scheduler->node->now_ms +
                         (t->q->op == OP_MATCH ? allowed_ms : LESSER(allowed_ms, LONGEST_SEARCH_MS));
    t->resume = then;
    t->next_target = t->places.n = t->reasons.n = 0;
    t->contended = t->widened = t->atlas.begun = false;
    t->trouble.text[0] = '\0';
    count_other_sites(t);
    if (t->request.timing.deadline_ms) {
        hunt_start(t);
        return;
    }
    search_rank(t);
    ask_next(t);
}

static void conclude_match(struct task *t)
{
    if (t->places.n < t->request.count) {
        (implementations_left(t) ? match_start : refuse_with_offer)(t);
        return;
    }
    size_t sent = 0;
    for (; t->places.n - sent > ROWS_MAX; sent += ROWS_MAX)
        task_reply(t, (struct answer){.more = true,
                                      .placement.places = t->places.items + sent,
                                      .placement.n_places = ROWS_MAX});
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .placement.places = t->places.items + sent,
                                   .placement.n_places = t->places.n - sent});
}

void match_start(struct task *t)
{
    implementations_choose(t);
    search_sites(t, conclude_match);
}
