#include <unistd.h>

#include "client/commands/batch/layout.h"
#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/piped.h"
#include "client/commands/job/promise.h"
#include "client/commands/job/receive.h"
#include "client/commands/job/send.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

enum { PROGRESS_STEPS = 10 };

struct batch_run {
    struct client client;
    struct job_options job;
    const char *path;
    const struct planner *planner;
    uint64_t bytes_per_work;
    bool dry_run, detach, all;
    struct tasks tasks;
    struct sending sending;
    struct batch_hosts batch_hosts;
    int64_t started_ms;
    uint32_t shown_step;
};

static int upload(struct batch_run *b)
{
    int status = STATUS_DONE;
    for (struct step_page page = {0};
         status == STATUS_DONE && tasks_next_page(&b->tasks, b->job.ticket.id, &page);) {
        b->job.query.submit.steps = &page;
        status = job_submit(&b->client, &b->job);
        b->job.query.submit.steps = NULL;
    }
    return status;
}

/* A terminal gets one line that changes, and a file a line for each tenth. */
static void show_progress(void *context, const struct job *job)
{
    struct batch_run *b = context;
    const uint32_t *n = job->tasks;
    uint32_t ended = job_size(job) - n[JOB_QUEUED] - n[JOB_RUNNING],
             step = PROGRESS_STEPS * ended / job_size(job);
    bool terminal = isatty(STDERR_FILENO);
    if (!terminal && step == b->shown_step)
        return;
    b->shown_step = step;
    fprintf(stderr, "%s%u of %u done, %u failed, %u running, after %s%s", terminal ? "\r" : "", n[JOB_DONE],
            job_size(job), ended - n[JOB_DONE], n[JOB_RUNNING],
            format_duration((clock_boot_ms() - b->started_ms) / 100 * 100).text,
            !terminal                   ? "\n"
            : job_has_ended(job->state) ? "\033[K\n"
                                        : "\033[K");
}

/* Takes over `shown`, which is NULL without --json. */
static int follow_to_end(struct batch_run *b, json_t *shown, const char *news)
{
    struct client *c = &b->client;
    struct following how = {
        .ticket = b->job.ticket, .until_ms = NEVER, .progress = show_progress, .context = b};
    SCOPED(reply_free) struct reply r = {0};
    int status = STATUS_DONE;
    if (!shown)
        printf("Job %s %s.\n", how.ticket.id, news);
    fflush(stdout);
    if (!b->detach)
        status = follow_job(c, &how, &status) ? job_fetch(c, &how.ticket, &r) : STATUS_FAILED;
    bool fetched = !r.jobs.n || receive_after_job(c, &b->job, &r.jobs.items->stored) == STATUS_DONE;
    if (shown && status == STATUS_DONE) {
        json_object_set_new(shown, "id", json_string(how.ticket.id));
        if (r.jobs.n) {
            json_object_set_new(shown, "ok", json_boolean(r.jobs.items->state == JOB_DONE && fetched));
            json_object_set_new(shown, "job", json_job(r.jobs.items));
        }
        json_print(json_incref(shown));
    }
    if (r.jobs.n && r.jobs.items->state != JOB_DONE)
        status = complain(STATUS_FAILED, "%s", tell_outcome(r.jobs.items).text);
    json_decref(shown);
    return fetched ? status : STATUS_FAILED;
}

/* A batch that has started keeps its plan. Its own tasks may leave no room for a new one. */
static bool is_under_way(struct batch_run *b)
{
    SCOPED(reply_free) struct reply r = {0};
    struct error ignored;
    return !b->job.query.fresh &&
           client_try(&b->client, (struct query){.op = OP_JOBS, .ticket = &b->job.ticket}, &r, &ignored) ==
               0 &&
           r.jobs.n && (r.jobs.items->started_wall_ms || job_has_ended(r.jobs.items->state));
}

/* The scheduler checks on submission that it is the same job. */
static int rejoin(struct batch_run *b)
{
    int status = job_submit(&b->client, &b->job);
    b->started_ms = clock_boot_ms();
    return status ? status
                  : follow_to_end(b, b->client.json ? json_pack("{s:b}", "ok", true) : NULL,
                                  "was submitted before, and keeps its plan");
}

