#include "common/api/job/reader.h"

#include <string.h>

#include "common/model/job_words.h"

#define POLL_MS (10 * SECOND_MS)
#define RETRY_MS 250
#define TURN_MS 100 /* For each run, when there are more than can be read at once. */
#define GIVE_UP_MS (2 * MINUTE_MS)

enum { IN_FLIGHT_BYTES = 2 << 20 };

void reader_job_query(const struct reader *r, struct reader_query *out)
{
    *out = (struct reader_query){
        .flow.consumes = r->options.attached,
        .query = {.op = OP_JOBS,
                  .ticket = &r->options.ticket,
                  .jobs = {.flow = &out->flow, .seen = r->seen, .wait_ms = r->seen ? POLL_MS : 0}}};
}

static struct phrase key_of(const struct run *run)
{
    return phrase_of("%u/%u/%u", run->index, run->round, run->rank);
}

struct reader_run *reader_find(const struct reader *r, const struct run *run)
{
    return map_get(&r->runs, key_of(run).text);
}

static void update_run(struct reader *r, const struct job *job, const struct run *run)
{
    struct reader_run *p = reader_find(r, run);
    if (!p) {
        map_put(&r->runs, key_of(run).text, p = alloc_array(1, sizeof *p));
        VEC_PUSH(&r->unread, p);
    }
    p->run = *run;
    p->read.due_ms = 0;
    /* A scheduler that stores stdin gives it to every task and round, whichever run is named. */
    bool is_stored = run->files.output_stored && !job->invocation.terminal.rows;
    bool first = is_stored || (run->index == job->first_index && !run->rank);
    if (r->options.has_input && first && !r->input.to && run->state != STAGE_STARTING &&
        run->ending.cause != CAUSE_LAPSED)
        r->input.to = p;
    r->input.closed |= r->input.to == p && !is_stored && run->state == STAGE_ENDED;
    r->input.closed |= job_has_ended(job->state);
}

void reader_hear_job(struct reader *r, const struct reply *reply)
{
    const struct job *job = reply->jobs.items;
    r->seen = reply->last.jobs.version;
    r->ended = job_has_ended(job->state);
    r->several = selection_is_several(r->options.selection, job);
    VEC_EACH (run, &reply->runs)
        if (selection_has(r->options.selection, run))
            update_run(r, job, run);
}

static bool reads_side_by_side(const struct reader *r)
{
    return r->options.follow && r->several;
}

static bool takes_turns(const struct reader *r)
{
    return reads_side_by_side(r) && r->unread.n > r->options.reads_max;
}

static bool expects_changes(const struct reader *r)
{
    return r->options.follow && !r->ended;
}

static void end_line(struct reader *r, struct reader_run *p, enum stream s)
{
    if (!r->options.put)
        mixer_end(r->options.mixers[s], &p->inputs[s]);
}

static void leave_queue(struct reader *r, const struct reader_run *p)
{
    size_t at = 0;
    while (r->unread.items[at] != p)
        at++;
    VEC_REMOVE(&r->unread, at);
}

static void finish_run(struct reader *r, struct reader_run *p)
{
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        end_line(r, p, s);
    leave_queue(r, p);
}

/* The rounds of a lone task are read in order, and so is everything when it does not follow. */
static bool has_turn(const struct reader *r, const struct reader_run *p)
{
    if (!r->options.follow)
        return p == r->unread.items[0];
    for (size_t i = 0; !r->several && i < r->unread.n; i++)
        if (r->unread.items[i]->run.round < p->run.round)
            return false;
    return true;
}

static void ask_read(struct reader *r, struct reader_run *p, struct reader_query *out)
{
    const struct reader_options *o = &r->options;
    size_t most = CHUNK_MAX;
    if (reads_side_by_side(r))
        most = LESSER(IN_FLIGHT_BYTES / LESSER(r->unread.n, o->reads_max), o->chunk_max);
    int64_t wait_ms = takes_turns(r) ? TURN_MS : POLL_MS;
    *out = (struct reader_query){
        .run = p,
        .repeated = &p->read,
        .flow = {.out.offset = p->offsets[STREAM_OUT],
                 .err.offset = p->offsets[STREAM_ERR],
                 .most = (uint32_t)most,
                 .consumes = o->attached},
        .query = {.op = OP_READ,
                  .ticket = &o->ticket,
                  .stream = {.run = &p->run, .flow = &out->flow, .wait_ms = o->follow ? wait_ms : 0}}};
    r->n_reading++;
}

bool reader_next_read(struct reader *r, int64_t now_ms, struct reader_query *out)
{
    size_t at_once = reads_side_by_side(r) ? r->options.reads_max : 1;
    for (size_t i = 0; i < r->unread.n && r->n_reading < at_once; i++) {
        struct reader_run *p = r->unread.items[i];
        /* A scheduler that has just restarted takes every run to be starting, until its host has answered. */
        bool starting = p->run.state == STAGE_STARTING && r->options.follow;
        if (p->read.call)
            continue;
        if (p->run.ending.cause == CAUSE_LAPSED || (starting && !expects_changes(r))) {
            finish_run(r, p);
            i--;
        } else if (!starting && now_ms >= p->read.due_ms && has_turn(r, p)) {
            ask_read(r, p, out);
            return true;
        }
    }
    return false;
}

