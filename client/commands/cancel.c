#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

/* Most jobs end on TERM at once, and the rest on KILL. One on a silent host is not waited for. */
static int await_end(struct client *c, const struct ticket *ticket, struct reply *r)
{
    int64_t until_ms = clock_boot_ms() + STOP_GRACE_MS + 2 * SECOND_MS;
    int status = STATUS_DONE;
    while (status == STATUS_DONE && r->jobs.n && !job_has_ended(r->jobs.items->state) &&
           clock_boot_ms() < until_ms) {
        struct query q = {
            .op = OP_JOBS, .ticket = ticket, .jobs.seen = r->last.jobs.version, .jobs.wait_ms = SECOND_MS};
        reply_free(r);
        status = client_ask(c, q, r);
    }
    return status;
}

struct cancelling {
    struct ticket ticket;
    bool had_ended;
    int status;
};

static int ask_to_cancel(struct client *c, struct cancelling *job)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = job_find(c, &job->ticket, &r);
    if (status != STATUS_DONE)
        return status;
    job->had_ended = job_has_ended(r.jobs.items->state);
    reply_free(&r);
    return client_ask(c, (struct query){.op = OP_CANCEL, .ticket = &job->ticket}, &r);
}

static int report_end(struct client *c, const struct cancelling *asked)
{
    SCOPED(reply_free) struct reply r = {0};
    int status;
    if ((status = job_find(c, &asked->ticket, &r)) || (status = await_end(c, &asked->ticket, &r)))
        return status;
    if (!r.jobs.n)
        return client_fail(c, STATUS_FAILED, "the scheduler's answer has no job");
    const struct job *job = r.jobs.items;
    if (c->json)
        json_print(json_cancelled(job));
    else if (asked->had_ended)
        printf("Job %s had ended already: it %s.\n", job->id, tell_job(job).text);
    else
        printf("Job %s %s.\n", job->id,
               job_has_ended(job->state) ? "is cancelled" : "will be stopped as soon as its hosts answer");
    return STATUS_DONE;
}

/* All are cancelled before any is waited for, or one might start in the room that another leaves. */
static int cancel(struct client *c, const struct job_names *names)
{
    int status = job_names_check(names, c);
    if (status != STATUS_DONE)
        return status;
    SCOPED_FREE struct cancelling *jobs = alloc_array(names->ids.n, sizeof *jobs);
    for (size_t i = 0; i < names->ids.n; i++) {
        jobs[i].ticket = job_names_ticket(names, i);
        jobs[i].status = ask_to_cancel(c, &jobs[i]);
    }
    for (size_t i = 0; i < names->ids.n; i++) {
        int own = jobs[i].status ? jobs[i].status : report_end(c, &jobs[i]);
        status = status ? status : own;
    }
    return status;
}

static void add_count(struct reply *sum, const struct reply *r, struct map *known)
{
    (void)known;
    sum->count += r->count;
}

static int cancel_all(struct client *c, struct ticket ticket)
{
    SCOPED(reply_free) struct reply sum = {0};
    bool complete = false;
    TEXT_COPY(ticket.id, "all");
    struct query q = {.op = OP_CANCEL_ALL, .ticket = &ticket};
    int status = client_gather(c, q, "jobs", add_count, &sum, &complete);
    if (status != STATUS_DONE)
        return status;
    if (c->json)
        json_print(json_cancelled_all(sum.count, complete));
    else
        printf("Cancelled %u job%s.\n", sum.count, plural(sum.count));
    return complete ? STATUS_DONE : STATUS_FAILED;
}

int command_cancel(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive cancel",
        "Takes a job out of the queue, and ends its processes: TERM, and five seconds later KILL.\n"
        "Doing so twice does no harm.",
        NULL};
    SCOPED(client_close) struct client c = {0};
    SCOPED(job_names_free) struct job_names names;
    bool all = false;
    job_names_prepare(&names);
    names.name.options[0].required = false;
    const struct option options[] = {
        {.more = names.name.options},
        {"--all", .out = &all, .help = "All of your jobs that have not ended, or all of that owner's"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    if (all == (names.ids.n > 0))
        return client_fail(&c, STATUS_USAGE,
                           all ? "give an ID or --all, not both" : "ID is missing; give one, or --all");
    return all ? cancel_all(&c, names.name.ticket) : cancel(&c, &names);
}
