#include "gnaggd/core/search.h"

#include "gnaggd/core/allowance.h"
#include "gnaggd/core/turns.h"

/* The first waves ask only as many hosts as are still wanted, which is nearly always enough. */
enum { NARROW_WAVES = 2, FIRST_WIDE_WAVE = 8, WIDEST_WAVE = 1024, SHORTEST_WAIT_MS = 20 };

struct search {
    struct task task;
    const struct query *q;
    char owner[OWNER_SIZE];
    struct usage each; /* What it asks of one host. */
    const struct policy *policy;
    struct shortlist list;             /* It grows as the waves need it to. */
    size_t next, waves, wave, waiting; /* `wave` is the width of the next, or 0 while they are narrow. */
    size_t want, taken;
    bool capped;    /* A quota allows fewer hosts than were asked for. */
    enum op asking; /* In this wave. */
    int64_t deadline_ms;
    VEC(struct offer) offers;
    VEC(struct later) laters;
    char text[NOTE_SIZE + NAME_SIZE + 8]; /* More on a refusal. */
};

static void advance(struct search *s);

static void destroy(struct task *task)
{
    SCOPED_FREE struct search *s = (struct search *)task;
    if (s->q->op == OP_HOLD)
        quota_charge(&task->gateway->quotas, CHARGE_ASKED, s->owner, s->each, -(int64_t)(s->want - s->taken));
    VEC_FREE(&s->list.candidates);
    VEC_FREE(&s->offers);
    VEC_FREE(&s->laters);
}

static void note_asked(struct search *s, const struct candidate *c, bool on_its_way)
{
    const struct link *link = node_link(s->task.gateway->node, c->link);
    const struct demand *d = &s->q->request->demand;
    if (!link || s->asking != OP_HOLD)
        return;
    struct host *h = link->data;
    h->asked = on_its_way ? amounts_add(h->asked, d->amounts) : amounts_less(h->asked, d->amounts);
    h->gpus_asked = on_its_way ? h->gpus_asked + d->gpus : (uint32_t)less_or_zero(h->gpus_asked, d->gpus);
    index_update(&s->task.gateway->index, h);
}

static void ignore(void *context, size_t index, struct packet *packet)
{
    (void)context, (void)index, (void)packet;
}

/* Without this, hosts that look free but quote little would gather at the front, and all be asked each time.
 */
static void note_shortfall(struct search *s, const struct candidate *c, const struct answer *a)
{
    const struct link *link = node_link(s->task.gateway->node, c->link);
    const struct demand *d = &s->q->request->demand;
    if (link && a->placement.n_reasons && resource_named(a->placement.reasons[0].name) < RESOURCE_COUNT &&
        !d->lead_ms && !d->n_phases)
        host_take_shortfall(link->data, d, a->placement.quote);
}

static void take_refusal(struct search *s, struct candidate *c, const struct answer *a)
{
    if (a)
        note_shortfall(s, c, a);
    c->state = CANDIDATE_REFUSED;
    reasons_add(&s->list.reasons,
                !a                       ? "no_answer"
                : a->placement.n_reasons ? a->placement.reasons[0].name
                                         : "unsupported",
                1);
    s->list.contended |= a && a->placement.contended;
    if (a && a->text[0])
        TEXT_COPY(s->text, phrase_of("%s: %.90s", c->place.host, a->text).text);
    /* A slow host may still hold it. */
    if (!a && s->asking == OP_HOLD) {
        struct query abort = {.op = OP_ABORT, .ticket = s->q->ticket};
        TEXT_COPY(abort.host, c->place.host);
        node_call(s->task.gateway->node, c->link, abort, HOLD_MS, ignore, NULL, 0);
    }
}

static uint32_t allowed_hosts(const struct search *s, struct usage each, int64_t lead_ms, bool with_asked)
{
    struct demand window = {.lead_ms = lead_ms, .duration_ms = s->q->request->demand.duration_ms};
    return allowance_hosts(&s->task.gateway->site, s->owner, each, &window, with_asked);
}

