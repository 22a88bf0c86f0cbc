/* A run is stored before it is launched, so that no crash can have it launched twice. */
#include "cnagent/core/runs.h"

#include <inttypes.h>

static struct store_key key_of(const struct ticket *t)
{
    return ticket_key("", t);
}

struct hosted_run *runs_find(const struct agent *a, const struct ticket *t)
{
    return a->runs.by_lease.n ? map_get(&a->runs.by_lease, key_of(t).text) : NULL;
}

uint64_t runs_save(struct agent *a, const struct hosted_run *r)
{
    return journal_put(&a->node->journal, phrase_of("run/%s", r->record.name).text,
                       &(struct record){.run = &r->record});
}

static struct hosted_run *enlist(struct agent *a, const struct run_record *record)
{
    struct hosted_run *r = alloc_array(1, sizeof *r);
    r->record = *record;
    map_put(&a->runs.by_name, record->name, r);
    map_put(&a->runs.by_lease, key_of(&record->run.ticket).text, r);
    VEC_PUSH(record->run.state == STAGE_ENDED ? &a->runs.ended : &a->runs.live, r);
    a->runs.kept_bytes += record->kept_bytes;
    return r;
}

static void run_free(struct hosted_run *r)
{
    packet_drop(r->launch);
    VEC_FREE(&r->tenders);
    free(r->checkup);
    free(r);
}

static void unlist(run_list *list, const struct hosted_run *r)
{
    size_t i = 0;
    while (list->items[i] != r)
        i++;
    VEC_REMOVE(list, i);
}

void runs_forget(struct agent *a, struct hosted_run *r)
{
    unlist(r->record.run.state == STAGE_ENDED ? &a->runs.ended : &a->runs.live, r);
    map_remove(&a->runs.by_name, r->record.name);
    map_remove(&a->runs.by_lease, key_of(&r->record.run.ticket).text);
    journal_erase(&a->node->journal, phrase_of("run/%s", r->record.name).text);
    run_free(r);
}

void runs_free(struct agent *a)
{
    size_t cursor = 0;
    for (struct hosted_run *r; (r = map_next(&a->runs.by_name, &cursor));)
        run_free(r);
    map_free(&a->runs.by_name);
    map_free(&a->runs.by_lease);
    map_free_all(&a->runs.readers);
    VEC_FREE(&a->runs.live);
    VEC_FREE(&a->runs.ended);
}

void runs_restore(struct agent *a, const struct run_record *record)
{
    if (!map_get(&a->runs.by_name, record->name) && !runs_find(a, &record->run.ticket))
        enlist(a, record);
}

struct run_order runs_order(const struct hosted_run *r, enum order_kind kind)
{
    struct run_order order = {.kind = kind};
    TEXT_COPY(order.name, r->record.name);
    return order;
}

void runs_give(struct agent *a, struct run_order order)
{
    node_order(a->node, &order, sizeof order);
}

static int by_time(const void *left, const void *right)
{
    const struct run_record *a = &(*(struct hosted_run *const *)left)->record,
                            *b = &(*(struct hosted_run *const *)right)->record;
    return a->ended_at != b->ended_at ? COMPARE(a->ended_at, b->ended_at)
                                      : COMPARE(a->started_at, b->started_at);
}

void runs_adopt(struct agent *a)
{
    VEC_SORT(&a->runs.live, by_time);
    VEC_SORT(&a->runs.ended, by_time);
    VEC_EACH (r, &a->runs.live) {
        runs_give(a, runs_order(*r, ORDER_ADOPT));
        /* A lease that has been lost may yet be restored from the run's backup. */
        if (ledger_view(a, &(*r)->record.run.ticket).state != LEASE_GONE)
            runs_follow_lease(a, &(*r)->record.run.ticket);
    }
}

struct hosted_run *runs_add(struct agent *a, struct packet *launch)
{
    const struct query *q = launch->m.query;
    struct run_record record = {.run = {.index = q->tend.run->index,
                                        .round = q->tend.run->round,
                                        .rank = q->tend.run->rank,
                                        .ticket = *q->ticket},
                                .boot_id = a->past.boot_id,
                                .started_at = agent_now(a)};
    TEXT_COPY(record.run.job, q->tend.run->job);
    record.run.implementation = q->tend.run->implementation;
    record.run.source = q->tend.run->source;
    record.run.place = ledger_view(a, q->ticket).place;
    TEXT_COPY(record.name, phrase_of("%016" PRIx64, rng_next(&a->node->rng)).text);
    struct hosted_run *r = enlist(a, &record);
    r->launch = packet_hold(launch);
    r->batch = runs_save(a, r);
    return r;
}