static void take_chunk(struct reader *r, struct reader_run *p, enum stream s, struct chunk chunk)
{
    const struct reader_options *o = &r->options;
    uint64_t dropped = less_or_zero(chunk.offset, p->offsets[s]);
    p->offsets[s] = GREATER(p->offsets[s], chunk.offset + chunk.data.size);
    if (o->hidden[s])
        return;
    if (dropped) {
        r->incomplete = true;
        end_line(r, p, s);
        o->note(o->context, &p->run, tell_dropped(s, dropped).text);
    }
    if (!chunk.data.size)
        return;
    if (o->put)
        o->put(o->context, &p->run, s, chunk);
    else if (!r->several)
        mixer_pass(o->mixers[s], chunk.data);
    else if (!mixer_add(o->mixers[s], &p->inputs[s], chunk.data))
        o->note(o->context, &p->run, tell_line_cut().text);
}

static enum read_result take_flow(struct reader *r, struct reader_run *p, const struct flow *flow)
{
    p->failing_ms = 0;
    take_chunk(r, p, STREAM_OUT, flow->out);
    take_chunk(r, p, STREAM_ERR, flow->err);
    size_t got = GREATER(flow->out.data.size, flow->err.data.size);
    /* A run that goes on may never stop writing, so a short chunk counts as its end so far. */
    bool caught_up = !flow->behind && got < (p->run.state == STAGE_ENDED ? 1 : CHUNK_MAX);
    return flow->complete || (!r->options.follow && caught_up) ? READ_FINISHED : READ_GOES_ON;
}

static enum read_result take_failure(struct reader *r, struct reader_run *p, const struct answer *a,
                                     int64_t now_ms)
{
    bool follow = r->options.follow, lost = p->run.ending.cause == CAUSE_LOST;
    if (!follow && p->run.state == STAGE_STARTING && a->outcome == OUTCOME_DONE)
        return READ_FINISHED;
    /* The host of a run that is followed has as long as the scheduler gives the run. */
    if (!p->failing_ms && (!follow || p->run.state == STAGE_ENDED))
        p->failing_ms = now_ms;
    bool too_long = p->failing_ms && now_ms - p->failing_ms >= GIVE_UP_MS;
    /* A busy scheduler says nothing about the host. */
    bool gives_up = a->obstacle == OBSTACLE_LIMIT ? !follow && too_long
                                                  : !follow || a->outcome > OUTCOME_DONE || lost || too_long;
    p->read.due_ms = gives_up ? 0 : now_ms + RETRY_MS;
    r->incomplete |= gives_up && !lost;
    return gives_up ? READ_MISSING : READ_GOES_ON;
}

enum read_result reader_hear_read(struct reader *r, struct reader_run *run, const struct answer *a,
                                  int64_t now_ms)
{
    r->n_reading--;
    run->read = (struct repeated_query){0};
    enum read_result result =
        a->stream.flow ? take_flow(r, run, a->stream.flow) : take_failure(r, run, a, now_ms);
    if (result != READ_GOES_ON) {
        finish_run(r, run);
    } else if (takes_turns(r)) {
        leave_queue(r, run);
        VEC_PUSH(&r->unread, run);
    }
    return result;
}

bool reader_next_feed(struct reader *r, int64_t now_ms, struct reader_query *out)
{
    struct reader_input *in = &r->input;
    bool resized = memcmp(&in->window, &in->window_confirmed, sizeof in->window) != 0;
    bool has_input = in->data.size || in->at_end;
    if (!in->to || in->closed || in->feed.call || now_ms < in->feed.due_ms || (!has_input && !resized))
        return false;
    in->window_sent = in->window;
    struct bytes data = bytes_of(&in->data);
    data.size = LESSER(data.size, CHUNK_MAX);
    *out = (struct reader_query){
        .run = in->to,
        .repeated = &in->feed,
        .flow = {.in = {in->offset, data},
                 .complete = in->at_end && data.size == in->data.size,
                 .window = in->window},
        .query = {.op = OP_FEED,
                  .ticket = &r->options.ticket,
                  .stream = {.run = &in->to->run, .flow = &out->flow, .wait_ms = has_input ? POLL_MS : 0}}};
    return true;
}

void reader_hear_feed(struct reader *r, const struct answer *a, int64_t now_ms)
{
    struct reader_input *in = &r->input;
    const struct flow *flow = a->stream.flow;
    in->feed = (struct repeated_query){.due_ms = flow ? 0 : now_ms + RETRY_MS};
    if (flow)
        in->window_confirmed = in->window_sent;
    in->closed |= a->outcome > OUTCOME_DONE || (flow && flow->complete);
    uint64_t taken = flow ? LESSER(less_or_zero(flow->in.offset, in->offset), in->data.size) : 0;
    buf_drop_front(&in->data, taken);
    in->offset += taken;
}

void reader_forget_calls(struct reader *r)
{
    VEC_EACH (p, &r->unread)
        (*p)->read.call = 0;
    r->input.feed.call = 0;
    r->n_reading = 0;
}

void reader_note_missing(const struct reader *r, const struct run *run, const char *reason)
{
    struct error note;
    error_format(&note, "output from %s/%s is missing: %s", run->place.site, run->place.host, reason);
    r->options.note(r->options.context, run, note.text);
}

bool reader_wants_input(const struct reader *r)
{
    return r->input.to && !r->input.closed && !r->input.at_end && !r->input.data.size;
}

bool reader_is_done(const struct reader *r)
{
    return !expects_changes(r) && !r->unread.n;
}

void reader_free(struct reader *r)
{
    VEC_EACH (p, &r->unread)
        for (enum stream s = 0; s < STREAM_COUNT; s++)
            buf_free(&(*p)->inputs[s].line);
    VEC_FREE(&r->unread);
    map_free_all(&r->runs);
    buf_free(&r->input.data);
}
