#include "gnaggd/core/turns.h"

/* Time enough for a scheduler to hear the call, and to search. */
#define CALL_MS (2 * SECOND_MS)

enum { WAITERS_MAX = 4096 };

struct waiter {
    struct task task;
    uint64_t scheduler;
    int64_t since_ms, until_ms;
};

static uint64_t scheduler_of(const struct requester *from)
{
    return hash_text(0, identity_uri(&from->relay->m.relay->route[0]).text);
}

static const struct query *query_of(const struct waiter *w)
{
    return w->task.requester.query->m.query;
}

static double share_of(const struct gateway *g, const char *who)
{
    for (size_t i = 0; i < g->settings.n_shares; i++)
        if (text_equal(g->settings.shares[i].who, who))
            return g->settings.shares[i].share;
    return 1;
}

static const struct share_account *account_of(struct gateway *g, const char *owner)
{
    struct share_account *user = shares_account(&g->index.shares, owner, g->node->now_ms);
    user->share = share_of(g, owner);
    user->site->share = share_of(g, user->site->who);
    return user;
}

static bool has_had_less(struct gateway *g, const char *owner, const struct identity *other)
{
    const struct share_account *first = account_of(g, owner);
    return share_compare(first, account_of(g, identity_owner(other).text), g->node->now_ms) < 0;
}

struct share_terms turns_terms(const struct gateway *g, const struct query *q, const struct host *h)
{
    struct share_terms terms = {0};
    if (h)
        terms.cores = share_dominant_cores(&q->request->demand, h->inventory.total, h->inventory.gpus);
    if (g->settings.n_shares) {
        terms.user_share = share_of(g, identity_owner(q->user).text);
        terms.site_share = share_of(g, q->user->site);
    }
    return terms;
}

static void destroy_waiter(struct task *task)
{
    SCOPED_FREE struct waiter *w = (struct waiter *)task;
    VEC_DROP(&task->gateway->turns.waiters, w);
}

static void dismiss(struct waiter *w, enum outcome outcome)
{
    requester_reply(w->task.gateway, &w->task.requester, (struct answer){.outcome = outcome});
    task_end(&w->task);
}

/* It takes the place of its scheduler's last, and keeps that one's claim to room that came free meanwhile. */
void turns_await(struct gateway *g, struct requester *requester)
{
    struct turns *turns = &g->turns;
    int64_t wait_ms = requester->query->m.query->await.wait_ms;
    struct waiter made = {.scheduler = scheduler_of(requester),
                          .since_ms = g->node->now_ms,
                          .until_ms = g->node->now_ms + wait_ms};
    for (size_t i = turns->waiters.n; i-- > 0;) {
        if (turns->waiters.items[i]->scheduler == made.scheduler) {
            made.since_ms = turns->waiters.items[i]->since_ms;
            dismiss(turns->waiters.items[i], OUTCOME_REFUSED);
        }
    }
    if (!wait_ms || turns->waiters.n >= WAITERS_MAX) {
        requester_reply(g, requester, (struct answer){.outcome = OUTCOME_REFUSED});
        return;
    }
    struct waiter *w = alloc_copy(&made, sizeof made);
    task_begin(g, &w->task, requester, destroy_waiter);
    VEC_PUSH(&turns->waiters, w);
    turns->due_ms = LESSER(turns->due_ms, w->until_ms);
}

/* One that began to wait after the room came free has tried it already. Returns whether any was called. */
static bool call_next(struct gateway *g, struct host *h)
{
    static const struct search_query terms = {.queued = true, .trims = true};
    struct waiter *best = NULL;
    VEC_EACH (w, &g->turns.waiters) {
        const struct query *q = query_of(*w);
        if ((*w)->since_ms <= h->turn.freed_ms && shortlist_may_fit(h, q->request, &terms) &&
            (!best || has_had_less(g, q->ticket->owner, query_of(best)->user)))
            best = *w;
    }
    h->turn.called_until_ms = best ? g->node->now_ms + CALL_MS : 0;
    if (!best)
        return false;
    h->turn.called = best->scheduler;
    TEXT_COPY(h->turn.called_for, query_of(best)->ticket->owner);
    g->turns.due_ms = LESSER(g->turns.due_ms, h->turn.called_until_ms);
    dismiss(best, OUTCOME_DONE);
    return true;
}

