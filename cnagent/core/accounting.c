#include "cnagent/core/accounting.h"

#include <string.h>

#include "common/daemon/node/health.h"

#define PERIOD_MS (15 * MINUTE_MS)

enum { DAYS_KEPT = 32, DAYS_FOR_NEW_LINK = 4 };

/* By the machine's clock, also where its samples come from a trace. */
static uint32_t today(const struct accounting *acc)
{
    return (uint32_t)(GREATER(node_wall_ms(acc->host->node), 0) / DAY_MS);
}

static struct phrase key_of(const struct cpu_use *row)
{
    return phrase_of("cpu/%u/%s", row->day, row->owner);
}

static struct cpu_use *row_of(struct accounting *acc, uint32_t day, const char *owner)
{
    struct cpu_use like = {.source = acc->id->id, .day = day};
    TEXT_COPY(like.owner, owner);
    struct cpu_use *row = map_get(&acc->rows, key_of(&like).text);
    if (!row)
        map_put(&acc->rows, key_of(&like).text, row = alloc_copy(&like, sizeof like));
    return row;
}

static void count(struct accounting *acc, const char *owner, struct cpu_use more)
{
    struct cpu_use *row = row_of(acc, today(acc), owner);
    cpu_use_add(row, &more);
    map_put(&acc->unsaved, key_of(row).text, row);
}

static void save(struct accounting *acc)
{
    size_t cursor = 0;
    for (struct cpu_use *row; (row = map_next(&acc->unsaved, &cursor));) {
        journal_put(&acc->host->node->journal, key_of(row).text,
                    &(struct record){.cpu_uses = &(struct cpu_uses){row, 1}});
        map_put(&acc->unsent, key_of(row).text, row);
    }
    map_free(&acc->unsaved);
}

void accounting_start(struct accounting *acc, const struct saved *saved)
{
    VEC_EACH (item, &saved->records) {
        const struct cpu_uses *uses = item->record.cpu_uses;
        for (size_t i = 0; uses && i < uses->n_rows; i++)
            *row_of(acc, uses->rows[i].day, uses->rows[i].owner) = uses->rows[i];
    }
}

static uint64_t core_ms(uint64_t millicores, int64_t ms)
{
    return millicores * (uint64_t)GREATER(ms, 0) / 1000;
}

/* The run's record and its owner's row are stored together, so that nothing counts twice after a restart. */
static void count_run(struct accounting *acc, struct hosted_run *r, uint64_t wasted_ms)
{
    const struct run *run = &r->record.run;
    struct run_counted *counted = &r->record.counted;
    const struct entry *lease = ledger_find_granted(acc->ledger, &run->ticket);
    int64_t now_at = host_now(acc->host),
            since_at = counted->until_at ? counted->until_at : r->record.started_at;
    count(acc, run->ticket.owner,
          (struct cpu_use){.jobs = !counted->until_at,
                           .cpu_ms = less_or_zero(run->use.cpu_ms, counted->cpu_ms),
                           .leased_ms = lease ? core_ms(lease->grant.lease.demand.amounts.of[RESOURCE_CPU],
                                                        LESSER(now_at, lease->grant.ends_at) - since_at)
                                              : 0,
                           .wasted_ms = wasted_ms});
    *counted = (struct run_counted){GREATER(run->use.cpu_ms, counted->cpu_ms), GREATER(now_at, 1)};
    runs_save(acc->runs, r);
}

static void note_checkpoint(struct hosted_run *r)
{
    const struct blob_ref *newest = &r->record.run.files.checkpoint;
    if (memcmp(&newest->hash, &r->saved.checkpoint, sizeof newest->hash) != 0)
        r->saved = (struct saved_work){newest->hash, r->record.run.use.cpu_ms, r->saved.is_replica};
}

void accounting_run_ended(struct accounting *acc, struct hosted_run *r)
{
    const struct run *run = &r->record.run;
    if (run->ending.cause == CAUSE_LAPSED)
        return;
    note_checkpoint(r);
    bool cut_off = cause_is_eviction(run->ending.cause) || run->ending.cause == CAUSE_LOST;
    count_run(acc, r, cut_off && !r->saved.is_replica ? less_or_zero(run->use.cpu_ms, r->saved.cpu_ms) : 0);
    save(acc);
}

