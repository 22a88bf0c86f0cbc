#include "snschedd/core/jobs/collector.h"

#include "snschedd/core/files/streams.h"
#include "snschedd/core/files/windows.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

/* A run that ends this soon with little output needs no read at all. */
#define FIRST_PAUSE_MS 200
#define POLL_MS (10 * SECOND_MS)
#define PAUSE_MS (2 * SECOND_MS)

enum {
    POLLED_BYTES = 4096, /* A poll may wait for long, so it asks for too little to need the window. */
    WRITTEN_AT_ONCE = 1 << 20,
    AHEAD_MAX = 4 << 20, /* Of an attached client, which must be able to hold its job back. */
};

/* It works in cycles: a poll, more reads while they come back full, and one write to the disk. */
struct collector {
    struct tracked_run *run;
    struct buf fresh[STREAM_COUNT];
    uint64_t bytes; /* In this cycle. */
    size_t asked;
    int64_t asked_ms, full_since_ms;
    struct site_window *window; /* NULL unless it has a place in it. */
    bool answered, has_more, complete, changed, must_pause;
    enum stream writing;
    unsigned slight_cycles;
};

static void poll_host(struct task *t);

static uint64_t size_of(const struct tracked_run *r, enum stream kind)
{
    return r->output[kind] ? r->output[kind]->size : 0;
}

bool collector_is_cut(const struct tracked_run *r)
{
    return (r->output[STREAM_OUT] && r->output[STREAM_OUT]->cut) ||
           (r->output[STREAM_ERR] && r->output[STREAM_ERR]->cut);
}

static void skip(struct tracked_run *r, enum stream kind, uint64_t bytes)
{
    if (!bytes)
        return;
    struct stream_record *stream = storage_output(r, kind);
    uint64_t before = stream->lost;
    stream_skip(stream, bytes);
    r->job->kept.output_lost += stream->lost - before;
    r->run.files.output_lost += stream->lost - before;
}

static uint64_t save(struct scheduler *s, const struct tracked_run *r)
{
    uint64_t transaction = 0;
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
        if (r->output[kind] && storage_is_open(r->job))
            transaction = stream_save(s, r->output[kind]);
    return transaction;
}

void collector_take_whole(struct scheduler *s, struct tracked_run *r, const struct flow *flow)
{
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++) {
        struct bytes all = (kind == STREAM_OUT ? flow->out : flow->err).data;
        uint64_t have = size_of(r, kind);
        if (have < all.size &&
            !stream_add_short(storage_output(r, kind), (struct bytes){all.data + have, all.size - have}))
            return;
    }
    save(s, r);
    r->transit.output_done = true;
    if (r->transit.collector)
        task_wake(r->transit.collector);
}

void collector_settle(struct scheduler *s, struct tracked_run *r, const struct run_files *told)
{
    uint64_t before = r->run.files.output_lost;
    skip(r, STREAM_OUT, less_or_zero(told->out_bytes, size_of(r, STREAM_OUT)));
    skip(r, STREAM_ERR, less_or_zero(told->err_bytes, size_of(r, STREAM_ERR)));
    if (r->run.files.output_lost != before)
        save(s, r);
    /* The run's own record may be older than those of its streams. */
    r->run.files.output_lost = 0;
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
        r->run.files.output_lost += r->output[kind] ? r->output[kind]->lost : 0;
    r->run.files.out_bytes = size_of(r, STREAM_OUT);
    r->run.files.err_bytes = size_of(r, STREAM_ERR);
}

static void leave_window(struct task *t)
{
    struct collector *c = t->collector;
    if (c->window)
        site_window_leave(t->scheduler, c->window);
    c->window = NULL;
}

static void finish(struct task *t)
{
    struct tracked_run *r = t->collector->run;
    leave_window(t);
    r->transit.collector = NULL;
    r->job->holders--;
    if (r->transit.tracker)
        task_wake(r->transit.tracker);
    task_destroy(t);
}

/* A job that writes a line now and then is not worth a write to the disk for each. */
static void rest(struct task *t)
{
    struct collector *c = t->collector;
    c->slight_cycles = c->bytes && c->bytes < POLLED_BYTES / 2 ? c->slight_cycles + 1 : 0;
    bool pauses = c->must_pause || (c->slight_cycles > 1 && !c->run->transit.is_over);
    task_pause(t, pauses ? PAUSE_MS : 0, poll_host);
}

static void end_cycle(struct task *t)
{
    struct collector *c = t->collector;
    uint64_t transaction = c->changed ? save(t->scheduler, c->run) : 0;
    leave_window(t);
    c->run->transit.output_done |= c->complete;
    if (c->complete)
        finish(t);
    else
        task_await_stored(t, transaction, rest);
}

/* An attached client goes on reading from the host, which it then lets drop both streams. */
static void take_refusal(struct task *t, const char *why)
{
    struct collector *c = t->collector;
    struct tracked_run *r = c->run;
    struct scheduler *s = t->scheduler;
    if (space_may_clear(space_of(s, r->run.ticket.owner), false, &c->full_since_ms, s->node->now_ms)) {
        c->must_pause = true;
        c->complete = false;
        return;
    }
    node_log(s->node, LOG_LEVEL_WARNING, "the output of job %s is cut: %s", r->run.job, why);
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
        if (kind == c->writing || r->job->record.job.invocation.attached)
            storage_output(r, kind)->cut = true;
    skip(r, c->writing, c->fresh[c->writing].size);
    job_table_note_change(s, r->job, r);
}

static void write_next(struct task *t);

