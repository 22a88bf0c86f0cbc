#include "snschedd/core/admin/accounting.h"

#include "snschedd/core/admin/days.h"

enum { QUERIES_MAX = 64, ROWS_PER_SECOND = 500 };

struct waiting_query {
    link_id link;
    uint64_t source;
    struct packet *packet;
};

/* One piece of work at a time stores what has been heard, and then sums for one query. */
struct accounting {
    struct work work;
    bool working;
    struct map heard;
    VEC(struct waiting_query) waiting;
    int64_t rested_ms;
    uint32_t tidied_day;

    /* The work's. */
    struct scheduler *scheduler;
    const struct volume *volume;
    uint32_t today;
    struct map storing, sums;
    size_t handled;
    struct waiting_query serving;
    bool stored, summed;
    struct error why;
};

struct accounting *accounting_create(void)
{
    return alloc_array(1, sizeof(struct accounting));
}

void accounting_destroy(struct accounting *acc)
{
    VEC_EACH (w, &acc->waiting)
        packet_drop(w->packet);
    VEC_FREE(&acc->waiting);
    packet_drop(acc->serving.packet);
    map_free_all(&acc->heard);
    map_free_all(&acc->storing);
    map_free_all(&acc->sums);
    free(acc);
}

static uint32_t today(const struct scheduler *s)
{
    return (uint32_t)(scheduler_wall_ms(s) / DAY_MS);
}

static uint32_t oldest_day(uint32_t day)
{
    return (uint32_t)less_or_zero(day, CPU_USE_DAYS);
}

void accounting_hear(struct scheduler *s, const struct site_state *state)
{
    for (const struct cpu_use *row = state->cpu_uses; row < state->cpu_uses + state->n_cpu_uses; row++)
        if (row->day >= oldest_day(today(s)) && row->day <= today(s) + 1)
            cpu_use_update(cpu_use_find(&s->accounting->heard, row), row);
}

void accounting_serve(struct scheduler *s, const struct link *gateway, struct packet *packet)
{
    if (s->accounting->waiting.n < QUERIES_MAX && packet->m.query->user)
        VEC_PUSH(&s->accounting->waiting,
                 (struct waiting_query){gateway->id, hash_text(0, gateway->peer.name), packet_hold(packet)});
    else
        node_answer(s->node, gateway->id, packet->m.query->call,
                    answer_blocked(OBSTACLE_LIMIT, "site %s is making %d reports already", gateway->peer.site,
                                   QUERIES_MAX));
}

static void work(struct work *w)
{
    struct accounting *acc = (struct accounting *)w;
    if (acc->tidied_day != acc->today)
        days_remove_before(acc->volume, oldest_day(acc->tidied_day = acc->today));
    acc->stored = days_merge(acc->volume, &acc->storing, &acc->handled, &acc->why) == 0;
    if (!acc->serving.packet)
        return;
    struct query q = *acc->serving.packet->m.query;
    q.cpu_use.first_day = GREATER(q.cpu_use.first_day, oldest_day(acc->today));
    q.cpu_use.last_day = LESSER(q.cpu_use.last_day, acc->today + 1);
    acc->summed = acc->stored && days_sum(acc->volume, &q, &acc->sums, &acc->why) == 0;
}

static void answer(struct accounting *acc)
{
    struct node *node = acc->scheduler->node;
    const struct waiting_query *to = &acc->serving;
    SCOPED(vec_free) VEC(struct cpu_use) rows = {0};
    size_t cursor = 0, left = acc->sums.n;
    for (struct cpu_use *row; acc->summed && (row = map_next(&acc->sums, &cursor));) {
        TEXT_COPY(row->site, node->settings.self.site);
        row->source = to->source;
        VEC_PUSH(&rows, *row);
        if (--left && rows.n < ROWS_PER_PART)
            continue;
        node_answer(node, to->link, to->packet->m.query->call,
                    (struct answer){.more = true, .usage.cpu_uses = rows.items, .usage.n_cpu_uses = rows.n});
        rows.n = 0;
    }
    node_answer(node, to->link, to->packet->m.query->call,
                acc->summed
                    ? (struct answer){.outcome = OUTCOME_DONE}
                    : answer_of(OUTCOME_FAILED, "site %s: %s", node->settings.self.site, acc->why.text));
}

/* A day's file is written whole, so the larger it is, the longer the rest. */
static void worked(struct work *w)
{
    struct accounting *acc = (struct accounting *)w;
    size_t cursor = 0;
    for (const struct cpu_use *row; !acc->stored && (row = map_next(&acc->storing, &cursor));)
        cpu_use_update(cpu_use_find(&acc->heard, row), row);
    int64_t rest_ms = SECOND_MS + (int64_t)acc->handled * SECOND_MS / ROWS_PER_SECOND;
    acc->rested_ms = acc->scheduler->node->now_ms + (acc->stored ? LESSER(rest_ms, MINUTE_MS) : MINUTE_MS);
    if (acc->serving.packet)
        answer(acc);
    packet_replace(&acc->serving.packet, NULL);
    map_free_all(&acc->storing);
    map_free_all(&acc->sums);
    acc->working = false;
}

int64_t accounting_run(struct scheduler *s)
{
    struct accounting *acc = s->accounting;
    if (acc->working || (!acc->heard.n && !acc->waiting.n))
        return NEVER;
    if (!acc->waiting.n && s->node->now_ms < acc->rested_ms)
        return acc->rested_ms;
    if (acc->waiting.n) {
        acc->serving = acc->waiting.items[0];
        VEC_REMOVE(&acc->waiting, 0);
    }
    acc->storing = acc->heard;
    acc->heard = (struct map){0};
    acc->scheduler = s;
    acc->volume = s->settings.files.streams;
    acc->today = today(s);
    acc->work = (struct work){work, worked};
    acc->working = true;
    node_work(s->node, &acc->work);
    return NEVER;
}
