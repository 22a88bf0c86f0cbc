/* A task with a deadline: find the widest paths, have each site propose a host, choose one, and hold its
 * links and then the host. */
#include "snschedd/core/deadline/deadline.h"

/* Tasks that chose at the same moment would see the same bids, and all take one host. So they take turns,
 * though not for so long that a site that hangs would hold them all up. */
enum { TURN_POLL_MS = 2, LONGEST_TURN_WAIT_MS = 500 };

static void end_turn(struct task *t)
{
    t->scheduler->choosers -= t->hunt->choosing;
    t->hunt->choosing = false;
}

void hunt_free(struct task *t)
{
    if (!t->hunt)
        return;
    end_turn(t);
    network_clear(&t->hunt->network);
    VEC_FREE(&t->hunt->proposals);
    arena_free(&t->hunt->arena);
    free(t->hunt);
    t->hunt = NULL;
}

static void conclude(struct task *t)
{
    end_turn(t);
    t->resume(t);
}

/* The deadline counts from when the user asked. Returns NULL, or why the proposal's site is of no use. */
static const char *aim(struct task *t, struct proposal *p)
{
    struct request *r = &t->hunt->request;
    int64_t age_ms = t->aged_ms + t->scheduler->node->now_ms - t->started_ms;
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
    struct query q = {.op = op, .request = &t->hunt->request};
    TEXT_COPY(q.cgroup, t->q->cgroup);
    query_require(&q);
    return q;
}

static void hear_hold(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    task_note_trouble(t, a);
    if (a && a->outcome == OUTCOME_DONE && a->placement.n_places && !t->places.n &&
        place_equal(a->placement.places, &t->hunt->chosen->place))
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
    task_ask_host(t, &t->hunt->chosen->place, (struct query){.op = OP_ABORT, .ticket = &t->ticket}, 0);
    task_wait(t);
}

static void hold_host(struct task *t)
{
    if (t->hunt->network.failed) {
        reasons_add(&t->reasons, "bandwidth", 1);
        t->contended = true;
        conclude(t);
        return;
    }
    aim(t, t->hunt->chosen);
    struct query q = query_for(t, OP_HOLD);
    q.ticket = &t->ticket;
    q.search.want = 1;
    task_round(t, hear_hold, host_held);
    task_ask_host(t, &t->hunt->chosen->place, q, 0);
    task_wait(t);
}

static void choose(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct hunt *h = t->hunt;
    struct nominee *nominees = arena_array(&h->arena, h->proposals.n, sizeof *nominees);
    double *scores = arena_array(&h->arena, h->proposals.n, sizeof *scores);
    for (size_t i = 0; i < h->proposals.n; i++)
        if (h->proposals.items[i].candidate)
            nominees[i] = h->proposals.items[i].nominee;
    struct contest contest = {ECHELON_ORIGIN, h->request.timing.deadline_ms, nominees, h->proposals.n,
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
    struct hunt *h = t->hunt;
    struct proposal asked = {0};
    TEXT_COPY(asked.place.site, t->q->site);
    TEXT_COPY(asked.place.host, t->q->host);
    const char *why = aim(t, &asked);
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
    struct hunt *h = t->hunt;
    choose(t);
    if (t->q->op == OP_EXPLAIN)
        explain(t);
    if (h->chosen && t->q->op == OP_MATCH && !t->q->search.every_host)
        VEC_PUSH(&t->places, h->chosen->place);
    if (!h->chosen || t->q->op != OP_LEASE) {
        conclude(t);
        return;
    }
    aim(t, h->chosen);
    network_take(&h->network, h->chosen->place.site);
    task_round(t, network_hear, hold_host);
    network_tell(t, OP_LINK_HOLD);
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
            VEC_PUSH(&t->hunt->proposals, p);
    }
}

/* An explanation names its host's site, and is about them all. */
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
        const char *why = aim(t, &site);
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
    int64_t waited_ms = s->node->now_ms - t->hunt->began_ms;
    if (t->q->op == OP_LEASE && s->choosers &&
        waited_ms < LESSER(LONGEST_TURN_WAIT_MS, task_patience(t) / 2)) {
        task_pause(t, TURN_POLL_MS + waited_ms / 16, take_turn);
        return;
    }
    t->hunt->choosing = t->q->op == OP_LEASE;
    s->choosers += t->hunt->choosing;
    network_survey(t, ask_sites);
}

static void sites_found(struct task *t)
{
    atlas_target(t, site_wanted(t));
    take_turn(t);
}

void hunt_start(struct task *t)
{
    const struct chooser *chooser;
    struct error err;
    if (parse_chooser(t->request.policy, &chooser, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    hunt_free(t);
    t->hunt = alloc_array(1, sizeof *t->hunt);
    *t->hunt = (struct hunt){t->request, chooser, .began_ms = t->scheduler->node->now_ms};
    if (t->aged_ms < t->request.timing.deadline_ms) {
        atlas_survey(t, site_wanted(t), false, sites_found);
        return;
    }
    t->trouble = answer_of(OUTCOME_REFUSED, "its deadline has passed");
    conclude(t);
}

void hunt_commit_links(struct task *t, step_fn *then)
{
    task_round(t, network_hear, then);
    network_tell(t, OP_LINK_COMMIT);
    task_wait(t);
}

void hunt_annotate(const struct task *t, struct answer *a)
{
    const struct proposal *chosen = t->hunt ? t->hunt->chosen : NULL;
    if (chosen && a->outcome == OUTCOME_DONE && a->placement.n_places == 1 &&
        place_equal(a->placement.places, &chosen->place)) {
        a->placement.proposals = chosen;
        a->placement.n_proposals = 1;
    }
}