static void written(struct space_op *op)
{
    struct task *t = op->context;
    struct collector *c = t->collector;
    if (op->failed) {
        take_refusal(t, op->why.text);
    } else {
        stream_appended(c->run->output[c->writing], op);
        c->full_since_ms = 0;
    }
    buf_free(&c->fresh[c->writing++]);
    write_next(t);
}

static void write_next(struct task *t)
{
    struct collector *c = t->collector;
    for (; c->writing < STREAM_COUNT; buf_free(&c->fresh[c->writing++])) {
        struct bytes fresh = bytes_of(&c->fresh[c->writing]);
        if (!fresh.size || c->run->transit.output_done)
            continue;
        struct stream_record *stream = storage_output(c->run, c->writing);
        struct error err;
        if (stream->cut)
            skip(c->run, c->writing, fresh.size);
        else if (stream_add_short(stream, fresh))
            continue;
        else if (stream_append(t->scheduler, stream, fresh, true,
                               (struct space_op){.done = written, .context = t}, &err) == 0)
            return;
        else
            take_refusal(t, err.text);
    }
    end_cycle(t);
}

/* Returns whether all of it was taken. What comes after a gap waits for the next cycle. */
static bool take_chunk(struct collector *c, enum stream kind, struct chunk chunk)
{
    uint64_t expected = size_of(c->run, kind) + c->fresh[kind].size;
    if (chunk.offset < expected || (chunk.offset > expected && c->fresh[kind].size))
        return !chunk.data.size && chunk.offset < expected;
    skip(c->run, kind, chunk.offset - expected);
    buf_append(&c->fresh[kind], chunk.data.data, chunk.data.size);
    c->bytes += chunk.data.size;
    c->changed |= chunk.data.size || chunk.offset > expected;
    c->has_more |= chunk.data.size >= c->asked;
    return true;
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct collector *c = t->collector;
    const struct flow *flow = a && a->outcome == OUTCOME_DONE ? a->stream.flow : NULL;
    if (c->answered || c->run->transit.output_done)
        return;
    if (flow) {
        if (c->window)
            site_window_note(t->scheduler, c->window, flow->out.data.size + flow->err.data.size, c->asked_ms);
        bool out_taken = take_chunk(c, STREAM_OUT, flow->out),
             err_taken = take_chunk(c, STREAM_ERR, flow->err);
        c->has_more &= out_taken && err_taken;
        c->complete = flow->complete && out_taken && err_taken;
        c->answered = true;
    } else if (a && a->outcome == OUTCOME_REFUSED && c->run->transit.is_over) {
        c->answered = c->complete = c->run->transit.output_gone = true;
    }
}

static void asked(struct task *t);

static void ask(struct task *t, size_t most, bool consumes, int64_t wait_ms)
{
    struct collector *c = t->collector;
    const struct tracked_run *r = c->run;
    struct flow flow = {.out.offset = size_of(r, STREAM_OUT) + c->fresh[STREAM_OUT].size,
                        .err.offset = size_of(r, STREAM_ERR) + c->fresh[STREAM_ERR].size,
                        .most = (uint32_t)most,
                        .consumes = consumes};
    c->asked = most;
    c->asked_ms = t->scheduler->node->now_ms;
    c->answered = c->has_more = false;
    task_round(t, hear, asked);
    task_ask_host(
        t, &r->run.place,
        (struct query){.op = OP_READ, .ticket = &r->run.ticket, .stream = {&r->run, &flow, wait_ms}}, 0);
    task_wait(t);
}

static void read_more(void *context)
{
    struct task *t = context;
    struct collector *c = t->collector;
    c->window = site_window_of(t->scheduler, c->run->run.place.site);
    ask(t, LESSER(window_piece(&c->window->window), CHUNK_MAX), false, 0);
}

static void asked(struct task *t)
{
    struct collector *c = t->collector;
    c->must_pause = !c->answered && !c->run->transit.output_done;
    if (!c->has_more || c->complete || c->bytes >= WRITTEN_AT_ONCE)
        write_next(t);
    else if (c->window)
        read_more(t);
    else
        site_window_request(t->scheduler, site_window_of(t->scheduler, c->run->run.place.site), read_more, t);
}

static bool waits_for_client(const struct tracked_run *r)
{
    if (!r->job->record.job.invocation.attached || r->transit.is_over)
        return false;
    bool ahead = false;
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
        ahead |= size_of(r, kind) > r->transit.followed[kind] + AHEAD_MAX;
    return collector_is_cut(r) || (ahead && !r->stop);
}

static void poll_host(struct task *t)
{
    struct collector *c = t->collector;
    struct tracked_run *r = c->run;
    r->transit.awaits_client = waits_for_client(r);
    if (r->transit.output_done || !storage_is_open(r->job) || (r->run.state == STAGE_ENDED && r->failures)) {
        finish(t);
    } else if (r->transit.awaits_client) {
        task_pause(t, PAUSE_MS, poll_host);
    } else {
        *c = (struct collector){
            .run = r, .full_since_ms = c->full_since_ms, .slight_cycles = c->slight_cycles};
        ask(t, POLLED_BYTES, true,
            r->transit.is_over ? 0 : POLL_MS * GREATER(t->scheduler->settings.pace, 1));
    }
}

static void clear(struct task *t)
{
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++)
        buf_free(&t->collector->fresh[kind]);
}

void collector_start(struct scheduler *s, struct tracked_run *r)
{
    if (r->transit.collector || r->transit.output_done)
        return;
    struct task *t = r->transit.collector = task_create(s, &r->job->record.user);
    t->collector = task_attach(t, sizeof *t->collector, clear);
    t->collector->run = r;
    r->job->holders++;
    task_pause(t, r->transit.is_over ? 0 : FIRST_PAUSE_MS, poll_host);
}
