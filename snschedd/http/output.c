#include "snschedd/http/output.h"

#include <string.h>

#include "common/api/job/jobs_json.h"
#include "common/os/clock.h"

#define POLL_MS (10 * SECOND_MS)
#define RETRY_MS 250
#define TURN_MS 100                /* For each run, when there are more than can be read at once. */
#define GIVE_UP_MS (2 * MINUTE_MS) /* On the output of a run that has ended. */

/* Even as escaped JSON, all that is in flight stays well under HTTP_BACKLOG_MAX. */
enum { READS_MAX = 16, BACKLOG_BYTES = 256 << 10 };

static size_t reads_at_once(const struct output *o)
{
    return o->follow && o->company ? READS_MAX : 1;
}

static uint32_t chunk_size(const struct output *o)
{
    return (uint32_t)(CHUNK_MAX / reads_at_once(o));
}

static void leave_queue(struct output *o, const struct output_part *p)
{
    size_t at = 0;
    while (o->unread.items[at] != p)
        at++;
    VEC_REMOVE(&o->unread, at);
}

static void resume_part(struct api_call *c)
{
    ((struct output_part *)c->subject)->busy = false;
    ((struct output *)c->own)->reading--;
    output_pump(c);
}

static bool is_hopeless(const struct output *o, struct output_part *p, const struct answer *a)
{
    int64_t now_ms = clock_boot_ms();
    p->failing_ms = p->run.state != STAGE_ENDED ? 0 : p->failing_ms ? p->failing_ms : now_ms;
    if (a->obstacle == OBSTACLE_LIMIT)
        return false;
    return !o->follow || a->outcome > OUTCOME_DONE ||
           (p->failing_ms && (p->run.ending.cause == CAUSE_LOST || now_ms - p->failing_ms >= GIVE_UP_MS));
}

static void hear_failure(struct api_call *c, struct output_part *p)
{
    struct output *o = c->own;
    const struct answer *a = &c->reply.last;
    if (!is_hopeless(o, p, a)) {
        api_pause(c, RETRY_MS, resume_part, p);
        return;
    }
    if (a->outcome == OUTCOME_DENIED || (!c->stream && o->parts.n == 1)) {
        api_fail_as_replied(c);
        return;
    }
    struct error why;
    error_format(&why, "output from %s/%s is missing: %.300s", p->run.place.site, p->run.place.host, a->text);
    output_flush(c, p);
    output_note(c, p, why.text);
    leave_queue(o, p);
    resume_part(c);
}

static void hear_read(struct api_call *c)
{
    struct output *o = c->own;
    struct output_part *p = c->subject;
    const struct flow *got = c->reply.last.stream.flow;
    if (!got) {
        hear_failure(c, p);
        return;
    }
    p->failing_ms = 0;
    if (o->follow)
        api_stream(c, o->events, output_pump);
    output_put(c, p, STREAM_OUT, got->out);
    output_put(c, p, STREAM_ERR, got->err);
    size_t most = GREATER(got->out.data.size, got->err.data.size);
    if (got->complete || (!o->follow && most < (p->run.state == STAGE_ENDED ? 1 : chunk_size(o)))) {
        output_flush(c, p);
        leave_queue(o, p);
    } else if (o->follow && o->company && o->unread.n > READS_MAX) {
        leave_queue(o, p);
        VEC_PUSH(&o->unread, p);
    }
    resume_part(c);
}

static void read_part(struct api_call *c, struct output_part *p)
{
    struct output *o = c->own;
    struct flow flow = {.out.offset = p->offsets[STREAM_OUT],
                        .err.offset = p->offsets[STREAM_ERR],
                        .most = chunk_size(o),
                        .consumes = o->attached};
    int64_t wait_ms = !o->follow || !c->stream                ? 0
                      : o->company && o->unread.n > READS_MAX ? TURN_MS
                                                              : POLL_MS;
    p->busy = true;
    o->reading++;
    api_try(c,
            (struct query){.op = OP_READ,
                           .ticket = &c->ticket,
                           .stream.run = &p->run,
                           .stream.flow = &flow,
                           .stream.wait_ms = wait_ms},
            hear_read, p);
}

static api_step feed;

static void hear_fed(struct api_call *c)
{
    struct output *o = c->own;
    const struct answer *a = &c->reply.last;
    const struct output_part *p = c->subject;
    if (a->outcome > OUTCOME_DONE || (a->stream.flow && a->stream.flow->complete) ||
        p->run.state == STAGE_ENDED)
        return;
    if (a->stream.flow)
        o->input_offset = LESSER(GREATER(a->stream.flow->in.offset, o->input_offset), strlen(o->input));
    api_pause(c, a->stream.flow ? 0 : RETRY_MS, feed, c->subject);
}