static void take_yes(struct search *s, struct candidate *c, const struct answer *a)
{
    if (a->placement.n_places) {
        c->place.proven = a->placement.places[0].proven;
        c->place.gpu_mask = a->placement.places[0].gpu_mask;
    }
    c->state = CANDIDATE_FITS;
    if (s->asking == OP_HOLD) {
        c->state = CANDIDATE_TAKEN;
        s->taken++;
        quota_charge(&s->task.gateway->quotas, CHARGE_ASKED, s->owner, s->each, -1);
    }
    int64_t lead_ms = s->q->request->demand.lead_ms;
    if (a->placement.n_laters &&
        allowed_hosts(s, s->each, a->placement.laters->lead_ms, false) >= s->q->request->count)
        VEC_PUSH(&s->laters, (struct later){.lead_ms = a->placement.laters->lead_ms});
    if (a->placement.n_offers &&
        allowed_hosts(s, usage_of(&a->placement.offers[0].demand, s->q->request->purpose), lead_ms, false) >
            s->offers.n) {
        VEC_PUSH(&s->offers, a->placement.offers[0]);
        TEXT_COPY(s->offers.items[s->offers.n - 1].site, c->place.site);
        if (!allowed_hosts(s, s->each, lead_ms, false))
            s->offers.items[s->offers.n - 1].holds = 0;
    }
}

static void hear(void *context, size_t index, struct packet *packet)
{
    struct search *s = context;
    struct candidate *c = &s->list.candidates.items[index];
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (a && a->more)
        return;
    note_asked(s, c, false);
    if (a && a->outcome == OUTCOME_DONE)
        take_yes(s, c, a);
    else
        take_refusal(s, c, a);
    if (--s->waiting == 0)
        advance(s);
}

static void ask(struct search *s, size_t index)
{
    struct node *node = s->task.gateway->node;
    struct candidate *c = &s->list.candidates.items[index];
    struct query q = *s->q;
    q.op = s->asking;
    q.gateway = NULL;
    q.budget_ms = (s->deadline_ms - node->now_ms) / 2; /* A host that hangs leaves time for others. */
    c->state = CANDIDATE_ASKED;
    s->waiting++;
    note_asked(s, c, true);
    node_call(node, c->link, q, q.budget_ms, hear, s, index);
}

/* Why each host was left out takes a look at them all, and matters only to a request that falls short. */
static void account_for_unlisted(struct search *s)
{
    struct gateway *g = s->task.gateway;
    if (s->taken < s->want || s->capped)
        shortlist_complete(&g->index, s->q->request, s->policy, &s->list);
    else if (!s->list.complete)
        reasons_add(&s->list.reasons, "not_needed",
                    (uint32_t)less_or_zero(g->announcer.hosts, s->list.candidates.n));
}

static void finish(struct search *s)
{
    struct gateway *g = s->task.gateway;
    account_for_unlisted(s);
    SCOPED(vec_free) VEC(struct place) places = {0};
    const struct host *taken = NULL;
    VEC_EACH (c, &s->list.candidates) {
        if (c->state == CANDIDATE_TAKEN && !taken)
            taken = map_get(&g->index.by_name, c->place.host);
        if (c->state == CANDIDATE_TAKEN)
            VEC_PUSH(&places, c->place);
        else if (c->state != CANDIDATE_REFUSED)
            reasons_add(&s->list.reasons,
                        s->taken < s->want ? "no_time"
                        : s->capped        ? "quota"
                                           : "not_needed",
                        1);
        if (places.n == ROWS_MAX) {
            requester_reply(g, &s->task.requester,
                            (struct answer){.more = true,
                                            .placement.places = places.items,
                                            .placement.n_places = places.n});
            places.n = 0;
        }
    }
    struct share_terms terms = turns_terms(g, s->q, taken);
    struct answer a = {
        .outcome = OUTCOME_DONE,
        .queue.share_terms = s->q->op == OP_HOLD && s->q->request->purpose ? &terms : NULL,
        .placement.places = places.items,
        .placement.n_places = places.n,
        .placement.reasons = s->list.reasons.items,
        .placement.n_reasons = s->list.reasons.n,
        .placement.contended = s->list.contended,
        .placement.offers = s->offers.items,
        .placement.n_offers = s->offers.n,
        .placement.laters = s->laters.items,
        .placement.n_laters = s->laters.n,
    };
    TEXT_COPY(a.text, s->text);
    requester_reply(g, &s->task.requester, a);
    if (s->q->search.reserved)
        turns_note_search(g, &s->task.requester);
    task_end(&s->task);
}

