#include "snschedd/core/jobs/run_files.h"

#include "snschedd/core/files/sweep.h"
#include "snschedd/core/files/transfer.h"
#include "snschedd/core/jobs/collector.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/stdin.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

/* Staging that takes longer than this is made up for in the lease. */
#define FIRST_POLL_MS 250
#define CHECKPOINT_RETRY_MS MINUTE_MS
#define RELEASE_RETRY_MS MINUTE_MS

enum { RELEASE_TRIES = 60 };

static const struct job_task *task_of(const struct tracked_run *r)
{
    return &r->job->tasks[progress_index(r)];
}

/* The newest that an earlier round of its rank saved. */
static struct blob_ref checkpoint_for(const struct tracked_run *r)
{
    struct blob_ref newest = {0};
    VEC_EACH (other, &task_of(r)->runs) {
        const struct run *run = &(*other)->run;
        if (run->round < r->run.round && run->rank == r->run.rank && run->files.checkpoint.size)
            newest = run->files.checkpoint;
    }
    return newest;
}

bool run_files_are_staging(const struct tracked_run *r)
{
    return r->run.state == STAGE_STARTING &&
           (r->job->record.job.invocation.files.inputs.size || steps_inputs(r->job, progress_index(r)).size ||
            checkpoint_for(r).size);
}

void run_files_prepare(const struct scheduler *s, const struct tracked_run *r, struct query *q,
                       struct job *job)
{
    /* A run from the first release has its stdin straight from the client, so only the first can have any. */
    job->invocation.has_input &=
        !r->run.rank && (r->run.files.output_stored || (!progress_index(r) && !r->run.round));
    if (!r->run.files.output_stored)
        return;
    q->tend.seen = r->transit.seen;
    q->tend.files.stored = r->run.state != STAGE_ENDED && r->transit.transaction <= s->node->journal.stored;
    if (q->tend.job) {
        job->invocation.attached = q->tend.files.collects = true;
        q->tend.files.step_inputs = steps_inputs(r->job, progress_index(r));
        q->tend.files.checkpoint = checkpoint_for(r);
    }
    if (run_files_are_staging(r) && !r->run.longest_ms)
        q->tend.wait_ms = LESSER(q->tend.wait_ms, FIRST_POLL_MS);
    /* The host saves no checkpoint until it has heard that the last is stored. */
    if (job->invocation.files.checkpoint_ms)
        q->tend.wait_ms = LESSER(q->tend.wait_ms, job->invocation.files.checkpoint_ms / 2);
}

static void note_failure(struct tracked_run *r, const char *what, const char *why)
{
    if (!r->transit.failure)
        r->transit.failure = alloc_printf("%s: %s", what, why);
}

static struct blob_ref end_transfer(struct tracked_run *r)
{
    struct blob_ref root = host_transfer_order(r->transit.transfer)->root;
    r->transit.transfer = NULL;
    r->job->holders--;
    if (r->transit.tracker)
        task_wake(r->transit.tracker);
    return root;
}

static void inputs_sent(struct scheduler *s, void *context, const char *failure)
{
    struct tracked_run *r = context;
    end_transfer(r);
    if (failure) {
        note_failure(r, "its inputs could not be sent", failure);
        run_stop(s, r, CAUSE_NOT_STARTED);
    }
}

static void drop_checkpoints(struct scheduler *s, const struct job_task *e, const struct tracked_run *up_to)
{
    VEC_EACH (each, &e->runs) {
        struct tracked_run *r = *each;
        if (r->run.files.checkpoint.size &&
            (!up_to || (r->run.rank == up_to->run.rank && r->run.round <= up_to->run.round))) {
            storage_drop_checkpoint(s, r);
            job_table_save_run(s, r);
        }
    }
}

static void checkpoint_stored(struct scheduler *s, void *context, const char *failure)
{
    struct tracked_run *r = context;
    struct blob_ref root = end_transfer(r);
    r->transit.checkpoint_failed_ms = failure ? s->node->now_ms : 0;
    if (failure) {
        node_log(s->node, LOG_LEVEL_WARNING, "a checkpoint of job %s is not stored: %s", r->run.job, failure);
        r->transit.last_checkpoint_failed = r->transit.is_over;
        return;
    }
    drop_checkpoints(s, task_of(r), r);
    r->run.files.checkpoint = root;
    r->transit.transaction = job_table_save_run(s, r);
    job_table_note_change(s, r->job, r);
}

static void results_stored(struct scheduler *s, void *context, const char *failure)
{
    (void)s;
    struct tracked_run *r = context;
    struct blob_ref root = end_transfer(r);
    if (failure)
        note_failure(r, "its results could not be stored", failure);
    else
        r->run.files.results = root;
}

static bool is_new(const struct blob_ref *told, const struct blob_ref *stored)
{
    return told->size && !hash_equal(&told->hash, &stored->hash);
}