/* All hosts repeat the same day at the same time, so a scheduler has few files to open. */
static void repeat_and_expire(struct accounting *acc)
{
    uint32_t repeated = today(acc) - (uint32_t)(node_wall_ms(acc->host->node) / PERIOD_MS % DAYS_KEPT);
    SCOPED(vec_free) VEC(struct cpu_use *) old = {0};
    size_t cursor = 0;
    for (struct cpu_use *row; (row = map_next(&acc->rows, &cursor));) {
        if (row->day + DAYS_KEPT <= today(acc) && !map_get(&acc->unsent, key_of(row).text))
            VEC_PUSH(&old, row);
        else if (row->day == repeated || row->day == today(acc))
            map_put(&acc->unsent, key_of(row).text, row);
    }
    VEC_EACH (row, &old) {
        journal_erase(&acc->host->node->journal, key_of(*row).text);
        map_remove(&acc->rows, key_of(*row).text);
        free(*row);
    }
}

void accounting_sample(struct accounting *acc, const struct sample *s, uint64_t idle, int64_t weight_ms)
{
    static const struct demand usual = {.amounts = {{1000}}, .availability = 0.95, .duration_ms = HOUR_MS};
    bool due = host_now(acc->host) >= acc->due_at;
    if (due)
        acc->promisable = capacity_if_empty(acc->capacity, &usual).of[RESOURCE_CPU];
    if (s->known[RESOURCE_CPU])
        count(acc, "",
              (struct cpu_use){.idle_ms = core_ms(idle, weight_ms),
                               .total_ms = core_ms(s->total.of[RESOURCE_CPU], weight_ms),
                               .promisable_ms = capacity_closed(acc->capacity)
                                                    ? 0
                                                    : core_ms(LESSER(acc->promisable, idle), weight_ms)});
    VEC_EACH (e, &acc->ledger->live) {
        const struct grant *g = &(*e)->grant;
        const struct cgroup_use *cgroup = sample_cgroup(s, g->cgroup);
        struct demand parts[PHASES_MAX];
        if (ledger_is_in_force(acc->ledger, *e) && !g->purpose && ledger_remainder(acc->ledger, *e, parts))
            count(acc, g->lease.ticket.owner,
                  (struct cpu_use){.cpu_ms = cgroup ? core_ms(cgroup->used.of[RESOURCE_CPU], weight_ms) : 0,
                                   .leased_ms = core_ms(parts[0].amounts.of[RESOURCE_CPU], weight_ms)});
    }
    VEC_EACH (each, &acc->runs->live) {
        struct hosted_run *r = *each;
        struct run_totals *use = &r->record.run.use;
        use->cpu_ms += core_ms(r->used.of[RESOURCE_CPU], weight_ms);
        use->peak_memory = GREATER(use->peak_memory, r->used.of[RESOURCE_MEMORY]);
        note_checkpoint(r);
        r->saved.is_replica = r->check_result;
        if (due && r->record.run.state == STAGE_RUNNING)
            count_run(acc, r, 0);
    }
    if (!due)
        return;
    /* A host that has just started shows in a report soon, and then settles to the full period. */
    int64_t up_ms = acc->host->node->now_ms - acc->host->node->started_ms;
    acc->due_at = host_now(acc->host) + LESSER(up_ms / 2, PERIOD_MS);
    save(acc);
    repeat_and_expire(acc);
}

void accounting_send(struct accounting *acc, link_id gateway, bool is_new)
{
    if (!is_new && !acc->unsent.n)
        return;
    SCOPED(vec_free) VEC(struct cpu_use) rows = {0};
    size_t cursor = 0;
    for (const struct cpu_use *row; (row = map_next(is_new ? &acc->rows : &acc->unsent, &cursor));)
        if (map_get(&acc->unsent, key_of(row).text) || (is_new && row->day + DAYS_FOR_NEW_LINK > today(acc)))
            VEC_PUSH(&rows, *row);
    for (size_t at = 0; at < rows.n; at += ROWS_PER_PART) {
        struct report part = {.cpu_uses = rows.items + at,
                              .n_cpu_uses = LESSER(rows.n - at, (size_t)ROWS_PER_PART)};
        node_send(acc->host->node, gateway, &(struct message){.report = &part});
    }
    map_free(&acc->unsent);
}

void accounting_free(struct accounting *acc)
{
    map_free(&acc->unsaved);
    map_free(&acc->unsent);
    map_free_all(&acc->rows);
}
