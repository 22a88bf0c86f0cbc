/* The routes that answer with a job's output. */
#include "common/api/lease/placement_json.h"
#include "snschedd/http/output.h"
#include "snschedd/http/request.h"
#include "snschedd/http/routes.h"

struct run_call {
    struct output output;
    struct job_options job;
};

static int parse_format(const char *text, void *out, struct error *err)
{
    *(bool *)out = text_equal(text, "events");
    return *(bool *)out || text_equal(text, "text") ? 0 : error_set(err, "'%s' is not text or events", text);
}

static int parse_stream(const char *text, void *out, struct error *err)
{
    bool *hidden = out;
    hidden[STREAM_OUT] = text_equal(text, "stderr");
    hidden[STREAM_ERR] = text_equal(text, "stdout");
    return hidden[STREAM_OUT] || hidden[STREAM_ERR] ? 0
                                                    : error_set(err, "'%s' is not stdout or stderr", text);
}

static int parse_input(const char *text, void *out, struct error *err)
{
    (void)err;
    buf_printf(out, "%s", text);
    return 0;
}

static int read_logs(struct api_call *c, struct error *err)
{
    struct output *o = c->own;
    const struct api_key keys[] = {
        {"id", parse_name, c->ticket.id, .required = true},
        {"owner", parse_owner, .out = c->ticket.owner},
        {"follow", parse_bool, .out = &o->reader.options.follow},
        {"task", parse_selected, .out = &o->reader.options.selection.index},
        {"rank", parse_selected, .out = &o->reader.options.selection.rank},
        {"stream", parse_stream, .out = o->reader.options.hidden},
        {"format", parse_format, .out = &o->events},
        {0},
    };
    o->reader.options.selection = (struct selection){EVERY, EVERY};
    return api_read(c, keys, err);
}

static int read_run(struct api_call *c, struct error *err)
{
    struct run_call *r = c->own;
    struct output *o = &r->output;
    const struct api_key keys[] = {
        {"stdin", parse_input, .out = &o->reader.input.data},
        {"stream", parse_stream, .out = o->reader.options.hidden},
        {"format", parse_format, .out = &o->events},
        {0},
    };
    *o =
        (struct output){.events = true,
                        .reader = {.options = {.selection = {EVERY, EVERY}, .follow = true, .attached = true},
                                   .input.at_end = true}};
    if (api_read_job(c, &r->job, REQUEST_ALL, keys, err) < 0 || api_check_job(c, &r->job, err) < 0)
        return -1;
    r->job.job.invocation.attached = true;
    r->job.job.invocation.has_input = o->reader.options.has_input = o->reader.input.data.size > 0;
    c->ticket = r->job.ticket;
    return 0;
}

static void follow_if_taken(struct api_call *c)
{
    const struct run_call *r = c->own;
    if (c->reply.last.outcome == OUTCOME_REFUSED) {
        api_answer(c, 409, json_placement(&r->job.request.query, &c->reply));
        return;
    }
    http_add_header(c->http, "Ogive-Job", c->ticket.id);
    output_start(c);
}

static void start_run(struct api_call *c)
{
    api_ask(c, c->query, follow_if_taken);
}

static void free_run(struct api_call *c)
{
    output_free(c);
    job_options_free(&((struct run_call *)c->own)->job);
}

const struct api_route output_routes[] = {
    {"GET", "/v1/logs", OP_READ, read_logs, .start = output_start, sizeof(struct output), output_free},
    {"POST", "/v1/run", OP_SUBMIT, read_run, .start = start_run, sizeof(struct run_call), free_run},
    {0},
};
