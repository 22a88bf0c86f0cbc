#include "gnaggd/core/propose.h"

#include "gnaggd/core/allowance.h"

enum { WAVE = 256, SHORTEST_WAIT_MS = 20 };

struct bid_round {
    struct task task;
    const struct query *q;
    const struct chooser *chooser;
    struct shortlist list;
    size_t next, waiting, fitting;
    int64_t deadline_ms;
    VEC(struct proposal) bids;
};

static void destroy(struct task *task)
{
    SCOPED_FREE struct bid_round *c = (struct bid_round *)task;
    VEC_FREE(&c->list.candidates);
    VEC_FREE(&c->bids);
}

static void choose(struct bid_round *c)
{
    struct gateway *g = c->task.gateway;
    SCOPED_FREE struct candidate_bid *candidate_bids = alloc_array(c->bids.n, sizeof *candidate_bids);
    SCOPED_FREE double *scores = alloc_array(c->bids.n, sizeof *scores);
    for (size_t i = 0; i < c->bids.n; i++)
        candidate_bids[i] = c->bids.items[i].candidate_bid;
    struct contest contest = {ECHELON_SITE, c->q->request->timing.deadline_ms, candidate_bids, c->bids.n,
                              c->chooser->draws ? learned_once(&g->learned, g->settings.weights) : NULL};
    size_t chosen = chooser_choose(c->chooser, &contest, &g->node->rng, scores);
    struct host_sum site = contest_host_sum(&contest);
    for (size_t i = 0; i < c->bids.n; i++) {
        struct proposal *p = &c->bids.items[i];
        p->site_score = scores[i];
        /* A site where nothing fits still counts towards the means. */
        p->candidate = i == (chosen < c->bids.n ? chosen : 0);
        p->candidate_bid.host_sum = p->candidate ? site : p->candidate_bid.host_sum;
    }
}

static void finish(struct bid_round *c)
{
    choose(c);
    reasons_add(&c->list.reasons, c->fitting ? "not_needed" : "no_time",
                (uint32_t)(c->list.candidates.n - c->next));
    SCOPED(vec_free) VEC(struct proposal) told = {0};
    SCOPED(vec_free) VEC(struct place) places = {0};
    VEC_EACH (p, &c->bids) {
        if (p->candidate || text_equal(p->place.host, c->q->host))
            VEC_PUSH(&told, *p);
        if (c->q->search.every_host && p->candidate_bid.bid.fits)
            VEC_PUSH(&places, p->place);
    }
    for (size_t sent = 0; sent < places.n; sent += ROWS_MAX)
        requester_reply(c->task.gateway, &c->task.requester,
                        (struct answer){.more = true,
                                        .placement.places = places.items + sent,
                                        .placement.n_places = LESSER(places.n - sent, ROWS_MAX)});
    requester_reply(c->task.gateway, &c->task.requester,
                    (struct answer){.outcome = OUTCOME_DONE,
                                    .placement.reasons = c->list.reasons.items,
                                    .placement.n_reasons = c->list.reasons.n,
                                    .placement.contended = c->list.contended,
                                    .placement.proposals = told.items,
                                    .placement.n_proposals = told.n});
    task_end(&c->task);
}

static void ask_wave(struct bid_round *c);

static void hear(void *context, size_t index, struct packet *packet)
{
    struct bid_round *c = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    if (a && a->outcome == OUTCOME_DONE && a->placement.n_proposals) {
        struct proposal p = {c->list.candidates.items[index].place,
                             .candidate_bid = candidate_bid_of(&a->placement.proposals->candidate_bid.bid)};
        p.place.proven = a->placement.proposals->place.proven;
        TEXT_COPY(p.refusal, a->placement.proposals->refusal);
        VEC_PUSH(&c->bids, p);
        c->fitting += p.candidate_bid.bid.fits;
        c->list.contended |= a->placement.contended;
        reasons_add(&c->list.reasons, p.refusal[0] ? p.refusal : "deadline", !p.candidate_bid.bid.fits);
    } else {
        reasons_add(&c->list.reasons, a ? "unsupported" : "no_answer", 1);
    }
    if (--c->waiting == 0)
        ask_wave(c);
}

static void ask_wave(struct bid_round *c)
{
    struct node *node = c->task.gateway->node;
    struct query q = *c->q;
    q.gateway = NULL;
    q.budget_ms = (c->deadline_ms - node->now_ms) / 2;
    bool wants_more =
        (c->q->search.every_host || c->q->host[0] || !c->fitting) && q.budget_ms >= SHORTEST_WAIT_MS;
    for (; wants_more && c->next < c->list.candidates.n && c->waiting < WAVE; c->next++, c->waiting++) {
        struct candidate *next = &c->list.candidates.items[c->next];
        struct candidate *drawn = next + rng_below(&node->rng, c->list.candidates.n - c->next), kept = *drawn;
        *drawn = *next;
        *next = kept;
        node_call(node, next->link, q, q.budget_ms, hear, c, c->next);
    }
    if (!c->waiting)
        finish(c);
}

void propose_start(struct gateway *g, struct requester *requester)
{
    const struct query *q = requester->query->m.query;
    const struct chooser *chooser;
    struct error err = {"a bid is for a request with a deadline"};
    if (!q->request->timing.deadline_ms || parse_chooser(q->request->policy, &chooser, &err) < 0) {
        requester_reply(g, requester, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    struct bid_round *c = alloc_array(1, sizeof *c);
    task_begin(g, &c->task, requester, destroy);
    c->q = q;
    c->chooser = chooser;
    c->deadline_ms = g->node->now_ms + q->budget_ms;
    /* Cores that are leased now may be free in time. And in a small site, hosts that are full bid too, so
     * that its means are whole. */
    struct request open = *q->request;
    open.demand.amounts.of[RESOURCE_CPU] = 0;
    if (g->index.hosts.n <= WAVE)
        open.demand =
            (struct demand){.availability = open.demand.availability, .duration_ms = open.demand.duration_ms};
    if (allowance_hosts(&g->site, identity_owner(q->user).text,
                        usage_of(&q->request->demand, q->request->purpose), &q->request->demand, true))
        shortlist_complete(&g->index, &open, &policy_spread, &c->list);
    else
        reasons_add(&c->list.reasons, "quota", g->announcer.hosts);
    ask_wave(c);
}
