#include "snschedd/core/jobs/stdin.h"

#include "snschedd/core/files/streams.h"
#include "snschedd/core/files/windows.h"
#include "snschedd/core/jobs/output.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

#define POLL_MS (10 * SECOND_MS)
#define HAND_OVER_MS 50
#define RETRY_MS SECOND_MS

enum {
    AHEAD_MAX = 1 << 20, /* An attached job holds its client back, as a pipe would. */
    SLIGHT_BYTES = 4096, /* So much needs no window. */
};

static bool is_stored(const struct job_entry *j)
{
    const struct invocation *v = &j->record.job.invocation;
    return v->has_input && !v->terminal.rows;
}

bool stdin_is_missing(const struct job_entry *j)
{
    return is_stored(j) && !(j->input.stream && j->input.stream->complete);
}

void stdin_wake(struct scheduler *s, struct job_entry *j)
{
    VEC_EACH (pause, &j->input.pauses)
        node_hasten(s->node, *pause);
    VEC_FREE(&j->input.pauses);
}

static void await_change(struct task *t, struct job_entry *j, int64_t for_ms, step_fn *then)
{
    /* Pauses that have ended stay listed until the next wake. */
    if (j->input.pauses.n > 2 * j->n_runs + 64)
        stdin_wake(t->scheduler, j);
    task_pause(t, for_ms, then);
    VEC_PUSH(&j->input.pauses, t->pause);
}

static void measured(struct space_op *op)
{
    struct job_entry *j = op->context;
    j->input.stream->size = op->size;
    j->input.busy = false;
    j->holders--;
    stdin_wake(op->space->scheduler, j);
}

void stdin_restore(struct scheduler *s, struct job_entry *j)
{
    if (!is_stored(j) || j->input.stream || job_has_ended(progress_state(j)))
        return;
    struct stream_record *stream = storage_input(j);
    /* The first release passed it straight on, so it cannot be had again. */
    stream->cut = stream->complete = j->tasks->runs.n && !j->tasks->runs.items[0]->run.files.output_stored;
    j->input.busy = true;
    j->holders++;
    stream_measure(s, stream, (struct space_op){.done = measured, .context = j});
}

/* From the store to a run. */

struct feeder {
    struct tracked_run *run;
    uint64_t taken, sent;
    int64_t sent_ms;
    struct site_window *window; /* NULL unless it has a place in it. */
    bool answered;
};

static void feed(struct task *t);

static void stop_feeding(struct task *t)
{
    struct tracked_run *r = ((struct feeder *)t->context)->run;
    r->transit.is_being_fed = false;
    r->job->holders--;
    stdin_wake(t->scheduler, r->job);
    task_destroy(t);
}

static void stop_for_want_of_input(struct scheduler *s, struct tracked_run *r, const char *why)
{
    if (!r->transit.failure)
        r->transit.failure = alloc_printf("its stdin cannot be given again: %s", why);
    r->transit.is_fed = true;
    run_stop(s, r, CAUSE_UNSTORED);
}

static void hear_taken(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct feeder *f = t->context;
    struct job_entry *j = f->run->job;
    const struct flow *flow = a && a->outcome == OUTCOME_DONE ? a->stream.flow : NULL;
    if (!flow)
        return;
    if (f->window && !f->answered)
        site_window_note(t->scheduler, f->window, (size_t)less_or_zero(f->sent, f->taken), f->sent_ms);
    f->answered = true;
    f->taken = GREATER(f->taken, flow->in.offset);
    f->run->transit.is_fed |= flow->complete;
    if (f->taken > j->input.taken) {
        j->input.taken = f->taken;
        stdin_wake(t->scheduler, j);
    }
}

static void leave_window(struct task *t)
{
    struct feeder *f = t->context;
    if (f->window)
        site_window_leave(t->scheduler, f->window);
    f->window = NULL;
}

static void asked(struct task *t)
{
    struct feeder *f = t->context;
    leave_window(t);
    if (!f->answered)
        f->sent = 0;
    task_pause(t, f->answered ? 0 : RETRY_MS, feed);
}

static void ask(struct task *t, struct bytes data, bool ends)
{
    struct feeder *f = t->context;
    const struct run *run = &f->run->run;
    struct flow flow = {.in = {f->taken, data}, .complete = ends};
    f->sent = f->window ? f->taken + data.size : 0;
    f->sent_ms = t->scheduler->node->now_ms;
    f->answered = false;
    task_round(t, hear_taken, asked);
    task_ask_host(t, &run->place,
                  (struct query){.op = OP_FEED,
                                 .ticket = &run->ticket,
                                 .stream = {run, &flow, f->window ? HAND_OVER_MS : POLL_MS}},
                  0);
    task_wait(t);
}