static bool wants_checkpoint(const struct scheduler *s, const struct tracked_run *r, const struct run *told)
{
    const struct run_transit *transit = &r->transit;
    if (!is_new(&told->files.checkpoint, &r->run.files.checkpoint) ||
        progress_round(task_of(r)).runs[0]->run.round != r->run.round)
        return false;
    if (transit->is_over)
        return !transit->last_checkpoint_failed &&
               !(ending_is_success(&told->ending) && r->run.ticket.count == 1);
    return !transit->checkpoint_failed_ms ||
           s->node->now_ms - transit->checkpoint_failed_ms >= CHECKPOINT_RETRY_MS;
}

/* A host lets a run lapse, with a note, when it cannot unpack what it was sent. */
static bool follows_lapse(const struct tracked_run *r)
{
    const struct tracked_run *before = progress_find_run(r->job, r->run.index, r->run.round - 1, r->run.rank);
    return before && before->run.ending.cause == CAUSE_LAPSED &&
           strstr(before->run.ending.note, UNPACKING_FAILED);
}

/* Its root is empty if nothing need move. */
static struct transfer_order next_transfer(const struct scheduler *s, struct tracked_run *r,
                                           const struct answer *a)
{
    const struct run *told = a->jobs.runs;
    struct transfer_order order = {.user = &r->job->record.user, .run = &r->run, .context = r};
    if (!storage_is_open(r->job))
        return order;
    if (a->blobs.n_missing && r->run.state == STAGE_STARTING && !r->stop) {
        order.root = a->blobs.missing[0];
        order.to_host = true;
        order.careful = follows_lapse(r);
        order.done = inputs_sent;
    } else if (wants_checkpoint(s, r, told)) {
        order.root = told->files.checkpoint;
        order.done = checkpoint_stored;
    } else if (r->transit.is_over && is_new(&told->files.results, &r->run.files.results) &&
               !r->transit.failure && !progress_is_superseded(r)) {
        order.root = told->files.results;
        order.patient = r->job->record.closed.cause != CAUSE_CANCELLED;
        order.done = results_stored;
    }
    return order;
}

/* A host may ask only for the run's own inputs. */
static bool is_input_of(const struct tracked_run *r, const struct blob_ref *root)
{
    const struct blob_ref own[] = {r->job->record.job.invocation.files.inputs,
                                   steps_inputs(r->job, progress_index(r)), checkpoint_for(r)};
    for (size_t i = 0; i < LENGTH(own); i++)
        if (own[i].size && hash_equal(&own[i].hash, &root->hash))
            return true;
    return false;
}

void run_files_cancel(struct tracked_run *r)
{
    r->job->holders -= r->transit.transfer != NULL;
    host_transfer_cancel(r->transit.transfer);
    r->transit.transfer = NULL;
}

static void steer_transfer(struct scheduler *s, struct tracked_run *r, const struct answer *a)
{
    struct transfer_order order = next_transfer(s, r, a);
    const struct transfer_order *now = r->transit.transfer ? host_transfer_order(r->transit.transfer) : NULL;
    if (now && now->done == order.done && now->patient == order.patient &&
        hash_equal(&now->root.hash, &order.root.hash))
        return;
    run_files_cancel(r);
    if (order.to_host && !is_input_of(r, &order.root)) {
        run_stop(s, r, CAUSE_LAPSED);
    } else if (order.root.size) {
        r->transit.transfer = host_transfer_start(s, &order);
        r->job->holders++;
    }
}

/* The host has room again, and the other ranks need not wait until this one's results have come. */
static void take_exit(struct scheduler *s, struct tracked_run *r, const struct run *told)
{
    r->transit.is_over = true;
    r->extended_ms = 0;
    if (r->transit.collector)
        task_wake(r->transit.collector);
    stdin_wake(s, r->job);
    if (!told->files.results.size && !told->files.checkpoint.size)
        return;
    queue_note_change(s, r->job, r);
    queue_wake(s);
    struct round round = progress_round(task_of(r));
    bool fails = !ending_is_success(&told->ending) && !r->job->record.closed.cause;
    for (size_t i = 0; fails && round.runs[0]->run.round == r->run.round && i < round.n; i++)
        if (round.runs[i] != r)
            run_stop(s, round.runs[i], CAUSE_SIBLING);
}

static void add_note(struct ending *e, const char *text)
{
    SCOPED_FREE char *note = alloc_printf("%s%s%s", e->note, e->note[0] ? "; " : "", text);
    TEXT_COPY(e->note, note);
}

static void amend_ending(const struct tracked_run *r, struct ending *e)
{
    const struct run_transit *transit = &r->transit;
    if (transit->failure && r->stop == CAUSE_NOT_STARTED && e->cause == CAUSE_LAPSED) {
        *e = ending_of(CAUSE_NOT_STARTED, "%s", "");
    } else if (transit->failure && e->cause == CAUSE_OWN) {
        e->cause = CAUSE_UNSTORED;
        e->status = e->status ? e->status : STATUS_OWN_FAILURE;
    }
    if (transit->failure)
        add_note(e, transit->failure);
    if (transit->last_checkpoint_failed)
        add_note(e, "its last checkpoint could not be stored");
    if (collector_is_cut(r) && r->run.files.output_lost)
        add_note(
            e, phrase_of("the last %s of its output was not kept, as the storage quota or the store was full",
                         format_bytes(r->run.files.output_lost).text)
                   .text);
    else if (transit->output_gone)
        add_note(e, "its host no longer had the end of its output");
}