static void end(struct agent *a, struct hosted_run *r, struct ending ending, uint64_t kept_bytes)
{
    struct run *run = &r->record.run;
    unlist(&a->runs.live, r);
    VEC_PUSH(&a->runs.ended, r);
    packet_replace(&r->launch, NULL);
    free(r->checkup);
    r->checkup = NULL;
    run->state = STAGE_ENDED;
    run->ending = ending;
    r->record.ended_at = agent_now(a);
    r->record.kept_bytes = kept_bytes;
    a->runs.kept_bytes += kept_bytes;
    runs_save(a, r);
    struct entry *lease = ledger_find(a, &run->ticket, LEASE_ACTIVE);
    if (lease)
        lease->evicted = ending.cause == CAUSE_EVICTED;
    ledger_release(a, &run->ticket);
    node_log(a->node, LOG_LEVEL_INFO, "job %s of %s ended: cause=%s status=%u run=%s", run->job,
             run->ticket.owner, cause_name(ending.cause), ending.status, r->record.name);
    tend_answer(a, r);
}

void runs_stored(struct agent *a, uint64_t batch, const char *failure)
{
    for (size_t i = 0; i < a->runs.live.n;) {
        struct hosted_run *r = a->runs.live.items[i];
        const struct entry *lease = r->launch ? ledger_find(a, &r->record.run.ticket, LEASE_ACTIVE) : NULL;
        if (r->launch && r->batch <= batch && (failure || r->stop || !lease)) {
            end(a, r, ending_of(CAUSE_LAPSED, "%s", failure ? failure : ""), 0);
            continue;
        }
        if (r->launch && r->batch <= batch) {
            launch_order(a, r, lease);
            packet_replace(&r->launch, NULL);
        }
        i++;
    }
}

void runs_stop(struct agent *a, struct hosted_run *r, enum cause cause)
{
    if (r->record.run.state == STAGE_ENDED || (r->stop && cause != CAUSE_EVICTED))
        return;
    r->stop = cause;
    struct run_order order = runs_order(r, ORDER_STOP);
    order.cause = cause;
    order.at_once = cause == CAUSE_EVICTED;
    if (!r->launch)
        runs_give(a, order);
}

void runs_follow_lease(struct agent *a, const struct ticket *t)
{
    struct hosted_run *r = runs_find(a, t);
    if (!r || r->launch || r->record.run.state == STAGE_ENDED)
        return;
    const struct entry *lease = ledger_find(a, t, LEASE_ACTIVE);
    if (!lease) {
        runs_stop(a, r, ledger_view(a, t).state == LEASE_EXPIRED ? CAUSE_LEASE_ENDED : CAUSE_RELEASED);
        return;
    }
    struct run_order order = runs_order(r, ORDER_AMEND);
    order.amounts = lease->grant.lease.demand.amounts;
    if (!order.amounts.of[RESOURCE_CPU])
        order.amounts.of[RESOURCE_CPU] = r->spare_cpu;
    order.deadline_ms = lease->grant.ends_at - a->past.offset_ms;
    runs_give(a, order);
}

/* After a power cut, a run may have left no trace. */
static void take_absence(struct agent *a, struct hosted_run *r)
{
    if (r->record.boot_id == a->past.boot_id)
        end(a, r, ending_of(CAUSE_LAPSED, "the agent restarted before it could start the command"), 0);
    else
        end(a, r, ending_of(CAUSE_LOST, "the host restarted"), 0);
}

static void take_start(struct agent *a, struct hosted_run *r)
{
    if (ledger_view(a, &r->record.run.ticket).state == LEASE_GONE)
        runs_stop(a, r, agent_now(a) < a->quarantine.ends_at ? CAUSE_LOST : CAUSE_RELEASED);
    tend_answer(a, r);
}

void runs_news(struct agent *a, const struct run_news *news)
{
    struct hosted_run *r = map_get(&a->runs.by_name, news->name);
    if (news->kind == NEWS_OUTPUT || news->kind == NEWS_FED) {
        tend_pass_flow(a, news);
    } else if (news->kind == NEWS_FOUND || news->kind == NEWS_FOUND_RUNNING) {
        recover_run(a, news);
    } else if (!r || r->record.run.state == STAGE_ENDED) {
        return;
    } else if (news->kind == NEWS_CHECKED) {
        replicas_take_checkup(r, news->checkup);
    } else if (news->kind == NEWS_ABSENT) {
        take_absence(a, r);
    } else {
        if (news->unenforced[0])
            TEXT_COPY(r->record.run.unenforced, news->unenforced);
        r->record.run.state = STAGE_RUNNING;
        if (news->kind == NEWS_ENDED)
            end(a, r, news->ending, news->kept_bytes);
        else
            take_start(a, r);
    }
}
