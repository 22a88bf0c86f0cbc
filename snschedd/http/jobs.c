/* The routes that submit, list, await, cancel and requeue jobs. */
#include <inttypes.h>
#include <string.h>

#include "common/api/job/jobs_json.h"
#include "common/api/lease/placement_json.h"
#include "common/os/clock.h"
#include "snschedd/http/request.h"
#include "snschedd/http/routes.h"

#define POLL_MS (10 * SECOND_MS)
#define WAIT_MS MINUTE_MS
/* Most jobs end on TERM at once, and the rest on KILL. One on a silent host is not waited for. */
#define CANCEL_MS (STOP_GRACE_MS + 2 * SECOND_MS)

struct job_wait {
    int64_t for_ms, until_ms;
};

static int read_submit(struct api_call *c, struct error *err)
{
    struct job_options *o = c->own;
    const struct api_key keys[] = {{0}};
    o->job.wait_ms = DAY_MS;
    return api_read_job(c, o, REQUEST_ALL, keys, err) < 0 ? -1 : api_check_job(c, o, err);
}

static json_t *show_submit(struct api_call *c)
{
    const struct job_options *o = c->own;
    const struct reply *r = &c->reply;
    if (r->last.queue.eta)
        return json_estimate(r);
    if (r->last.outcome == OUTCOME_REFUSED)
        return json_placement(&o->request.query, r);
    json_t *shown = json_submitted(o->job.id, &o->request.query);
    if (o->by_wall_ms && r->jobs.n)
        json_object_set_new(shown, "eta", json_eta(&r->jobs.items->queue_status.eta));
    return shown;
}

static int read_estimate(struct api_call *c, struct error *err)
{
    int result = read_submit(c, err);
    c->query.op = OP_ESTIMATE;
    return result;
}

static void free_submit(struct api_call *c)
{
    job_options_free(c->own);
}

struct job_filter {
    const char *search, *state;
};

static int parse_state(const char *text, void *out, struct error *err)
{
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        if (text_equal(text, job_state_name(state)))
            return parse_text(job_state_name(state), out, err);
    return error_set(err, "'%s' is not queued, running, done, failed or cancelled", text);
}

static int read_jobs(struct api_call *c, struct error *err)
{
    struct job_filter *f = c->own;
    const struct api_key keys[] = {
        {"search", parse_text, .out = &f->search},
        {"state", parse_state, .out = &f->state},
        {"id", parse_name, .out = c->ticket.id},
        {"owner", parse_owner, .out = c->ticket.owner},
        {"all", parse_bool, .out = &c->query.jobs.everyones},
        {.more = page_keys(&c->page)},
        {0},
    };
    if (api_read(c, keys, err) < 0)
        return -1;
    if (c->ticket.owner[0] && !c->ticket.id[0])
        return error_set(err, "owner goes with an id; all lists everyone's jobs");
    c->query.ticket = c->ticket.id[0] ? &c->ticket : NULL;
    return 0;
}

static struct cursor job_cursor(const void *row)
{
    const struct job *job = row;
    return cursor_of("%" PRId64 "/%s/%s", job->submitted_wall_ms, job->id, job->owner);
}

static struct cursor run_cursor(const void *row)
{
    const struct run *run = row;
    return cursor_of("%u/%u/%u", run->index, run->round, run->rank);
}

static bool passes(const struct job_filter *f, enum job_state state, const char *text)
{
    return (!f->state || text_equal(f->state, job_state_name(state))) &&
           (!f->search || strcasestr(text, f->search));
}

static bool job_passes(const struct job_filter *f, const struct job *job)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "%s %s %s", job->id, job->owner, job->queue.name);
    for (size_t i = 0; f->search && i < job->invocation.n_arguments; i++)
        buf_printf(&text, " %.*s", (int)job->invocation.arguments[i].size,
                   (const char *)job->invocation.arguments[i].data);
    return passes(f, job->state, text.data);
}

static enum job_state state_of_run(const struct run *run)
{
    if (run->state != STAGE_ENDED)
        return JOB_RUNNING;
    return ending_is_success(&run->ending)        ? JOB_DONE
           : run->ending.cause == CAUSE_CANCELLED ? JOB_CANCELLED
                                                  : JOB_FAILED;
}

/* With an id, the filter and the page are of its runs. */
static json_t *show_job(struct api_call *c)
{
    SCOPED(vec_free) VEC(struct run) runs = {0};
    VEC_EACH (run, &c->reply.runs)
        if (passes(c->own, state_of_run(run), phrase_of("%s/%s", run->place.site, run->place.host).text))
            VEC_PUSH(&runs, *run);
    struct span s = PAGE_SPAN(&c->page, &runs, run_cursor);
    json_t *job = json_job_with_runs(&c->reply, s.n ? runs.items + s.from : NULL, s.n);
    return page_mark(&c->page, &s, json_pack("{s:[o], s:b}", "jobs", job, "complete", true));
}