bool run_files_are_moving(const struct tracked_run *r)
{
    return r->transit.transfer || !r->transit.output_done;
}

struct run run_files_hear(struct scheduler *s, struct tracked_run *r, const struct answer *a)
{
    struct run told = a->jobs.runs[0];
    struct run_transit *transit = &r->transit;
    if (!r->run.files.output_stored)
        return told;
    transit->seen = a->jobs.version;
    r->run.files.collected |= told.files.collected;
    if (told.state == STAGE_ENDED && !transit->is_over)
        take_exit(s, r, &told);
    steer_transfer(s, r, a);
    bool never_ran = told.ending.cause == CAUSE_LAPSED;
    if (never_ran || !storage_is_open(r->job))
        transit->output_done = true;
    else if (transit->is_over && a->stream.flow && !transit->output_done)
        collector_take_whole(s, r, a->stream.flow);
    if (told.state != STAGE_STARTING)
        collector_start(s, r);
    if (told.state == STAGE_RUNNING)
        stdin_feed(s, r);
    if (told.state != STAGE_ENDED)
        return told;
    if (run_files_are_moving(r)) {
        told.state = STAGE_RUNNING;
        return told;
    }
    if (!never_ran && storage_is_open(r->job))
        collector_settle(s, r, &told.files);
    if (r->run.files.results.size && !r->run.files.totals.files) {
        r->run.files.totals = told.files.totals;
        storage_count(r);
    }
    transit->host_keeps = told.files.collected && !never_ran &&
                          (told.files.results.size || told.files.checkpoint.size || !a->stream.flow);
    amend_ending(r, &told.ending);
    return told;
}

/* The context of a task that tells a host that it need keep nothing more of a run. */
struct release {
    struct run run;
    unsigned tries;
};

static void hear_release(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    if (a && a->outcome == OUTCOME_DONE)
        ((struct release *)t->context)->tries = RELEASE_TRIES;
}

static void send_release(struct task *t);

static void sent_release(struct task *t)
{
    if (++((struct release *)t->context)->tries < RELEASE_TRIES)
        task_pause(t, RELEASE_RETRY_MS, send_release);
    else
        task_destroy(t);
}

static void send_release(struct task *t)
{
    const struct run *run = &((struct release *)t->context)->run;
    task_round(t, hear_release, sent_release);
    task_ask_host(
        t, &run->place,
        (struct query){.op = OP_TEND, .ticket = &run->ticket, .tend = {.run = run, .files.stored = true}}, 0);
    task_wait(t);
}

static bool ran_to_an_end(const struct run *run)
{
    return run->state == STAGE_ENDED && !run->silent && run->ending.cause != CAUSE_LAPSED &&
           run->ending.cause != CAUSE_NOT_STARTED &&
           (run->ending.cause != CAUSE_LOST || run->files.results.size);
}

static bool was_cut_short(const struct run *run)
{
    enum cause cause = run->ending.cause;
    return cause == CAUSE_CANCELLED || cause == CAUSE_REQUEUED || cause_is_eviction(cause);
}

/* The last that ran, even if a silent host tells of an earlier one later. But half a round is worth less than
 * the results of one that succeeded. */
static uint32_t round_that_counts(const struct job_task *e)
{
    uint32_t round = 0;
    bool succeeded = true, has_results = false;
    VEC_EACH (each, &e->runs) {
        const struct run *run = &(*each)->run;
        if (!ran_to_an_end(run) || (run->round != round && succeeded && has_results && was_cut_short(run)))
            continue;
        succeeded = (succeeded || run->round != round) && ending_is_success(&run->ending);
        has_results = (has_results && run->round == round) || run->files.results.size;
        round = run->round;
    }
    return round;
}

static void drop_other_results(struct scheduler *s, const struct tracked_run *r)
{
    uint32_t round = round_that_counts(task_of(r));
    VEC_EACH (each, &task_of(r)->runs) {
        struct tracked_run *other = *each;
        const struct run *run = &other->run;
        if (run->round != round && run->files.results.size && run->state == STAGE_ENDED &&
            (run->round < round || ran_to_an_end(run))) {
            storage_drop_results(s, other);
            job_table_save_run(s, other);
            job_table_note_change(s, r->job, other);
        }
    }
}

void run_files_end(struct scheduler *s, struct tracked_run *r)
{
    run_files_cancel(r);
    stdin_wake(s, r->job);
    if (r->run.silent || !r->run.files.output_stored)
        return;
    drop_other_results(s, r);
    if (task_of(r)->state == JOB_DONE)
        drop_checkpoints(s, task_of(r), NULL);
    if (!r->transit.host_keeps)
        return;
    struct task *t = task_create(s, &r->job->record.user);
    t->context = alloc_copy(&(struct release){.run = r->run}, sizeof(struct release));
    task_await_stored(t, job_table_save_run(s, r), send_release);
}
