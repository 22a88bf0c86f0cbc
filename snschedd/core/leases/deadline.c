/* Schedulers announce the links that they own. A link that several claim is booked with each of them, and has
 * the least that any has free, so declaring it twice cannot double it. */
#include "snschedd/core/leases/deadline.h"

#include "snschedd/core/leases/bookings.h"
#include "snschedd/core/task/ask.h"

static uint32_t number_of(struct network *n, const char *key, size_t next)
{
    const uint32_t *known = map_get(&n->numbers, key);
    uint32_t number = known ? *known : (uint32_t)next;
    if (!known)
        map_put(&n->numbers, key, alloc_copy(&number, sizeof number));
    return number;
}

static uint32_t site_number(struct network *n, const char *site)
{
    struct name name;
    TEXT_COPY(name.text, site);
    uint32_t number = number_of(n, site, n->sites.n);
    if (number == n->sites.n)
        VEC_PUSH(&n->sites, name);
    return number;
}

static void add_claims(struct network *n, const struct identity *owner, const struct site_link *site_links,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t near = site_number(n, owner->site), far = site_number(n, site_links[i].site);
        struct claim claim = {
            *owner,
            .edge = number_of(n, phrase_of("%u %u", LESSER(near, far), GREATER(near, far)).text, n->edges.n)};
        TEXT_COPY(claim.far, site_links[i].site);
        VEC_PUSH(&n->claims, claim);
        if (claim.edge == n->edges.n)
            VEC_PUSH(&n->edges, (struct edge){{near, far}, WIDTH_UNLIMITED});
    }
}

/* Where the claims of the next owner start. */
static size_t owner_end(const struct network *n, size_t first)
{
    size_t end = first;
    while (end < n->claims.n && identity_equal(&n->claims.items[end].owner, &n->claims.items[first].owner))
        end++;
    return end;
}

static void hear_free(struct task *t, size_t first, const struct answer *a)
{
    struct network *n = &t->deadline->network;
    if (!a || a->outcome != OUTCOME_DONE) {
        task_note_unreachable(t, n->claims.items[first].owner.site);
        return;
    }
    t->contended |= a->placement.contended;
    for (size_t i = first, end = owner_end(n, first); i < end; i++)
        for (size_t k = 0; k < a->links.n_site_links; k++)
            if (text_equal(a->links.site_links[k].site, n->claims.items[i].far))
                n->claims.items[i].free = a->links.site_links[k].bandwidth;
}

static void find_paths(struct task *t)
{
    struct network *n = &t->deadline->network;
    /* First with every link unlimited, to tell a site that is cut off for now from one that no link joins. */
    n->paths = paths_create(n->sites.n, n->edges.items, n->edges.n);
    paths_search(&n->paths, 0);
    for (size_t i = 0; i < n->sites.n; i++) {
        if (!n->paths.to[i].width) {
            free(map_get(&n->numbers, n->sites.items[i].text));
            map_remove(&n->numbers, n->sites.items[i].text);
        }
    }
    VEC_EACH (claim, &n->claims)
        n->edges.items[claim->edge].free = LESSER(n->edges.items[claim->edge].free, claim->free);
    paths_search(&n->paths, 0);
    t->deadline->surveyed(t);
}

static void network_survey(struct task *t, step_fn *then)
{
    struct scheduler *s = t->scheduler;
    struct network *n = &t->deadline->network;
    const struct timing *timing = &t->request.timing;
    if (!timing->input_bytes) {
        then(t);
        return;
    }
    site_number(n, timing->input_site[0] ? timing->input_site : s->node->settings.self.site);
    add_claims(n, &s->node->settings.self, s->settings.site_links, s->settings.n_site_links);
    VEC_EACH (e, &s->table.entries)
        if (!entry_is_gateway(*e))
            add_claims(n, &(*e)->notice->origin, (*e)->notice->site_links, (*e)->notice->n_site_links);
    t->deadline->surveyed = then;
    task_round(t, hear_free, find_paths);
    for (size_t i = 0; i < n->claims.n; i = owner_end(n, i))
        bookings_ask(t, &n->claims.items[i].owner, (struct query){.op = OP_LINKS}, i);
    task_wait(t);
}

