#include "cnagent/core/runs.h"

/* However short jobs.keep is, a scheduler has this long to take what a run left. */
#define OWED_KEEP_MS DAY_MS

/* It is above the ledger's limit, so that a lease without a run always means that nothing ran. */
enum { ENDED_RUNS_MAX = 10000 };

static struct store_key key_of(const struct ticket *t)
{
    return ticket_key("", t);
}

struct hosted_run *runs_find(const struct runs *runs, const struct ticket *t)
{
    return runs->by_lease.n ? map_get(&runs->by_lease, key_of(t).text) : NULL;
}

uint64_t runs_save(struct runs *runs, const struct hosted_run *r)
{
    return journal_put(&runs->host->node->journal, phrase_of("run/%s", r->record.name).text,
                       &(struct record){.run = &r->record});
}

static struct bytes copy_of(struct bytes b)
{
    return (struct bytes){b.size ? alloc_copy(b.data, b.size) : NULL, b.size};
}

struct hosted_run *runs_add(struct runs *runs, const struct run_record *record)
{
    struct hosted_run *r = alloc_array(1, sizeof *r);
    r->record = *record;
    r->record.out = copy_of(record->out);
    r->record.err = copy_of(record->err);
    map_put(&runs->by_name, record->name, r);
    map_put(&runs->by_lease, key_of(&record->run.ticket).text, r);
    VEC_PUSH(record->run.state == STAGE_ENDED ? &runs->ended : &runs->live, r);
    runs->kept_bytes += record->kept_bytes;
    return r;
}

static void run_free(struct hosted_run *r)
{
    packet_drop(r->launch);
    VEC_FREE(&r->polls);
    free((void *)r->record.out.data);
    free((void *)r->record.err.data);
    free(r->check_result);
    free(r);
}

static void forget(struct runs *runs, struct hosted_run *r)
{
    VEC_DROP(r->record.run.state == STAGE_ENDED ? &runs->ended : &runs->live, r);
    map_remove(&runs->by_name, r->record.name);
    map_remove(&runs->by_lease, key_of(&r->record.run.ticket).text);
    journal_erase(&runs->host->node->journal, phrase_of("run/%s", r->record.name).text);
    run_free(r);
}

void runs_free(struct runs *runs)
{
    size_t cursor = 0;
    for (struct hosted_run *r; (r = map_next(&runs->by_name, &cursor));)
        run_free(r);
    map_free(&runs->by_name);
    map_free(&runs->by_lease);
    VEC_FREE(&runs->live);
    VEC_FREE(&runs->ended);
}

void runs_restore(struct runs *runs, const struct run_record *record)
{
    if (!map_get(&runs->by_name, record->name) && !runs_find(runs, &record->run.ticket)) {
        struct hosted_run *r = runs_add(runs, record);
        r->needs_timetable = true;
        r->starved_ms = record->run.frozen ? GREATER(host_now(runs->host) - record->frozen_at, 0) : 0;
    }
}

struct run_order runs_order(const struct hosted_run *r, enum order_kind kind)
{
    struct run_order order = {.kind = kind};
    TEXT_COPY(order.name, r->record.name);
    return order;
}

void runs_give(struct runs *runs, struct run_order order)
{
    node_order(runs->host->node, &order, sizeof order);
}

static int by_time(const void *left, const void *right)
{
    const struct run_record *a = &(*(struct hosted_run *const *)left)->record;
    const struct run_record *b = &(*(struct hosted_run *const *)right)->record;
    return a->ended_at != b->ended_at ? COMPARE(a->ended_at, b->ended_at)
                                      : COMPARE(a->started_at, b->started_at);
}

void runs_adopt(struct runs *runs)
{
    VEC_SORT(&runs->live, by_time);
    VEC_SORT(&runs->ended, by_time);
    VEC_EACH (r, &runs->live) {
        runs_give(runs, runs_order(*r, ORDER_ADOPT));
        /* A lease that has been lost may yet be restored from the run's backup. */
        if (ledger_view(runs->ledger, &(*r)->record.run.ticket).state != LEASE_GONE)
            runs_follow_lease(runs, &(*r)->record.run.ticket);
    }
}

int64_t runs_frozen_ms(const struct runs *runs, const struct hosted_run *r)
{
    return r->record.frozen_ms +
           (r->record.run.frozen ? GREATER(host_now(runs->host) - r->record.frozen_at, 0) : 0);
}

void runs_freeze(struct runs *runs, struct hosted_run *r, enum yield why)
{
    if (why == r->record.run.frozen)
        return;
    if (!why || !r->record.run.frozen) {
        r->record.frozen_ms = runs_frozen_ms(runs, r);
        r->record.frozen_at = why ? host_now(runs->host) : 0;
        r->needs_timetable = true;
    }
    r->record.run.frozen = why;
    r->has_news = true;
    runs_save(runs, r);
}

void runs_stop(struct runs *runs, struct hosted_run *r, enum cause cause)
{
    if (r->record.run.state == STAGE_ENDED || (r->stop && cause != CAUSE_EVICTED))
        return;
    r->stop = cause;
    runs_freeze(runs, r, YIELD_NONE); /* A stop lets it run again, to save its work. */
    struct run_order order = runs_order(r, ORDER_STOP);
    order.cause = cause;
    order.at_once = cause == CAUSE_EVICTED && !r->record.has_checkpoint;
    if (r->record.has_checkpoint && (cause == CAUSE_MOVED || cause == CAUSE_REQUEUED))
        order.grace_ms = runs->host->settings.jobs.grace_ms;
    if (!r->launch)
        runs_give(runs, order);
}

