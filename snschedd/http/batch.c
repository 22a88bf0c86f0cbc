/* A batch: the scheduler surveys the hosts and plans, as the command would, and then submits to itself. */
#include "common/api/job/jobs_json.h"
#include "common/api/job/layout_json.h"
#include "common/api/lease/placement_json.h"
#include "snschedd/http/request.h"
#include "snschedd/http/routes.h"

struct batch_call {
    struct job_options job;
    struct tasks tasks;
    const struct planner *planner;
    uint64_t bytes_per_work;
    bool dry_run;
    const struct reply *fitting;
    struct batch_hosts batch_hosts;
    struct layout layout;
    struct step_page page;
};

static int read_task(json_t *row, struct tasks *t, struct error *err)
{
    const char *command = NULL, *argument = NULL;
    int64_t work_ms = 0;
    struct blob_ref inputs = {0};
    const struct api_key keys[] = {
        {"work", parse_duration, &work_ms, .unit = "s", .required = true},
        {"command", parse_text, .out = &command},
        {"argument", parse_text, .out = &argument},
        {"inputs", parse_tree_name, .out = &inputs},
        {0},
    };
    if (api_keys_read(keys, row, err) < 0)
        return -1;
    if (command && argument)
        return error_set(err, "give command or argument, not both");
    if (t->steps.n && t->has_commands != (command != NULL))
        return error_set(err, "give a command to every task, or to none");
    t->has_commands = command;
    if (tasks_add(t, (double)work_ms / SECOND_MS, command ? command : argument, err) < 0)
        return -1;
    t->steps.items[t->steps.n - 1].inputs = inputs;
    return 0;
}

static int read_batch(struct api_call *c, struct error *err)
{
    struct batch_call *b = c->own;
    struct job_options *o = &b->job;
    json_t *tasks = NULL;
    const struct api_key keys[] = {
        {"tasks", .out = &tasks, .shape = KEY_JSON, .required = true},
        {"site", parse_name, .out = o->request.query.site},
        {"proven", parse_bool, .out = &o->request.request.proven},
        {"policy", parse_planner, .out = &b->planner},
        {"input_per_work", parse_bytes, &b->bytes_per_work, .unit = "B"},
        {"dry_run", parse_bool, .out = &b->dry_run},
        {0},
    };
    b->planner = &planner_ogive;
    o->job.wait_ms = DAY_MS;
    if (api_read_job(c, o, REQUEST_DEMAND | REQUEST_LABELS, keys, err) < 0)
        return -1;
    c->only_looks = b->dry_run && !o->by_wall_ms;
    if (!json_array_size(tasks))
        return error_set(err, "tasks: write a list, like [{\"work\": 60, \"command\": \"./frame 1\"}]");
    for (size_t i = 0; i < json_array_size(tasks); i++)
        if (read_task(json_array_get(tasks, i), &b->tasks, err) < 0)
            return error_wrap(err, "tasks: item %zu", i);
    if (b->tasks.has_commands && o->arguments.n)
        return error_set(err, "each task has a command, so leave out the one at the top");
    if (!b->tasks.has_commands && !o->arguments.n && !b->dry_run)
        return error_set(err, "command is missing; give one to each task, or one for all");
    return tasks_shape_job(&b->tasks, o, err) < 0 ? -1 : api_check_job(c, o, err);
}

static void upload(struct api_call *c)
{
    struct batch_call *b = c->own;
    struct query q = c->query;
    q.submit.steps = &b->page;
    if (b->dry_run || c->reply.last.outcome == OUTCOME_REFUSED ||
        !tasks_next_page(&b->tasks, b->job.job.id, &b->page))
        api_conclude(c);
    else
        api_ask(c, q, upload);
}

static void plan(struct api_call *c)
{
    struct batch_call *b = c->own;
    b->layout = layout_make(b->planner, &b->batch_hosts, &b->tasks);
    c->is_long = true;
    reply_free(&c->reply);
}