static void send_data(struct space_op *op)
{
    struct task *t = op->context;
    struct feeder *f = t->context;
    const struct stream_record *stream = f->run->job->input.stream;
    if (!op->failed) {
        ask(t, bytes_of(&op->data),
            stream->complete && !stream->cut && f->taken + op->data.size == stream->size);
        return;
    }
    if (op->obstacle == OBSTACLE_MISSING)
        stop_for_want_of_input(t->scheduler, f->run, op->why.text);
    f->answered = false;
    asked(t);
}

static void read_data(struct task *t, size_t most)
{
    struct feeder *f = t->context;
    stream_read(t->scheduler, f->run->job->input.stream, f->taken, most,
                (struct space_op){.done = send_data, .context = t});
}

static void read_in_window(void *context)
{
    struct task *t = context;
    struct feeder *f = t->context;
    f->window = site_window_of(t->scheduler, f->run->run.place.site);
    read_data(t, LESSER(window_piece(&f->window->window), CHUNK_MAX));
}

/* A run may leave its stdin unread for long. So a large piece is only handed over, and the wait for it to be
 * taken is outside the window. */
static void feed(struct task *t)
{
    struct feeder *f = t->context;
    struct tracked_run *r = f->run;
    struct job_entry *j = r->job;
    const struct stream_record *stream = storage_input(j);
    uint64_t left = stream_left(stream, f->taken);
    bool is_cut_here = stream->cut && !left && !j->input.busy;
    if (is_cut_here && stream->complete && progress_has_run_before(r) && !r->transit.is_fed)
        stop_for_want_of_input(t->scheduler, r, "the store did not keep all of it");
    if (r->transit.is_fed || r->transit.is_over || r->run.state == STAGE_ENDED || is_cut_here) {
        r->transit.is_fed |= is_cut_here && stream->complete;
        stop_feeding(t);
    } else if (f->sent > f->taken) {
        ask(t, (struct bytes){0}, false);
    } else if (left > SLIGHT_BYTES) {
        site_window_request(t->scheduler, site_window_of(t->scheduler, r->run.place.site), read_in_window, t);
    } else if (left) {
        read_data(t, SLIGHT_BYTES);
    } else if (stream->complete && !j->input.busy) {
        ask(t, (struct bytes){0}, true);
    } else {
        await_change(t, j, POLL_MS, feed);
    }
}

void stdin_feed(struct scheduler *s, struct tracked_run *r)
{
    if (!is_stored(r->job) || r->run.rank || r->transit.is_being_fed || r->transit.is_fed)
        return;
    struct task *t = task_create(s, &r->job->record.user);
    t->context = alloc_copy(&(struct feeder){.run = r}, sizeof(struct feeder));
    r->transit.is_being_fed = true;
    r->job->holders++;
    task_pause(t, 0, feed);
}

/* From a client to the store. */

static struct job_entry *job_of_task(const struct task *t)
{
    return job_table_find(t->scheduler, t->ticket.owner, t->ticket.id);
}

static void finish_with(struct task *t, uint64_t offset, bool complete)
{
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .stream.flow = &(struct flow){.in.offset = offset, .complete = complete}});
}

static void take_feed(struct task *t);

static void mark_complete(struct scheduler *s, struct job_entry *j)
{
    j->input.stream->complete = true;
    j->input.transaction = storage_is_open(j) ? stream_save(s, j->input.stream) : 0;
    job_table_note_change(s, j, NULL);
    stdin_wake(s, j);
}

/* A lone attached task can go on without the store, as long as it needs no second round. */
static void cut(struct scheduler *s, struct job_entry *j, const char *why)
{
    const struct job *job = &j->record.job;
    j->input.stream->cut = true;
    if (storage_is_open(j))
        stream_save(s, j->input.stream);
    if ((!job->invocation.attached || job->array) && !job_has_ended(progress_state(j)))
        job_table_close(s, j, ending_of(CAUSE_UNSTORED, "its stdin could not be stored: %s", why), true);
    stdin_wake(s, j);
}

/* The context of a task that has the job's stdin to itself. */
struct appending {
    struct job_entry *job;
};

static void appended(struct space_op *op)
{
    struct task *t = op->context;
    struct job_entry *j = ((struct appending *)t->context)->job;
    j->holders--;
    j->input.busy = false;
    if (op->failed)
        cut(t->scheduler, j, op->why.text);
    else
        stream_appended(j->input.stream, op);
    if (!op->failed && op->careful)
        mark_complete(t->scheduler, j);
    stdin_wake(t->scheduler, j);
    take_feed(t);
}

