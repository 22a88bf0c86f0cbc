#include "snschedd/core/jobs/output.h"

#include "snschedd/core/files/streams.h"
#include "snschedd/core/jobs/collector.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

/* Of one owner's reads and writes. Each read holds its bytes while it waits. */
enum { WAITING_MAX = 512 };

struct tracked_run *flow_find_run(struct task *t)
{
    const struct job_entry *j = job_table_find(t->scheduler, t->ticket.owner, t->ticket.id);
    const struct run *named = t->q->stream.run;
    struct tracked_run *r = j ? progress_find_run(j, named->index, named->round, named->rank) : NULL;
    if (!r)
        task_finish(t, answer_blocked(OBSTACLE_UNKNOWN_NAME, "job %s has no such run", t->ticket.id));
    return r;
}

void flow_pass_on(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    if (a && (a->outcome == OUTCOME_DONE || a->outcome == OUTCOME_REFUSED)) {
        struct answer passed = answer_of(a->outcome, "%s", a->text);
        passed.stream.flow = a->stream.flow;
        task_reply(t, passed);
    }
    task_note_trouble(t, a);
}

static void conclude(struct task *t)
{
    task_finish(t, answer_of(OUTCOME_FAILED, "%s",
                             t->trouble.text[0] ? t->trouble.text : "its host cannot be reached"));
}

void flow_ask_host(struct task *t, const struct tracked_run *r, bool consumes, hear_fn *hear)
{
    struct flow flow = *t->q->stream.flow;
    flow.consumes = consumes;
    t->user = r->job->record.user; /* This site's admins have no rights at the host's site. */
    task_round(t, hear, conclude);
    task_ask_host(t, &r->run.place,
                  (struct query){.op = t->q->op,
                                 .ticket = &r->run.ticket,
                                 .stream = {&r->run, &flow, t->q->stream.wait_ms}},
                  0);
    task_wait(t);
}

/* A READ that the store can answer. The run may be gone before its files have been read. */
struct reading {
    struct flow flow;
    bool is_attached, asked_host;
    unsigned waiting;
    uint8_t data[];
};

static struct chunk *chunk_of(struct flow *flow, enum stream kind)
{
    return kind == STREAM_OUT ? &flow->out : &flow->err;
}

static size_t most_of(const struct task *t)
{
    return t->q->stream.flow->most ? t->q->stream.flow->most : CHUNK_MAX;
}

static void answer_if_read(struct task *t)
{
    struct reading *reading = t->context;
    if (!--reading->waiting)
        task_finish(t, (struct answer){.outcome = OUTCOME_DONE, .stream.flow = &reading->flow});
}

static void take_data(struct space_op *op)
{
    struct task *t = op->context;
    struct reading *reading = t->context;
    if (op->failed)
        task_reply(t, space_op_answer(op));
    else
        memcpy((void *)chunk_of(&reading->flow, (enum stream)op->index)->data.data, op->data.data,
               op->data.size);
    answer_if_read(t);
}

/* Where the store has no room, an attached client still gets everything, from the host. */
static bool passes_store(const struct reading *reading, const struct tracked_run *r)
{
    return reading->is_attached && collector_is_cut(r);
}

/* Fills in the flow, but for its bytes. Returns whether the store has anything to tell. */
static bool plan_answer(const struct task *t, const struct tracked_run *r)
{
    struct reading *reading = t->context;
    struct flow *flow = &reading->flow;
    bool moves = false;
    *flow =
        (struct flow){.out.offset = t->q->stream.flow->out.offset,
                      .err.offset = t->q->stream.flow->err.offset,
                      .complete = r->transit.output_done || (r->run.state == STAGE_ENDED && !r->run.silent)};
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++) {
        const struct stream_record *stream = r->output[kind];
        struct chunk *chunk = chunk_of(flow, kind);
        if (!stream)
            continue;
        uint64_t from = passes_store(reading, r) ? chunk->offset : stream_next(stream, chunk->offset);
        chunk->data.size = (size_t)LESSER(stream_left(stream, from), most_of(t));
        moves |= from > chunk->offset || chunk->data.size;
        chunk->offset = from;
        flow->complete &= from + chunk->data.size >= stream->size;
    }
    flow->behind = !flow->complete;
    return moves || flow->complete;
}

static void read_store(struct task *t, const struct tracked_run *r)
{
    struct reading *reading = t->context;
    if (space_of(t->scheduler, t->ticket.owner)->waiting.n >= WAITING_MAX) {
        task_finish(t, answer_blocked(OBSTACLE_LIMIT, "the file store is busy; try again"));
        return;
    }
    t->context = reading =
        alloc_resize(reading, 1, sizeof *reading + reading->flow.out.data.size + reading->flow.err.data.size);
    reading->waiting = 1;
    uint8_t *to = reading->data;
    for (enum stream kind = 0; kind < STREAM_COUNT; kind++) {
        struct chunk *chunk = chunk_of(&reading->flow, kind);
        if (!chunk->data.size)
            continue;
        chunk->data.data = to;
        if (chunk->offset + chunk->data.size <= r->output[kind]->content.size) {
            memcpy(to, r->output[kind]->content.data + chunk->offset, chunk->data.size);
        } else {
            reading->waiting++;
            stream_read(t->scheduler, r->output[kind], chunk->offset, chunk->data.size,
                        (struct space_op){.done = take_data, .context = t, .index = kind});
        }
        to += chunk->data.size;
    }
    answer_if_read(t);
}

static void read_run(struct task *t);

/* While the query was on its way, the host may have dropped what the store got from it. */
static void hear_host(struct task *t, size_t index, const struct answer *a)
{
    const struct flow *asked = t->q->stream.flow, *got = a ? a->stream.flow : NULL;
    struct reading *reading = t->context;
    bool jumps = got && (got->out.offset > asked->out.offset || got->err.offset > asked->err.offset);
    if (!reading->asked_host && (jumps || (a && a->outcome == OUTCOME_REFUSED)))
        t->then = read_run;
    else
        flow_pass_on(t, index, a);
}

static void read_run(struct task *t)
{
    struct tracked_run *r = flow_find_run(t);
    if (!r)
        return;
    struct reading *reading = t->context;
    reading->asked_host = t->then != NULL;
    if (r->job->record.job.stored.purged)
        task_finish(t, answer_of(OUTCOME_REFUSED, "job %s has been purged", t->ticket.id));
    else if (!r->run.files.output_stored)
        flow_ask_host(t, r, reading->is_attached, flow_pass_on);
    else if (plan_answer(t, r))
        read_store(t, r);
    else
        flow_ask_host(t, r, passes_store(reading, r), hear_host);
}

void read_start(struct task *t)
{
    struct tracked_run *r = flow_find_run(t);
    if (!r)
        return;
    const struct flow *flow = t->q->stream.flow;
    struct reading reading = {.is_attached = flow->consumes &&
                                             text_equal(t->ticket.owner, identity_owner(&t->user).text)};
    if (reading.is_attached) {
        r->transit.followed[STREAM_OUT] = flow->out.offset;
        r->transit.followed[STREAM_ERR] = flow->err.offset;
    }
    if (reading.is_attached && r->transit.collector && r->transit.awaits_client)
        task_wake(r->transit.collector);
    t->context = alloc_copy(&reading, sizeof reading);
    t->then = NULL;
    read_run(t);
}