void runs_move(struct runs *runs, struct hosted_run *r, const char *why)
{
    if (r->stop)
        return;
    node_log(runs->host->node, LOG_LEVEL_INFO, "moving job %s of %s: %s", r->record.run.job,
             r->record.run.ticket.owner, why);
    r->moved_for = why;
    runs_stop(runs, r, CAUSE_MOVED);
}

int64_t runs_move_ms(const struct runs *runs, const struct hosted_run *r)
{
    return GREATER(r->record.has_checkpoint ? runs->host->settings.jobs.grace_ms : 0, STOP_GRACE_MS) +
           2 * SECOND_MS;
}

void runs_follow_lease(struct runs *runs, const struct ticket *t)
{
    struct hosted_run *r = runs_find(runs, t);
    if (!r || r->launch || r->record.run.state == STAGE_ENDED)
        return;
    const struct entry *lease = ledger_find(runs->ledger, t, LEASE_ACTIVE);
    if (!lease) {
        runs_stop(runs, r,
                  ledger_view(runs->ledger, t).state == LEASE_EXPIRED ? CAUSE_LEASE_ENDED : CAUSE_RELEASED);
        return;
    }
    struct run_order order = runs_order(r, ORDER_AMEND);
    order.amounts = lease->grant.lease.demand.amounts;
    uint64_t asked = lease->grant.lease.demand.cpu_asked;
    if (!order.amounts.of[RESOURCE_CPU])
        order.amounts.of[RESOURCE_CPU] =
            asked && (!r->spare_cpu || asked < r->spare_cpu) ? asked : r->spare_cpu;
    order.deadline_ms = lease->grant.ends_at - runs->host->timeline.offset_ms;
    runs_give(runs, order);
}

int64_t runs_longest_ms(const struct runs *runs, const struct hosted_run *r)
{
    int64_t age_ms = r->check_result ? 0 : GREATER(host_now(runs->host) - r->record.started_at, 0);
    return GREATER(runs->host->settings.max_lease_ms - age_ms, 0);
}

void runs_take_files(struct hosted_run *r, const struct run_news *news)
{
    if (!r->record.run.files.collected)
        return;
    r->record.run.files = news->files;
    r->record.run.files.collected = true;
    r->record.out = copy_of(news->output[STREAM_OUT]);
    r->record.err = copy_of(news->output[STREAM_ERR]);
}

bool runs_has_short_output(const struct hosted_run *r)
{
    const struct run *run = &r->record.run;
    return run->files.collected && run->state == STAGE_ENDED && r->record.out.size == run->files.out_bytes &&
           r->record.err.size == run->files.err_bytes;
}

void runs_remove_outbox(struct runs *runs, const char *name)
{
    cache_remove(runs->cache, outbox_folder(name));
}

void runs_record_end(struct runs *runs, struct hosted_run *r, struct ending ending, uint64_t kept_bytes)
{
    runs_freeze(runs, r, YIELD_NONE);
    VEC_DROP(&runs->live, r);
    VEC_PUSH(&runs->ended, r);
    packet_replace(&r->launch, NULL);
    free(r->check_result);
    r->check_result = NULL;
    r->record.run.state = STAGE_ENDED;
    r->record.run.ending = ending;
    r->record.ended_at = host_now(runs->host);
    r->record.kept_bytes = kept_bytes;
    runs->kept_bytes += kept_bytes;
    runs_save(runs, r);
}

struct amounts runs_sample(struct runs *runs, const struct sample *s, int64_t weight_ms)
{
    struct amounts sum = {0};
    VEC_EACH (r, &runs->live)
        (*r)->used = (struct amounts){0};
    for (const struct run_use *use = s->runs; s->n_runs && use != s->runs + s->n_runs; use++) {
        struct hosted_run *r = map_get(&runs->by_name, use->name);
        if (r) {
            r->used = use->used;
            r->runnable = use->runnable;
            r->cpu_spent += use->used.of[RESOURCE_CPU] * (uint64_t)weight_ms;
            r->cpu_span_ms += weight_ms;
        }
        sum = amounts_add(sum, use->used);
    }
    return sum;
}

/* Whether it has left anything that only this host has, and that is not in its record. */
static bool is_owed(const struct hosted_run *r)
{
    const struct run_files *files = &r->record.run.files;
    return files->collected && !r->record.stored &&
           (files->results.size || files->checkpoint.size || !runs_has_short_output(r));
}

static void clear_output(struct runs *runs, struct hosted_run *r)
{
    if (r->record.cleared)
        return;
    runs_give(runs, runs_order(r, ORDER_REMOVE));
    if (r->record.run.files.collected && !r->record.stored)
        runs_remove_outbox(runs, r->record.name);
    runs->kept_bytes -= r->record.kept_bytes;
    r->record.kept_bytes = 0;
    r->record.cleared = true;
    runs_save(runs, r);
}

void runs_clean_up(struct runs *runs)
{
    const struct job_settings *jobs = &runs->host->settings.jobs;
    int64_t now_at = host_now(runs->host), remember_ms = GREATER(jobs->keep_ms, REMEMBER_MS + MINUTE_MS);
    while (runs->ended.n) {
        struct hosted_run *oldest = runs->ended.items[0];
        if (runs->ended.n <= ENDED_RUNS_MAX && now_at - oldest->record.ended_at < remember_ms)
            break;
        clear_output(runs, oldest);
        forget(runs, oldest);
    }
    VEC_EACH (r, &runs->ended) {
        if (runs->kept_bytes <= jobs->keep_bytes && now_at - (*r)->record.ended_at < jobs->keep_ms)
            break;
        if (!is_owed(*r) || now_at - (*r)->record.ended_at >= GREATER(jobs->keep_ms, OWED_KEEP_MS))
            clear_output(runs, *r);
    }
}