static const char *network_route(struct task *t, struct proposal *p)
{
    const struct network *n = &t->deadline->network;
    const uint32_t *site = map_get(&n->numbers, p->place.site);
    p->bandwidth = p->n_path = 0;
    if (!t->request.timing.input_bytes || (site && *site == 0))
        return NULL;
    const struct reach *to = n->paths.to;
    if (!site || to[*site].hops >= PATH_SITES_MAX)
        return "no_link";
    if (!to[*site].width)
        return "bandwidth";
    p->bandwidth = to[*site].width;
    p->n_path = to[*site].hops + 1;
    struct name *path = arena_array(&t->deadline->arena, p->n_path, sizeof *path);
    for (size_t i = p->n_path, at = *site; i-- > 0; at = to[at].previous)
        path[i] = n->sites.items[at];
    p->path = path;
    return NULL;
}

static void network_take(struct network *n, const char *site)
{
    const uint32_t *number = map_get(&n->numbers, site);
    for (uint32_t at = number ? *number : 0; at; at = n->paths.to[at].previous)
        VEC_EACH (claim, &n->claims)
            claim->taken |= claim->edge == n->paths.to[at].edge;
}

void deadline_tell_links(struct task *t, enum op op)
{
    const struct deadline_search *h = t->deadline;
    const struct network *n = &h->network;
    for (size_t first = 0, end; first < n->claims.n; first = end) {
        VEC(struct site_link) site_links = {0};
        end = owner_end(n, first);
        for (const struct claim *claim = n->claims.items + first; claim != n->claims.items + end; claim++) {
            if (!claim->taken)
                continue;
            VEC_PUSH(&site_links, (struct site_link){.bandwidth = h->chosen->bandwidth});
            TEXT_COPY(site_links.items[site_links.n - 1].site, claim->far);
        }
        if (site_links.n)
            bookings_ask(t, &n->claims.items[first].owner,
                         (struct query){.op = op,
                                        .request = &h->request,
                                        .ticket = &t->ticket,
                                        .link_hold.members = &h->chosen->place,
                                        .link_hold.n_members = 1,
                                        .link_hold.site_links = site_links.items,
                                        .link_hold.n_site_links = site_links.n},
                         first);
        VEC_FREE(&site_links);
    }
}

static void network_hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    task_note_trouble(t, a);
    t->deadline->network.failed |= !a || a->outcome != OUTCOME_DONE;
}

static void network_clear(struct network *n)
{
    VEC_FREE(&n->sites);
    VEC_FREE(&n->claims);
    VEC_FREE(&n->edges);
    paths_free(&n->paths);
    map_free_all(&n->numbers);
}

/* Tasks that chose at the same moment would see the same bids, and all take one host. So they take turns,
 * though not for so long that a site that hangs would hold them all up. */
enum { TURN_POLL_MS = 2, LONGEST_TURN_WAIT_MS = 500 };

static void end_turn(struct task *t)
{
    t->scheduler->choosers -= t->deadline->choosing;
    t->deadline->choosing = false;
}

void deadline_free(struct task *t)
{
    if (!t->deadline)
        return;
    end_turn(t);
    network_clear(&t->deadline->network);
    VEC_FREE(&t->deadline->proposals);
    arena_free(&t->deadline->arena);
    free(t->deadline);
    t->deadline = NULL;
}

static void conclude(struct task *t)
{
    end_turn(t);
    t->deadline->then(t);
}

/* The deadline counts from when the user asked. Returns NULL, or why the proposal's site is of no use. */
static const char *fit_request(struct task *t, struct proposal *p)
{
    struct request *r = &t->deadline->request;
    int64_t age_ms = t->deadline->aged_ms + t->scheduler->node->now_ms - t->started_ms;
    const char *why = network_route(t, p);
    *r = t->request;
    r->timing.deadline_ms = GREATER(r->timing.deadline_ms - age_ms, 1);
    r->demand.duration_ms = GREATER(r->demand.duration_ms - age_ms, 1);
    r->timing.transfer_ms = p->bandwidth ? transfer_ms(r->timing.input_bytes, p->bandwidth) : 0;
    if (why || r->timing.transfer_ms < r->timing.deadline_ms)
        return why;
    return "transfer";
}

