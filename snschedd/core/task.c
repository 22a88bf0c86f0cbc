#include "snschedd/core/task.h"

#include "snschedd/core/deadline/deadline.h"
#include "snschedd/core/upkeep/upkeep.h"

#define DEFAULT_BUDGET_MS (10 * SECOND_MS)
#define LONGEST_BUDGET_MS (10 * MINUTE_MS)
#define PATIENCE_MS (3 * SECOND_MS)
/* A route and an incarnation from a parent are used for this long. */
#define LEADS_LAST_MS (10 * SECOND_MS)

size_t *task_counter(struct scheduler *s, const struct query *q)
{
    return q->op == OP_READ || q->op == OP_FEED || (q->op == OP_JOBS && q->ticket) ? &s->polls : &s->requests;
}

struct task *task_create(struct scheduler *s, const struct identity *user, link_id client,
                         struct packet *packet)
{
    struct task *t = alloc_array(1, sizeof *t);
    t->scheduler = s;
    t->user = *user;
    t->client = client;
    t->started_ms = s->node->now_ms;
    if (packet) {
        t->packet = packet_hold(packet);
        t->q = packet->m.query;
        t->deadline_ms = s->node->now_ms +
                         (t->q->budget_ms ? LESSER(t->q->budget_ms, LONGEST_BUDGET_MS) : DEFAULT_BUDGET_MS);
    }
    if (client && client != OWN_CLIENT)
        ++*task_counter(s, t->q);
    t->place = s->tasks.n;
    VEC_PUSH(&s->tasks, t);
    return t;
}

void task_destroy(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct task *last = s->tasks.items[--s->tasks.n];
    s->tasks.items[last->place = t->place] = last;
    packet_drop(t->packet);
    VEC_FREE(&t->targets);
    atlas_free(&t->atlas);
    hunt_free(t);
    VEC_FREE(&t->unreachable);
    VEC_FREE(&t->places);
    VEC_FREE(&t->offers);
    VEC_FREE(&t->found);
    VEC_FREE(&t->members);
    free(t);
}

static int by_name(const void *left, const void *right)
{
    return text_compare_natural(((const struct name *)left)->text, ((const struct name *)right)->text);
}

void task_reply(struct task *t, struct answer a)
{
    if (!t->client)
        return;
    hunt_annotate(t, &a);
    VEC_SORT(&t->unreachable, by_name);
    a.unreachable = t->unreachable.items;
    a.placement.implementation = t->request.demand.implementation;
    a.n_unreachable = a.more ? 0 : LESSER(t->unreachable.n, ROWS_MAX);
    if (t->client == OWN_CLIENT) {
        t->client = 0;
        t->own.take_reply(t, &a);
        return;
    }
    activity_note(t, &a);
    struct node *node = t->scheduler->node;
    counts_answer(&node->counts, t->q->op, &a, node->now_ms - t->started_ms);
    node_answer(node, t->client, t->q->call, a);
    if (!a.more) {
        t->client = 0;
        --*task_counter(t->scheduler, t->q);
    }
}

void task_finish(struct task *t, struct answer a)
{
    task_reply(t, a);
    task_destroy(t);
}

int64_t task_time_left(const struct task *t)
{
    return t->client ? GREATER(t->deadline_ms - t->scheduler->node->now_ms, 0) : 0;
}

int64_t task_patience(const struct task *t)
{
    if (!t->client)
        return PATIENCE_MS;
    int64_t budget_ms = t->q->budget_ms ? t->q->budget_ms : DEFAULT_BUDGET_MS;
    return GREATER(LESSER(LESSER(budget_ms / 4, PATIENCE_MS), task_time_left(t)), SECOND_MS / 4);
}

void task_round(struct task *t, hear_fn *hear, step_fn *then)
{
    t->hear = hear;
    t->then = then;
}