static json_t *show_jobs(struct api_call *c)
{
    struct reply *r = &c->reply;
    if (c->query.ticket)
        return show_job(c);
    size_t kept = 0;
    VEC_EACH (job, &r->jobs)
        if (job_passes(c->own, job))
            r->jobs.items[kept++] = *job;
    r->jobs.n = kept;
    VEC_SORT(&r->jobs, jobs_oldest_first);
    struct span s = PAGE_SPAN(&c->page, &r->jobs, job_cursor);
    return page_mark(&c->page, &s, json_jobs(s.n ? r->jobs.items + s.from : NULL, s.n, true));
}

static int read_job_name(struct api_call *c, const struct api_key *more, struct error *err)
{
    const struct api_key keys[] = {{"id", parse_name, c->ticket.id, .required = true},
                                   {"owner", parse_owner, .out = c->ticket.owner},
                                   {.more = more},
                                   {0}};
    c->query.ticket = &c->ticket;
    return api_keys_read(keys, c->input, err);
}

static int read_wait(struct api_call *c, struct error *err)
{
    struct job_wait *v = c->own;
    const struct api_key keys[] = {{"timeout", parse_duration, &v->for_ms, .unit = "s"}, {0}};
    v->for_ms = WAIT_MS;
    return read_job_name(c, keys, err);
}

static int read_cancel(struct api_call *c, struct error *err)
{
    ((struct job_wait *)c->own)->for_ms = CANCEL_MS;
    return read_job_name(c, NULL, err);
}

/* A poll brings only the runs that changed, so the last query asks for all. */
static void poll_job(struct api_call *c)
{
    const struct job_wait *v = c->own;
    int64_t left_ms = v->until_ms - clock_boot_ms();
    struct query q = {.op = OP_JOBS, .ticket = &c->ticket};
    if (!c->reply.jobs.n) {
        api_fail_as_replied(c);
    } else if (job_has_ended(c->reply.jobs.items->state) || left_ms <= 0) {
        api_ask(c, q, api_conclude);
    } else {
        q.jobs.seen = c->reply.last.jobs.version;
        q.jobs.wait_ms = LESSER(left_ms, POLL_MS);
        api_ask(c, q, poll_job);
    }
}

static void start_wait(struct api_call *c)
{
    struct job_wait *v = c->own;
    v->until_ms = clock_boot_ms() + v->for_ms;
    api_ask(c, c->query, poll_job);
}

static json_t *show_wait(struct api_call *c)
{
    c->status = job_has_ended(c->reply.jobs.items->state) ? 200 : 202;
    return json_job_in_full(&c->reply);
}

static json_t *show_cancel(struct api_call *c)
{
    return json_cancelled(c->reply.jobs.items);
}

static int read_cancel_all(struct api_call *c, struct error *err)
{
    const struct api_key keys[] = {{"owner", parse_owner, .out = c->ticket.owner}, {0}};
    TEXT_COPY(c->ticket.id, "all");
    c->query.ticket = &c->ticket;
    return api_keys_read(keys, c->input, err);
}

static json_t *show_cancel_all(struct api_call *c)
{
    return json_cancelled_all(c->reply.count, true);
}

static int read_requeue(struct api_call *c, struct error *err)
{
    const struct api_key keys[] = {{"failed", parse_bool, .out = &c->query.requeue.failed}, {0}};
    return read_job_name(c, keys, err);
}

static json_t *show_requeue(struct api_call *c)
{
    return c->reply.last.outcome == OUTCOME_REFUSED ? json_failure(c->reply.last.text)
                                                    : json_requeued(c->ticket.id, c->reply.count);
}

const struct api_route job_routes[] = {
    {"POST", "/v1/submit", OP_SUBMIT, read_submit, show_submit, .size = sizeof(struct job_options),
     free_submit},
    {"POST", "/v1/estimate", OP_ESTIMATE, read_estimate, show_submit, .size = sizeof(struct job_options),
     free_submit},
    {"GET", "/v1/jobs", OP_JOBS, read_jobs, show_jobs, .size = sizeof(struct job_filter)},
    {"GET", "/v1/wait", OP_JOBS, read_wait, show_wait, start_wait, .size = sizeof(struct job_wait)},
    {"POST", "/v1/cancel", OP_CANCEL, read_cancel, show_cancel, start_wait, .size = sizeof(struct job_wait)},
    {"POST", "/v1/cancel/all", OP_CANCEL_ALL, read_cancel_all, .show = show_cancel_all},
    {"POST", "/v1/requeue", OP_REQUEUE, read_requeue, .show = show_requeue},
    {0},
};