static struct query query_for(const struct task *t, enum op op)
{
    struct query q = {.op = op, .requires = t->q->requires, .request = &t->deadline->request};
    TEXT_COPY(q.cgroup, t->q->cgroup);
    query_require(&q);
    return q;
}

static void hear_hold(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    task_note_trouble(t, a);
    if (a && a->outcome == OUTCOME_DONE && a->placement.n_places && !t->places.n &&
        place_equal(a->placement.places, &t->deadline->chosen->place))
        VEC_PUSH(&t->places, a->placement.places[0]);
    else if (a)
        reasons_add_from(&t->reasons, a);
}

/* What was free a moment ago has been taken, so the choice is worth making again. */
static void host_held(struct task *t)
{
    t->contended |= !t->places.n;
    if (t->places.n) {
        conclude(t);
        return;
    }
    task_round(t, NULL, conclude);
    task_ask_host(t, &t->deadline->chosen->place, (struct query){.op = OP_ABORT, .ticket = &t->ticket}, 0);
    task_wait(t);
}

static void hold_host(struct task *t)
{
    if (t->deadline->network.failed) {
        reasons_add(&t->reasons, "bandwidth", 1);
        t->contended = true;
        conclude(t);
        return;
    }
    fit_request(t, t->deadline->chosen);
    struct query q = query_for(t, OP_HOLD);
    q.ticket = &t->ticket;
    q.search.want = 1;
    task_round(t, hear_hold, host_held);
    task_ask_host(t, &t->deadline->chosen->place, q, 0);
    task_wait(t);
}

static void choose(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct deadline_search *h = t->deadline;
    struct candidate_bid *candidate_bids = arena_array(&h->arena, h->proposals.n, sizeof *candidate_bids);
    double *scores = arena_array(&h->arena, h->proposals.n, sizeof *scores);
    for (size_t i = 0; i < h->proposals.n; i++)
        if (h->proposals.items[i].candidate)
            candidate_bids[i] = h->proposals.items[i].candidate_bid;
    struct contest contest = {ECHELON_ORIGIN, h->request.timing.deadline_ms, candidate_bids, h->proposals.n,
                              h->chooser->draws ? learned_once(&s->learned, s->settings.weights) : NULL};
    size_t chosen = chooser_choose(h->chooser, &contest, &s->node->rng, scores);
    for (size_t i = 0; i < h->proposals.n; i++) {
        struct proposal *p = &h->proposals.items[i];
        p->score = scores[i];
        p->chosen = i == chosen;
        h->chosen = p->chosen ? p : h->chosen;
    }
}

/* Leaves the request as the explained host's site would get it. */
static void explain(struct task *t)
{
    struct deadline_search *h = t->deadline;
    struct proposal asked = {0};
    TEXT_COPY(asked.place.site, t->q->site);
    TEXT_COPY(asked.place.host, t->q->host);
    const char *why = fit_request(t, &asked);
    TEXT_COPY(asked.refusal, why ? why : "");
    if (why)
        VEC_PUSH(&h->proposals, asked);
    h->chosen = NULL;
    for (size_t sent = 0; sent < h->proposals.n; sent += ROWS_PER_PART)
        task_reply(t, (struct answer){.more = true,
                                      .placement.proposals = h->proposals.items + sent,
                                      .placement.n_proposals = LESSER(h->proposals.n - sent, ROWS_PER_PART)});
    h->request.policy[0] = '\0';
}

static void decide(struct task *t)
{
    struct deadline_search *h = t->deadline;
    choose(t);
    if (t->q->op == OP_EXPLAIN)
        explain(t);
    if (h->chosen && t->q->op == OP_MATCH && !t->q->search.every_host)
        VEC_PUSH(&t->places, h->chosen->place);
    if (!h->chosen || t->q->op != OP_LEASE) {
        conclude(t);
        return;
    }
    fit_request(t, h->chosen);
    network_take(&h->network, h->chosen->place.site);
    task_round(t, network_hear, hold_host);
    deadline_tell_links(t, OP_LINK_HOLD);
    task_wait(t);
}