/* Returns whether the task now waits for the store. */
static bool append(struct task *t, struct job_entry *j, struct bytes fresh, bool ends)
{
    struct stream_record *stream = j->input.stream;
    struct error err;
    if (ends && stream_add_short(stream, fresh)) {
        mark_complete(t->scheduler, j);
    } else if (stream_append(t->scheduler, stream, fresh, ends,
                             (struct space_op){.done = appended, .context = t}, &err) < 0) {
        cut(t->scheduler, j, err.text);
    } else {
        free(t->context);
        t->context = alloc_copy(&(struct appending){j}, sizeof(struct appending));
        j->input.busy = true;
        j->holders++;
        return true;
    }
    return false;
}

static struct tracked_run *reading_run(const struct job_entry *j)
{
    struct round round = progress_round(j->tasks);
    return round.n && round.runs[0]->run.state == STAGE_RUNNING ? round.runs[0] : NULL;
}

static void hear_passed(struct task *t, size_t index, const struct answer *a)
{
    struct job_entry *j = job_of_task(t);
    struct tracked_run *r = j ? reading_run(j) : NULL;
    const struct flow *flow = a ? a->stream.flow : NULL;
    if (r && flow && !flow->complete && flow->in.offset < t->q->stream.flow->in.offset)
        stop_for_want_of_input(t->scheduler, r, "the store did not keep all of it");
    if (r && flow && flow->complete)
        r->transit.is_fed = true;
    if (j && flow && flow->complete)
        mark_complete(t->scheduler, j);
    flow_pass_on(t, index, a);
}

/* Returns false if it changed the stream, and has yet to answer or to wait. */
static bool try_feed(struct task *t, struct job_entry *j)
{
    const struct flow *flow = t->q->stream.flow;
    const struct stream_record *stream = storage_input(j);
    struct tracked_run *r = reading_run(j);
    uint64_t end = flow->in.offset + flow->in.data.size, fresh = less_or_zero(end, stream->size);
    int64_t left_ms = t->started_ms + t->q->stream.wait_ms - t->scheduler->node->now_ms;
    bool is_held_back = j->input.busy || (stream->cut ? !r || r->transit.is_being_fed
                                                      : j->record.job.invocation.attached &&
                                                            stream->size > j->input.taken + AHEAD_MAX);
    if (j->record.closed.cause == CAUSE_UNSTORED) {
        task_finish(t, answer_of(OUTCOME_REFUSED, "%s", j->record.closed.note));
    } else if (stream->complete && j->input.transaction > t->scheduler->node->journal.stored) {
        task_await_stored(t, j->input.transaction, take_feed);
    } else if (stream->complete || job_has_ended(progress_state(j))) {
        finish_with(t, stream->size, true);
    } else if (!stream->cut && !j->input.busy && !fresh && !flow->complete &&
               flow->in.offset <= stream->size) {
        finish_with(t, stream->size, false);
    } else if (is_held_back && left_ms > 0) {
        await_change(t, j, LESSER(left_ms, RETRY_MS), take_feed);
    } else if (is_held_back) {
        finish_with(t, flow->in.offset, false);
    } else if (stream->cut) {
        flow_ask_host(t, r, false, hear_passed);
    } else if (flow->in.offset > stream->size) {
        cut(t->scheduler, j, "the scheduler lost a part of it");
        return false;
    } else {
        return append(t, j,
                      (struct bytes){fresh ? flow->in.data.data + (flow->in.data.size - fresh) : NULL, fresh},
                      flow->complete);
    }
    return true;
}

static void take_feed(struct task *t)
{
    struct job_entry *j = job_of_task(t);
    if (!j)
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "there is no job %s", t->ticket.id));
    else
        while (!try_feed(t, j))
            ;
}

void feed_start(struct task *t)
{
    struct job_entry *j = job_of_task(t);
    const struct run *named = t->q->stream.run;
    const struct tracked_run *r = j ? progress_find_run(j, named->index, named->round, named->rank) : NULL;
    if (j && !j->record.job.invocation.has_input) {
        finish_with(t, 0, true);
    } else if (j && is_stored(j) && (!r || r->run.files.output_stored)) {
        j->client = j->record.job.invocation.attached ? j->client : t->client;
        take_feed(t);
    } else if ((r = flow_find_run(t))) {
        flow_ask_host(t, r, false, flow_pass_on);
    }
}
