#include "cnagent/core/lifecycle.h"

#include <inttypes.h>

#include "cnagent/core/grants.h"
#include "cnagent/core/launch.h"
#include "cnagent/core/recover.h"
#include "cnagent/core/respond.h"
#include "cnagent/core/staging.h"
#include "cnagent/core/yielding.h"

struct hosted_run *lifecycle_begin(struct agent *a, struct packet *launch)
{
    const struct query *q = launch->m.query;
    struct run_record record = {.run = {.index = q->tend.run->index,
                                        .round = q->tend.run->round,
                                        .rank = q->tend.run->rank,
                                        .ticket = *q->ticket},
                                .boot_id = a->host.timeline.boot_id,
                                .started_at = agent_now(a)};
    TEXT_COPY(record.run.job, q->tend.run->job);
    record.run.implementation = q->tend.run->implementation;
    record.run.source = q->tend.run->source;
    record.has_checkpoint = q->tend.job->invocation.files.checkpoint.size;
    record.checkpoint_ms =
        q->tend.job->invocation.workdir.size ? 0 : q->tend.job->invocation.files.checkpoint_ms;
    record.run.files.collected = q->tend.files.collects;
    record.run.place = ledger_view(&a->ledger, q->ticket).place;
    TEXT_COPY(record.name, phrase_of("%016" PRIx64, rng_next(&a->host.node->rng)).text);
    struct hosted_run *r = runs_add(&a->runs, &record);
    r->launch = packet_hold(launch);
    r->transaction = runs_save(&a->runs, r);
    staging_begin(a, r);
    return r;
}

/* The supervisor knows only that it stopped the run, and not why. A lease that ran out for the host's reasons
 * while the agent was down counts as a move too. */
static void explain_move(const struct agent *a, const struct hosted_run *r, struct ending *ending)
{
    const struct entry *lease = ledger_find_granted(&a->ledger, &r->record.run.ticket);
    const char *why = ending->cause == CAUSE_MOVED                  ? r->moved_for
                      : ending->cause == CAUSE_LEASE_ENDED && lease ? yielding_excuse(a, r, &lease->grant)
                                                                    : NULL;
    if (why) {
        ending->cause = CAUSE_MOVED;
        TEXT_COPY(ending->note, why);
    }
}

/* A move in the last moments of a lease takes nothing from it. */
static bool breaks_promise(const struct agent *a, const struct hosted_run *r, const struct entry *lease)
{
    enum cause cause = r->record.run.ending.cause;
    return cause == CAUSE_EVICTED || (cause == CAUSE_MOVED && lease->grant.ends_at - agent_now(a) >
                                                                  runs_move_ms(&a->runs, r) + SECOND_MS);
}

static void end(struct agent *a, struct hosted_run *r, struct ending ending, uint64_t kept_bytes)
{
    const struct run *run = &r->record.run;
    explain_move(a, r, &ending);
    runs_record_end(&a->runs, r, ending, kept_bytes);
    struct entry *lease = ledger_find(&a->ledger, &run->ticket, LEASE_ACTIVE);
    if (lease)
        lease->evicted = breaks_promise(a, r, lease);
    accounting_run_ended(&a->accounting, r);
    /* Ahead of the ending, so that whoever hears of that finds the run in the report. */
    if (a->reporter.gateway && a->reporter.sent.anything)
        accounting_send(&a->accounting, a->reporter.gateway, false);
    grants_release(a, &run->ticket);
    node_log(a->host.node, LOG_LEVEL_INFO, "job %s of %s ended: cause=%s status=%u run=%s", run->job,
             run->ticket.owner, cause_name(ending.cause), ending.status, r->record.name);
    respond_to_polls(a, r);
}

/* A run that waits for its inputs lapses as soon as it is in anyone's way, and starts elsewhere. */
static void launch_or_lapse(struct agent *a, uint64_t transaction, const char *failure)
{
    for (size_t i = 0; i < a->runs.live.n;) {
        struct hosted_run *r = a->runs.live.items[i];
        bool is_due = r->launch && r->transaction <= transaction;
        const struct entry *lease =
            is_due ? ledger_find(&a->ledger, &r->record.run.ticket, LEASE_ACTIVE) : NULL;
        bool unstored = failure && r->transaction > a->host.node->journal.stored;
        if (is_due && (unstored || r->stop || !lease || (r->inputs.since_ms && a->host.owner.yields))) {
            end(a, r, ending_of(CAUSE_LAPSED, "%s", unstored ? failure : ""), 0);
            continue;
        }
        if (is_due && staging_is_done(r)) {
            launch_order(a, r, lease);
            packet_replace(&r->launch, NULL);
        }
        i++;
    }
}

void lifecycle_stored(struct agent *a, uint64_t transaction, const char *failure)
{
    launch_or_lapse(a, transaction, failure);
}

void lifecycle_run(struct agent *a)
{
    launch_or_lapse(a, a->host.node->journal.stored, NULL);
}

/* After a power cut, a run may have left no trace. */
static void take_absence(struct agent *a, struct hosted_run *r)
{
    if (r->record.boot_id == a->host.timeline.boot_id)
        end(a, r, ending_of(CAUSE_LAPSED, "the agent restarted before it could start the command"), 0);
    else
        end(a, r, ending_of(CAUSE_LOST, "the host restarted"), 0);
}

static void take_start(struct agent *a, struct hosted_run *r)
{
    if (ledger_view(&a->ledger, &r->record.run.ticket).state == LEASE_GONE)
        runs_stop(&a->runs, r, host_in_quarantine(&a->host) ? CAUSE_LOST : CAUSE_RELEASED);
    respond_to_polls(a, r);
}

static void take_end(struct agent *a, struct hosted_run *r, const struct run_news *news)
{
    if (news->damaged)
        staging_distrust(a, r);
    runs_take_files(r, news);
    /* Packing that failed, or found nothing new, may have left an outbox that nobody will ask for. */
    if (!news->files.results.size && !news->files.checkpoint.size && news->files.collected)
        runs_remove_outbox(&a->runs, r->record.name);
    end(a, r, news->ending, news->kept_bytes);
}

void lifecycle_news(struct agent *a, const struct run_news *news)
{
    struct hosted_run *r = map_get(&a->runs.by_name, news->name);
    if (news->kind == NEWS_OUTPUT || news->kind == NEWS_FED) {
        respond_to_reader(a, news);
    } else if (news->kind == NEWS_FOUND || news->kind == NEWS_FOUND_RUNNING) {
        recover_run(a, news);
    } else if (!r || r->record.run.state == STAGE_ENDED) {
        return;
    } else if (news->kind == NEWS_CHECKED) {
        free(r->check_result);
        r->check_result = alloc_copy(news->check_result, sizeof *news->check_result);
    } else if (news->kind == NEWS_SAVED) {
        r->record.run.files.checkpoint = news->files.checkpoint;
    } else if (news->kind == NEWS_ABSENT) {
        take_absence(a, r);
    } else {
        if (news->unenforced[0])
            TEXT_COPY(r->record.run.unenforced, news->unenforced);
        r->record.run.state = STAGE_RUNNING;
        struct run_totals *use = &r->record.run.use;
        use->cpu_ms = news->use.cpu_ms ? news->use.cpu_ms : use->cpu_ms;
        use->peak_memory = GREATER(use->peak_memory, news->use.peak_memory);
        if (news->kind == NEWS_ENDED)
            take_end(a, r, news);
        else
            take_start(a, r);
    }
}