static void feed(struct api_call *c)
{
    const struct output *o = c->own;
    struct output_part *p = c->subject;
    const char *rest = o->input + o->input_offset;
    size_t size = strnlen(rest, CHUNK_MAX);
    struct flow flow = {.in = {o->input_offset, {(const uint8_t *)rest, size}}, .complete = !rest[size]};
    api_try(c,
            (struct query){.op = OP_FEED,
                           .ticket = &c->ticket,
                           .stream.run = &p->run,
                           .stream.flow = &flow,
                           .stream.wait_ms = POLL_MS},
            hear_fed, p);
}

static void note_run(struct api_call *c, const struct run *run)
{
    struct output *o = c->own;
    struct phrase key = phrase_of("%u/%u/%u", run->index, run->round, run->rank);
    struct output_part *p = map_get(&o->parts, key.text);
    if (!p) {
        map_put(&o->parts, key.text, p = alloc_array(1, sizeof *p));
        VEC_PUSH(&o->unread, p);
    }
    p->run = *run;
    if (o->input && !o->fed && run->index == o->first_index && !run->rank && run->state != STAGE_STARTING &&
        run->ending.cause != CAUSE_LAPSED) {
        o->fed = true;
        api_pause(c, 0, feed, p);
    }
}

static void look_again(struct api_call *c)
{
    ((struct output *)c->own)->looking = false;
    output_pump(c);
}

static void hear_job(struct api_call *c)
{
    struct output *o = c->own;
    const struct job *job = c->reply.jobs.items;
    struct error err;
    if (!job && c->stream && c->reply.last.outcome == OUTCOME_FAILED) {
        api_pause(c, RETRY_MS, look_again, NULL);
        return;
    }
    if (!job) {
        api_fail_as_replied(c);
        return;
    }
    if (selection_check(o->selection, job, &err) < 0) {
        api_fail(c, 400, "%s", err.text);
        return;
    }
    json_decref(o->job);
    o->job = json_job(job);
    o->ended = job_has_ended(job->state);
    o->failure = o->ended && job->state != JOB_DONE ? tell_outcome(job) : (struct sentence){""};
    o->company = selection_is_several(o->selection, job);
    o->first_index = job->first_index;
    o->seen = c->reply.last.jobs.version;
    VEC_EACH (run, &c->reply.runs)
        if (selection_has(o->selection, run))
            note_run(c, run);
    /* For another's job a first read must tell whether this is a 403. */
    if (o->follow && (!c->ticket.owner[0] || !o->unread.n))
        api_stream(c, o->events, output_pump);
    look_again(c);
}

void output_look(struct api_call *c)
{
    struct output *o = c->own;
    struct flow attached = {.consumes = o->attached};
    o->looking = true;
    api_try(c,
            (struct query){.op = OP_JOBS,
                           .ticket = &c->ticket,
                           .jobs.flow = &attached,
                           .jobs.seen = o->seen,
                           .jobs.wait_ms = o->seen ? POLL_MS : 0},
            hear_job, NULL);
}

void output_pump(struct api_call *c)
{
    struct output *o = c->own;
    bool last = o->ended || !o->follow;
    if (api_is_over(c))
        return;
    if (!last && !o->looking)
        output_look(c);
    if (!output_send(c))
        return;
    for (size_t i = 0; i < o->unread.n && o->reading < reads_at_once(o) && api_backlog(c) < BACKLOG_BYTES;
         i++) {
        struct output_part *p = o->unread.items[i];
        bool starting = p->run.state == STAGE_STARTING;
        if (!p->busy && (p->run.ending.cause == CAUSE_LAPSED || (starting && last)))
            VEC_REMOVE(&o->unread, i--);
        else if (!p->busy && !starting)
            read_part(c, p);
    }
    if (!last || o->unread.n)
        return;
    api_stream(c, o->events, NULL);
    if (o->events)
        api_event(c, "end", json_incref(o->job));
    else if (o->attached && o->failure.text[0])
        output_note(c, NULL, o->failure.text); /* Text has no other way to tell the job's status. */
    api_write(c, bytes_of(&o->text.out));
    api_end(c);
}

void output_free(struct api_call *c)
{
    struct output *o = c->own;
    VEC_EACH (p, &o->unread)
        for (enum stream s = 0; s < STREAM_COUNT; s++)
            buf_free(&(*p)->inputs[s].line);
    buf_free(&o->text.out);
    VEC_FREE(&o->unread);
    map_free_all(&o->parts);
    json_decref(o->job);
}