static api_step survey;

static void hear_host(struct api_call *c)
{
    struct batch_call *b = c->own;
    if (c->reply.last.obstacle == OBSTACLE_LIMIT) {
        api_fail_as_replied(c);
        return;
    }
    batch_hosts_hear(&b->batch_hosts, &b->job.request.request, b->tasks.steps.n, b->bytes_per_work,
                     c->reply.explanation);
    survey(c);
}

static void survey(struct api_call *c)
{
    struct batch_call *b = c->own;
    struct query q;
    struct error err;
    if (batch_hosts_next(&b->batch_hosts, &b->job.request.request, b->tasks.steps.n, &q))
        api_try(c, q, hear_host, NULL);
    else if (batch_hosts_end(&b->batch_hosts, &err) < 0)
        api_fail(c, 409, "%s", err.text);
    else if (layout_check(b->planner, &b->batch_hosts, b->tasks.steps.n, &err) < 0)
        api_fail(c, 400, "%s", err.text);
    else
        api_work(c, LANE_COMPUTING, plan, upload);
}

static void hear_hosts(struct api_call *c)
{
    struct batch_call *b = c->own;
    batch_hosts_begin(&b->batch_hosts, b->fitting, &c->reply);
    survey(c);
}

static void hear_match(struct api_call *c)
{
    struct batch_call *b = c->own;
    struct query hosts = {.op = OP_HOSTS};
    TEXT_COPY(hosts.site, c->query.site);
    if (c->reply.last.outcome == OUTCOME_REFUSED) {
        api_conclude(c);
        return;
    }
    b->fitting = api_keep(c);
    api_ask(c, hosts, hear_hosts);
}

static void match(struct api_call *c)
{
    const struct batch_call *b = c->own;
    struct query q = b->job.request.query;
    q.op = OP_MATCH;
    q.search = (struct search_query){.every_host = true};
    api_ask(c, q, hear_match);
}

/* One that is under way keeps its plan. Submitting it is what tells whether it is the same job. */
static void hear_job(struct api_call *c)
{
    const struct job *job = c->reply.jobs.items;
    (job && (job->started_wall_ms || job_has_ended(job->state)) ? api_ask_and_show : match)(c);
}

static void start_batch(struct api_call *c)
{
    struct batch_call *b = c->own;
    if (b->job.by_wall_ms && b->dry_run) {
        c->query.op = OP_ESTIMATE;
        api_ask_and_show(c);
    } else if (b->job.by_wall_ms) {
        tasks_leave_unplanned(&b->tasks);
        upload(c);
    } else if (b->dry_run || c->query.fresh) {
        match(c);
    } else {
        api_try(c, (struct query){.op = OP_JOBS, .ticket = c->query.ticket}, hear_job, NULL);
    }
}

static json_t *show_batch(struct api_call *c)
{
    const struct batch_call *b = c->own;
    if (c->reply.last.queue.eta)
        return json_estimate(&c->reply);
    if (c->reply.last.outcome == OUTCOME_REFUSED)
        return json_placement(&b->job.request.query, &c->reply);
    json_t *o = b->layout.plan ? json_layout(&b->layout) : json_pack("{s:b}", "ok", true);
    if (!b->dry_run)
        json_object_set_new(o, "id", json_string(b->job.job.id));
    if (b->job.by_wall_ms && c->reply.jobs.n)
        json_object_set_new(o, "eta", json_eta(&c->reply.jobs.items->queue_status.eta));
    return o;
}

static void free_batch(struct api_call *c)
{
    struct batch_call *b = c->own;
    layout_free(&b->layout);
    batch_hosts_free(&b->batch_hosts);
    tasks_free(&b->tasks);
    job_options_free(&b->job);
}

const struct api_route batch_routes[] = {
    {"POST", "/v1/batch", OP_SUBMIT, read_batch, show_batch, start_batch, sizeof(struct batch_call),
     free_batch},
    {0},
};
