#include "snschedd/http/output.h"

#include <openssl/evp.h>

#include "common/api/job/jobs_json.h"
#include "common/os/clock.h"

#define RETRY_MS 250

/* Even as escaped JSON, all that is in flight stays well under HTTP_BACKLOG_MAX. */
enum { READS_MAX = 16, BACKLOG_BYTES = 256 << 10, UNSENT_MAX = 1 << 20, HELD_MAX = 32 << 20 };

static api_step advance;

static json_t *json_run_key(const struct run *run)
{
    return json_pack("{s:I, s:I, s:I}", "index", (json_int_t)run->index, "round", (json_int_t)run->round,
                     "rank", (json_int_t)run->rank);
}

static json_t *json_base64(struct bytes data)
{
    SCOPED_FREE uint8_t *text = alloc_array(4 * (data.size / 3 + 1) + 1, 1);
    EVP_EncodeBlock(text, data.data, (int)data.size);
    return json_string((const char *)text);
}

static void put_event(void *context, const struct run *run, enum stream s, struct chunk chunk)
{
    json_t *o = json_run_key(run), *text = json_stringn((const char *)chunk.data.data, chunk.data.size);
    json_object_update_new(o, json_pack("{s:s, s:I, s:o}", "stream", s == STREAM_OUT ? "stdout" : "stderr",
                                        "offset", (json_int_t)chunk.offset, text ? "text" : "base64",
                                        text ? text : json_base64(chunk.data)));
    api_stream(context, true, advance);
    api_event(context, "output", o);
}

static void put_note(void *context, const struct run *run, const char *text)
{
    struct api_call *c = context;
    struct output *o = c->own;
    api_stream(c, o->events, advance);
    if (o->events) {
        json_t *note = json_run_key(run);
        json_object_set_new(note, "note", json_string(text));
        api_event(c, "note", note);
    } else if (!o->reader.options.hidden[STREAM_ERR]) {
        mixer_say(&o->text, text);
    }
}

/* Writes what the client has room for. Returns whether that was all. */
static bool send_text(struct api_call *c)
{
    struct output *o = c->own;
    struct buf *text = &o->text.out;
    size_t size = LESSER(text->size - o->text_sent, less_or_zero(UNSENT_MAX, api_backlog(c)));
    api_write(c, (struct bytes){(const uint8_t *)buf_text(text) + o->text_sent, size});
    o->text_sent += size;
    if (o->text_sent < text->size)
        return false;
    buf_free(text);
    o->text_sent = 0;
    return true;
}

static void advance_when_due(struct api_call *c, const struct repeated_query *q)
{
    if (q->due_ms)
        api_pause(c, q->due_ms - clock_boot_ms(), advance, NULL);
    advance(c);
}

static void hear_read(struct api_call *c)
{
    struct output *o = c->own;
    struct reader_run *run = c->subject;
    const struct answer *a = &c->reply.last;
    enum read_result result = reader_hear_read(&o->reader, run, a, clock_boot_ms());
    if (result == READ_MISSING && (a->outcome == OUTCOME_DENIED || (!c->stream && o->reader.runs.n == 1))) {
        api_fail_as_replied(c);
        return;
    }
    if (result == READ_MISSING)
        reader_note_missing(&o->reader, &run->run, a->text);
    if (o->text.out.size || (a->stream.flow && o->reader.options.follow))
        api_stream(c, o->events, advance);
    advance_when_due(c, &run->read);
}

static void hear_feed(struct api_call *c)
{
    struct output *o = c->own;
    reader_hear_feed(&o->reader, &c->reply.last, clock_boot_ms());
    advance_when_due(c, &o->reader.input.feed);
}

static void ask_for_job_again(struct api_call *c)
{
    ((struct output *)c->own)->asking_for_job = false;
    advance(c);
}