static void hear_site(struct task *t, size_t index, const struct answer *a)
{
    const struct target *target = &t->targets.items[index];
    task_note_trouble(t, a);
    if (!a || (!a->more && a->outcome == OUTCOME_FAILED)) {
        task_note_unreachable(t, target->gateway.site);
        return;
    }
    if (!a->more && a->outcome != OUTCOME_DONE)
        reasons_add(&t->reasons, a->outcome == OUTCOME_DENIED ? "denied" : "unsupported", target->hosts);
    reasons_add_from(&t->reasons, a);
    t->contended |= a->placement.contended;
    for (size_t i = 0; t->q->op == OP_MATCH && t->q->search.every_host && i < a->placement.n_places; i++)
        if (text_equal(a->placement.places[i].site, target->gateway.site))
            VEC_PUSH(&t->places, a->placement.places[i]);
    for (size_t i = 0; i < a->placement.n_proposals; i++) {
        struct proposal p = a->placement.proposals[i];
        if (text_equal(p.place.site, target->gateway.site) && !network_route(t, &p))
            VEC_PUSH(&t->deadline->proposals, p);
    }
}

/* An explanation covers all sites, though its query names that of one host. */
static const char *site_wanted(const struct task *t)
{
    return t->q->op == OP_EXPLAIN ? "" : t->q->site;
}

static void ask_sites(struct task *t)
{
    task_round(t, hear_site, decide);
    for (size_t i = 0; i < t->targets.n; i++) {
        const struct target *target = &t->targets.items[i];
        struct proposal site = {0};
        TEXT_COPY(site.place.site, target->gateway.site);
        const char *why = fit_request(t, &site);
        struct query q = query_for(t, OP_BID);
        q.search.every_host = t->q->op == OP_MATCH && t->q->search.every_host;
        if (t->q->op == OP_EXPLAIN && text_equal(t->q->site, target->gateway.site))
            TEXT_COPY(q.host, t->q->host);
        if (why)
            reasons_add(&t->reasons, why, target->hosts);
        else
            task_ask(t, &target->gateway, q, task_patience(t), i);
    }
    task_wait(t);
}

static void take_turn(struct task *t)
{
    struct scheduler *s = t->scheduler;
    int64_t waited_ms = s->node->now_ms - t->deadline->began_ms;
    if (t->q->op == OP_LEASE && s->choosers &&
        waited_ms < LESSER(LONGEST_TURN_WAIT_MS, task_patience(t) / 2)) {
        task_pause(t, TURN_POLL_MS + waited_ms / 16, take_turn);
        return;
    }
    t->deadline->choosing = t->q->op == OP_LEASE;
    s->choosers += t->deadline->choosing;
    network_survey(t, ask_sites);
}

static void sites_found(struct task *t)
{
    task_target_discovered(t, site_wanted(t));
    take_turn(t);
}

void deadline_start(struct task *t, int64_t aged_ms, step_fn *then)
{
    const struct chooser *chooser;
    struct error err;
    if (parse_chooser(t->request.policy, &chooser, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    deadline_free(t);
    t->deadline = alloc_array(1, sizeof *t->deadline);
    *t->deadline = (struct deadline_search){t->request, chooser, .then = then, .aged_ms = aged_ms,
                                            .began_ms = t->scheduler->node->now_ms};
    if (aged_ms < t->request.timing.deadline_ms) {
        task_discover(t, site_wanted(t), false, sites_found);
        return;
    }
    t->trouble = answer_of(OUTCOME_REFUSED, "its deadline has passed");
    conclude(t);
}

void deadline_commit_links(struct task *t, step_fn *then)
{
    task_round(t, network_hear, then);
    deadline_tell_links(t, OP_LINK_COMMIT);
    task_wait(t);
}

const struct proposal *deadline_plan(const struct task *t)
{
    const struct proposal *chosen = t->deadline ? t->deadline->chosen : NULL;
    return chosen && t->places.n == 1 && place_equal(t->places.items, &chosen->place) ? chosen : NULL;
}