static int plan_and_run(struct batch_run *b)
{
    struct client *c = &b->client;
    int status = b->dry_run ? STATUS_DONE : job_choose_scheduler(c, &b->job);
    if (!status && !b->dry_run)
        status = sending_send(&b->sending, c, &b->job, &b->tasks);
    if (!status && !b->dry_run && is_under_way(b))
        return rejoin(b);
    if (status || (status = batch_hosts_survey(c, &b->job.request.query, b->tasks.steps.n, b->bytes_per_work,
                                               &b->batch_hosts)))
        return status;
    struct error err;
    if (layout_check(b->planner, &b->batch_hosts, b->tasks.steps.n, &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    SCOPED(layout_free) struct layout layout = layout_make(b->planner, &b->batch_hosts, &b->tasks);
    json_t *shown = c->json ? json_layout(&layout) : NULL;
    if (!shown)
        print_layout(&layout, b->all);
    b->started_ms = clock_boot_ms();
    if (!b->dry_run && (status = upload(b)) == STATUS_DONE)
        return follow_to_end(b, shown, "has started, and goes on if you leave");
    if (shown && b->dry_run)
        json_print(json_incref(shown));
    json_decref(shown);
    return status;
}

static int promise_and_run(struct batch_run *b)
{
    struct client *c = &b->client;
    int status;
    if (b->dry_run)
        return promise_ask(c, &b->job, true);
    tasks_leave_unplanned(&b->tasks);
    if ((status = job_choose_scheduler(c, &b->job)) || (status = promise_ask(c, &b->job, false)) ||
        (status = sending_send(&b->sending, c, &b->job, &b->tasks)) || (status = upload(b)))
        return status;
    const struct eta *eta = &b->job.job.queue_status.eta;
    b->started_ms = clock_boot_ms();
    return follow_to_end(b, c->json ? json_pack("{s:b, s:o}", "ok", true, "eta", json_eta(eta)) : NULL,
                         phrase_of("goes on if you leave%s%s", eta->likely_ms ? ", and will be done " : "",
                                   tell_finish(eta).text)
                             .text);
}

static int prepare(struct batch_run *b)
{
    struct job_options *o = &b->job;
    struct error err;
    if (tasks_read(b->path, &b->tasks, &err) < 0)
        return client_fail(&b->client, STATUS_USAGE, "%s", err.text);
    if (b->tasks.has_commands && o->arguments.n)
        return client_fail(&b->client, STATUS_USAGE, "%s has a command for each task, so give none after --",
                           b->path);
    if (!b->tasks.has_commands && !o->arguments.n && !b->dry_run)
        return client_fail(&b->client, STATUS_USAGE,
                           "%s has no column 'command', so give one for all tasks after --", b->path);
    if (tasks_shape_job(&b->tasks, o, &err) < 0)
        return client_fail(&b->client, STATUS_USAGE, "%s", err.text);
    if (piped_is_unread(b->path))
        complain(STATUS_DONE,
                 "stdin is not sent to a batch's tasks; save it as a file, and name that with --in");
    int status = job_options_finish(o, &b->client);
    return status == STATUS_DONE ? sending_prepare(&b->sending, &b->client, o, &b->tasks) : status;
}

int command_batch(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive batch",
        "Spreads a bag of tasks over the hosts so that the last ends soonest, runs them as one job, and "
        "shows\n"
        "progress. The request is for each task, with one core by default. It exits with 1 if a task failed.",
        "  ogive batch tasks.csv --dry-run\n  ogive batch frames.csv --cpu 4 --memory 8Gi --in scene "
        "--out '*.png' -- ./render\n",
    };
    struct batch_run b = {0};
    job_options_prepare(&b.job, "1d");
    const struct option options[] = {
        {"TASKS.csv", NULL, parse_text, &b.path,
         "Columns: work, in core-seconds at speed 1 or like 5m; command, for sh, or argument; and in, for "
         "its own files",
         .required = true},
        {.more = b.job.command},
        {.more = b.job.request.demand},
        *option_named(b.job.request.selection, "--label"),
        *option_named(b.job.request.selection, "--site"),
        *option_named(b.job.request.selection, "--proven"),
        {.more = b.job.handling},
        {"--policy", "NAME", parse_planner, &b.planner, "ogive, morc, minmin or minmin_sorted",
         .fallback = "ogive"},
        {"--input-per-work", "BYTES", parse_bytes, &b.bytes_per_work,
         .help = "What a task fetches for each core-second, to plan for"},
        {"--dry-run", .out = &b.dry_run, .help = "Only show the plan, or with --by when it would be done"},
        {"--all", .out = &b.all, .help = "Show every host and task of the plan"},
        {"--detach", .out = &b.detach, .help = "Return once it is stored"},
        {0},
    };
    int status;
    if (client_parse(&b.client, &usage, options, argc, argv, &status) &&
        (status = job_options_check_words(&b.job, &b.client, argc, argv)) == STATUS_DONE &&
        (status = prepare(&b)) == STATUS_DONE)
        status = b.job.by_wall_ms ? promise_and_run(&b) : plan_and_run(&b);
    sending_free(&b.sending);
    tasks_free(&b.tasks);
    batch_hosts_free(&b.batch_hosts);
    job_options_free(&b.job);
    client_close(&b.client);
    return status;
}