void turns_note_room(struct gateway *g, struct host *h)
{
    struct name name;
    TEXT_COPY(name.text, h->name);
    h->turn.freed_ms = g->node->now_ms;
    if (!h->turn.called_until_ms && call_next(g, h))
        VEC_PUSH(&g->turns.calling, name);
}

/* Ends the calls to that scheduler, and those whose time is up. */
static void end_calls(struct gateway *g, uint64_t scheduler)
{
    for (size_t i = g->turns.calling.n; i-- > 0;) {
        struct host *h = map_get(&g->index.by_name, g->turns.calling.items[i].text);
        bool over = !h || h->turn.called == scheduler || g->node->now_ms >= h->turn.called_until_ms;
        if (over && !(h && call_next(g, h)))
            VEC_REMOVE(&g->turns.calling, i);
        else
            g->turns.due_ms = LESSER(g->turns.due_ms, h->turn.called_until_ms);
    }
}

void turns_note_search(struct gateway *g, const struct requester *from)
{
    if (g->turns.calling.n)
        end_calls(g, scheduler_of(from));
}

bool turns_is_anothers(struct gateway *g, const struct host *h, const struct requester *from)
{
    return g->node->now_ms < h->turn.called_until_ms && h->turn.called != scheduler_of(from) &&
           has_had_less(g, h->turn.called_for, from->query->m.query->user);
}

bool turns_deny_reservation(struct gateway *g, struct host *h, const struct requester *from)
{
    const struct query *q = from->query->m.query;
    const struct reservation_terms *terms = q->reserve.reservation;
    bool repeated =
        h->turn.reservation == terms->id && h->turn.reserved_since_wall_ms == terms->since_wall_ms;
    if (!terms->lasts_ms)
        return false;
    VEC_EACH (w, &g->turns.waiters)
        if (!repeated && !terms->insists && (*w)->scheduler != scheduler_of(from) &&
            !host_unfit(h, query_of(*w)->request) && has_had_less(g, query_of(*w)->ticket->owner, q->user))
            return true;
    h->turn.reservation = terms->id;
    h->turn.reserved_since_wall_ms = terms->since_wall_ms;
    return false;
}

void turns_restore(struct gateway *g, const struct site_state *state)
{
    for (size_t i = 0; i < state->n_uses; i++)
        shares_restore(&g->index.shares, &state->uses[i], g->node->now_ms);
}

static void leave_uses(struct gateway *g)
{
    SCOPED(vec_free)
    share_use_list uses = shares_collect(&g->index.shares, NULL, g->turns.saved_ms, g->node->now_ms);
    g->turns.saved_ms = g->node->now_ms;
    for (size_t sent = 0; sent < uses.n; sent += ROWS_MAX)
        VEC_EACH (scheduler, &g->announcer.schedulers)
            records_pass_on(
                &g->records, *scheduler,
                (struct site_state){.uses = uses.items + sent, .n_uses = LESSER(uses.n - sent, ROWS_MAX)});
}

int64_t turns_run(struct gateway *g)
{
    struct turns *turns = &g->turns;
    if (g->node->now_ms - turns->saved_ms >= MINUTE_MS)
        leave_uses(g);
    if (g->node->now_ms < turns->due_ms)
        return turns->due_ms;
    turns->due_ms = NEVER;
    end_calls(g, 0);
    for (size_t i = turns->waiters.n; i-- > 0;) {
        struct waiter *w = turns->waiters.items[i];
        if (g->node->now_ms >= w->until_ms)
            dismiss(w, OUTCOME_REFUSED);
        else
            turns->due_ms = LESSER(turns->due_ms, w->until_ms);
    }
    return turns->due_ms;
}

void turns_free(struct turns *turns)
{
    VEC_FREE(&turns->waiters);
    VEC_FREE(&turns->calling);
}