/* An attached client gets even what the store has no room for. */
static void tell_of_loss(struct api_call *c)
{
    const struct reader_options *options = &((struct output *)c->own)->reader.options;
    uint64_t lost = 0;
    VEC_EACH (run, &c->reply.runs)
        lost += selection_has(options->selection, run) ? run->files.output_lost : 0;
    if (lost && !c->stream && !options->attached && c->status != 206) {
        c->status = 206;
        http_add_header(c->http, "Ogive-Output-Lost", phrase_of("%llu", (unsigned long long)lost).text);
    }
}

static void hear_job(struct api_call *c)
{
    struct output *o = c->own;
    const struct job *job = c->reply.jobs.items;
    struct error err;
    if (!job && c->stream && c->reply.last.outcome == OUTCOME_FAILED) {
        api_pause(c, RETRY_MS, ask_for_job_again, NULL);
        return;
    }
    if (!job) {
        api_fail_as_replied(c);
        return;
    }
    if (selection_check(o->reader.options.selection, job, &err) < 0) {
        api_fail(c, 400, "%s", err.text);
        return;
    }
    reader_hear_job(&o->reader, &c->reply);
    tell_of_loss(c);
    json_decref(o->job);
    o->job = json_job(job);
    o->failure = o->reader.ended && job->state != JOB_DONE ? tell_outcome(job) : (struct sentence){""};
    /* For another's job a first read must tell whether this is a 403. */
    if (o->reader.options.follow && (!c->ticket.owner[0] || !o->reader.unread.n))
        api_stream(c, o->events, advance);
    ask_for_job_again(c);
}

static void ask_for_job(struct api_call *c)
{
    struct output *o = c->own;
    struct reader_query q;
    reader_job_query(&o->reader, &q);
    o->asking_for_job = true;
    api_try(c, q.query, hear_job, NULL);
}

static void ask_run(struct api_call *c, struct reader_query *q, api_step *then)
{
    if (!c->stream)
        q->query.stream.wait_ms = 0; /* The client is still waiting for the status line. */
    q->repeated->call = 1;
    api_try(c, q->query, then, q->run);
}

static void finish(struct api_call *c)
{
    struct output *o = c->own;
    api_stream(c, o->events, NULL);
    if (o->events)
        api_event(c, "end", json_incref(o->job));
    else if (o->reader.options.attached && o->failure.text[0])
        put_note(c, NULL, o->failure.text); /* Text has no other way to tell the job's status. */
    api_write(c, bytes_of(&o->text.out));
    /* Where neither the status nor a note has told of a gap, the answer must not look whole. */
    if (o->reader.incomplete && !o->events && o->reader.options.hidden[STREAM_ERR] && c->status != 206) {
        c->stream = STREAM_FILE;
        api_fail(c, 502, "some of the output is missing");
        return;
    }
    api_end(c);
}

static void advance(struct api_call *c)
{
    struct output *o = c->own;
    struct reader *r = &o->reader;
    struct reader_query q;
    if (api_is_over(c))
        return;
    if (r->options.follow && !r->ended && !o->asking_for_job)
        ask_for_job(c);
    if (reader_next_feed(r, clock_boot_ms(), &q))
        ask_run(c, &q, hear_feed);
    if (!send_text(c))
        return;
    while (api_backlog(c) < BACKLOG_BYTES && reader_next_read(r, clock_boot_ms(), &q))
        ask_run(c, &q, hear_read);
    if (reader_is_done(r))
        finish(c);
}

void output_start(struct api_call *c)
{
    struct output *o = c->own;
    struct reader_options *options = &o->reader.options;
    options->ticket = c->ticket;
    options->reads_max = READS_MAX;
    options->chunk_max = CHUNK_MAX / READS_MAX;
    options->mixers[STREAM_OUT] = options->mixers[STREAM_ERR] = &o->text;
    options->put = o->events ? put_event : NULL;
    options->note = put_note;
    options->context = c;
    o->text.held_max = HELD_MAX;
    ask_for_job(c);
}

void output_free(struct api_call *c)
{
    struct output *o = c->own;
    reader_free(&o->reader);
    buf_free(&o->text.out);
    json_decref(o->job);
}
