#include "cnagent/core/recover.h"

struct backup {
    struct run_record run;
    struct grant grant;
};

/* The host's timeline may have been lost too, so times are moved to where the boot clock puts them now. */
static bool decode(const struct agent *a, const struct run_news *news, struct arena *arena,
                   struct backup *out)
{
    const struct run_backup *kept = news->backup;
    struct record run, lease;
    struct error ignored;
    if (!kept || wire_decode_record(kept->run_record, arena, &run, &ignored) < 0 || !run.run ||
        wire_decode_record(kept->lease_record, arena, &lease, &ignored) < 0 || !lease.grant ||
        !text_equal(run.run->name, news->name) ||
        !ticket_same_grant(&run.run->run.ticket, &lease.grant->lease.ticket))
        return false;
    *out = (struct backup){*run.run, *lease.grant};
    struct grant *grant = &out->grant;
    int64_t shift_ms = kept->first_deadline_ms + a->host.timeline.offset_ms - grant->ends_at;
    out->run.started_at = GREATER(LESSER(out->run.started_at + shift_ms, agent_now(a)), 0);
    if (grant->schedule_entry.due_at) {
        grant->schedule_entry.ready_at += shift_ms;
        grant->schedule_entry.due_at += shift_ms;
        grant->schedule_entry.settled_at += shift_ms;
    }
    grant->ends_at = kept->deadline_ms + a->host.timeline.offset_ms;
    grant->judged_at = agent_now(a);
    grant->lease.verdict = VERDICT_UNKNOWN;
    /* The limit of a job that leased no CPU is no promise. */
    if (grant->lease.demand.amounts.of[RESOURCE_CPU])
        grant->lease.demand.amounts.of[RESOURCE_CPU] = kept->cpu;
    grant->lease.demand.amounts.of[RESOURCE_MEMORY] = kept->memory;
    return true;
}

static void restore_lease(struct agent *a, const struct grant *grant)
{
    const struct ticket *ticket = &grant->lease.ticket;
    if (ledger_view(&a->ledger, ticket).state == LEASE_GONE) {
        ledger_restore(&a->ledger, grant);
        schedule_restore(&a->schedule, grant);
        ledger_save(&a->ledger, ticket);
        VEC_PUSH(&a->ledger.changed, *ticket);
    }
    runs_follow_lease(&a->runs, ticket);
}

static struct hosted_run *take_over(struct agent *a, const struct run_record *record)
{
    runs_restore(&a->runs, record);
    struct hosted_run *r = map_get(&a->runs.by_name, record->name);
    if (!r)
        return NULL;
    runs_save(&a->runs, r);
    runs_give(&a->runs, runs_order(r, ORDER_ADOPT));
    node_log(a->host.node, LOG_LEVEL_WARNING, "the record of job %s of %s was lost; restored it from run %s",
             record->run.job, record->run.ticket.owner, record->name);
    return r;
}

static void discard(struct agent *a, const struct run_news *news)
{
    bool running = news->kind == NEWS_FOUND_RUNNING;
    struct run_order order = {.kind = running ? ORDER_STOP : ORDER_REMOVE, .cause = CAUSE_LOST};
    TEXT_COPY(order.name, news->name);
    if (running)
        node_log(a->host.node, LOG_LEVEL_WARNING, "the record of run %s was lost; stopping it", news->name);
    runs_give(&a->runs, order);
    runs_remove_outbox(&a->runs, news->name);
}

void recover_run(struct agent *a, const struct run_news *news)
{
    struct hosted_run *r = map_get(&a->runs.by_name, news->name);
    SCOPED(arena_free) struct arena arena = {0};
    struct backup backup;
    bool running = news->kind == NEWS_FOUND_RUNNING;
    /* Where nothing is known to be lost, a run without a lease is one whose lease was taken back. */
    bool in_doubt = !r || (running && host_in_quarantine(&a->host));
    bool has_backup = in_doubt && decode(a, news, &arena, &backup);
    if (!r && has_backup)
        r = take_over(a, &backup.run);
    if (!r || r->record.cleared)
        discard(a, news);
    else if (has_backup && running && r->record.run.state != STAGE_ENDED)
        restore_lease(a, &backup.grant);
}