/* Takes hosts that said that they fit: a match at once, a lease by holding them. */
static void take_fitting(struct search *s, bool has_time)
{
    s->asking = OP_HOLD;
    for (size_t i = 0; i < s->next && s->taken + s->waiting < s->want; i++) {
        struct candidate *c = &s->list.candidates.items[i];
        if (c->state == CANDIDATE_FITS && s->q->op == OP_MATCH) {
            c->state = CANDIDATE_TAKEN;
            s->taken++;
        } else if (c->state == CANDIDATE_FITS && s->q->op == OP_HOLD && has_time) {
            ask(s, i);
        }
    }
}

static void advance(struct search *s)
{
    bool has_time = s->deadline_ms - s->task.gateway->node->now_ms >= SHORTEST_WAIT_MS;
    take_fitting(s, has_time);
    if (!s->waiting && has_time && s->taken < s->want) {
        size_t width = LESSER(GREATER(s->wave, s->want - s->taken), WIDEST_WAVE);
        shortlist_extend(&s->task.gateway->index, s->q->request, s->policy, width, &s->list);
        s->asking = s->q->op == OP_HOLD && s->wave ? OP_MATCH : s->q->op;
        if (++s->waves >= NARROW_WAVES)
            s->wave = s->wave ? LESSER(4 * s->wave, WIDEST_WAVE) : FIRST_WIDE_WAVE;
        while (s->next < s->list.candidates.n && s->waiting < width)
            ask(s, s->next++);
    }
    if (!s->waiting)
        finish(s);
}

static void apply_quota(struct search *s)
{
    struct gateway *g = s->task.gateway;
    int64_t lead_ms = s->q->request->demand.lead_ms;
    uint32_t allowed = allowed_hosts(s, s->each, lead_ms, true);
    /* A list of every host that fits is to choose from, so the quota need only cover one choice. */
    bool may_choose = s->q->op == OP_MATCH && s->q->search.every_host && allowed >= s->q->request->count;
    if (allowed < COUNT_MAX && allowed < s->want && !may_choose) {
        s->capped = true;
        s->want = allowed;
        s->list.contended |= allowed < allowed_hosts(s, s->each, lead_ms, false);
    }
    if (s->q->op == OP_HOLD)
        quota_charge(&g->quotas, CHARGE_ASKED, s->owner, s->each, (int64_t)s->want);
}

/* Another gateway may have asked for the same part of the quota a moment earlier. */
static void synced(void *context, size_t index, struct packet *packet)
{
    (void)index, (void)packet;
    struct search *s = context;
    if (--s->waiting)
        return;
    quota_charge(&s->task.gateway->quotas, CHARGE_ASKED, s->owner, s->each, -(int64_t)s->want);
    apply_quota(s);
    advance(s);
}

static const char *out_of_turn(const void *context, const struct host *h)
{
    const struct search *s = context;
    return turns_is_anothers(s->task.gateway, h, &s->task.requester) ? "turn" : NULL;
}

void search_start(struct gateway *g, struct requester *requester)
{
    const struct query *q = requester->query->m.query;
    const struct policy *policy = g->settings.policy;
    struct error err;
    if (q->request->policy[0] && parse_policy(q->request->policy, &policy, &err) < 0) {
        requester_reply(g, requester, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    struct search *s = alloc_array(1, sizeof *s);
    task_begin(g, &s->task, requester, destroy);
    s->q = q;
    s->each = usage_of(&q->request->demand, q->request->purpose);
    s->list.terms = q->search;
    s->list.objection = q->search.queued ? out_of_turn : NULL;
    s->list.context = s;
    s->policy = policy;
    s->deadline_ms = g->node->now_ms + q->budget_ms;
    TEXT_COPY(s->owner, identity_owner(q->user).text);
    if (q->op == OP_OFFER) {
        shortlist_nearest(&g->index, q->request, &s->list);
        s->want = s->list.candidates.n;
    } else {
        bool all = q->op == OP_MATCH && q->search.every_host;
        if (all)
            shortlist_complete(&g->index, q->request, policy, &s->list);
        s->want = all ? s->list.candidates.n : q->search.want;
        apply_quota(s);
    }
    if (q->op == OP_HOLD && s->want && quota_applies(&g->quotas, s->owner))
        s->waiting = records_sync(&g->records, q, synced, s);
    if (!s->waiting)
        advance(s);
}