static void on_answer(void *context, size_t index, struct packet *packet)
{
    struct task *t = context;
    const struct answer *a = packet ? packet->m.answer : NULL;
    if (t->hear)
        t->hear(t, index, a);
    if (!(a && a->more) && --t->waiting == 0)
        t->then(t);
}

void task_ask(struct task *t, const struct identity *gateway, struct query q, int64_t timeout_ms,
              size_t index)
{
    q.user = &t->user;
    timeout_ms += query_wait_ms(&q) * 5 / 4; /* A fifth is kept back for the way. */
    t->waiting++;
    const struct spot *far = atlas_far(t, gateway);
    if (far)
        routes_follow(t->scheduler, &far->lead, q, timeout_ms, on_answer, t, index);
    else
        routes_ask(t->scheduler, gateway, q, timeout_ms, on_answer, t, index);
}

void task_ask_host(struct task *t, const struct place *place, struct query q, size_t index)
{
    routes_update(t->scheduler);
    TEXT_COPY(q.host, place->host);
    size_t before = t->waiting;
    t->atlas.begun &= t->atlas.waiting || t->scheduler->node->now_ms - t->atlas.begun_ms < LEADS_LAST_MS;
    VEC_EACH (e, &t->scheduler->table.entries) {
        const struct identity *origin = &(*e)->notice->origin;
        if (entry_is_gateway(*e) && entry_is_reachable(*e) && text_equal(origin->site, place->site) &&
            !atlas_far(t, origin))
            task_ask(t, origin, q, task_patience(t), index);
    }
    atlas_ask_site(t, place->site, q, index, t->waiting == before);
}

void task_pause(struct task *t, int64_t delay_ms, step_fn *then)
{
    t->atlas.begun &= !delay_ms; /* What it waits out may be a route that failed. */
    task_round(t, NULL, then);
    t->waiting = 1;
    node_after(t->scheduler->node, delay_ms, on_answer, t);
}

void task_wait(struct task *t)
{
    if (!t->waiting)
        task_pause(t, 0, t->then);
}

void task_note_unreachable(struct task *t, const char *site)
{
    struct name name;
    TEXT_COPY(name.text, site);
    if (!names_have(t->unreachable.items, t->unreachable.n, site))
        VEC_PUSH(&t->unreachable, name);
}

void task_note_trouble(struct task *t, const struct answer *a)
{
    /* Of two gateways, the one that lacks the host has the least to say. */
    if (a && a->text[0] && (!t->trouble.text[0] || t->trouble.outcome == OUTCOME_INVALID))
        t->trouble = answer_of(a->outcome, "%s", a->text);
}

static bool is_targeted(const struct task *t, const char *site)
{
    VEC_EACH (target, &t->targets)
        if (text_equal(target->gateway.site, site))
            return true;
    return false;
}

void task_target(struct task *t, const char *site)
{
    struct scheduler *s = t->scheduler;
    const char *home = s->node->settings.self.site;
    routes_update(s);
    t->targets.n = 0;
    VEC_EACH (each, &s->table.entries) {
        const struct entry *e = *each;
        const struct identity *origin = &e->notice->origin;
        if (entry_is_gateway(e) && entry_is_reachable(e) && (!site[0] || text_equal(site, origin->site)))
            VEC_PUSH(&t->targets, (struct target){.gateway = *origin,
                                                  .hosts = e->notice->announcement->hosts,
                                                  .hops = e->hops,
                                                  .home = text_equal(origin->site, home)});
    }
    VEC_EACH (e, &s->table.entries) {
        const char *other = (*e)->notice->origin.site;
        if (entry_is_gateway(*e) && !entry_is_reachable(*e) && (!site[0] || text_equal(site, other)) &&
            !is_targeted(t, other))
            task_note_unreachable(t, other);
    }
    VEC_EACH (target, &t->targets)
        if (entry_is_rebuilding(s, table_find(&s->table, &target->gateway)))
            task_note_unreachable(t, target->gateway.site);
    if (!t->targets.n && !s->table.has_doors)
        task_note_unreachable(t, site[0] ? site : home);
}
