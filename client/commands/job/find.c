#include "client/commands/job/find.h"

#include <unistd.h>

#include "client/commands/job/promise.h"
#include "client/commands/shared/placement.h"
#include "common/os/clock.h"

enum { RETRY_MS = 200 };

void job_name_prepare(struct job_name *n)
{
    *n = (struct job_name){.options = {{"ID", NULL, parse_name, n->ticket.id, "The job", .required = true},
                                       {"--owner", "USER@SITE", parse_owner, n->ticket.owner,
                                        .help = "Whose job it is, if not yours"}}};
}

static int add_id(const char *text, void *names, struct error *err)
{
    struct name id;
    if (parse_name(text, id.text, err) < 0)
        return -1;
    VEC_PUSH(&((struct job_names *)names)->ids, id);
    return 0;
}

void job_names_prepare(struct job_names *n)
{
    *n = (struct job_names){0};
    job_name_prepare(&n->name);
    n->name.options[0] =
        (struct option){"ID", NULL, add_id, n, "The job, or several", .required = true, .repeats = true};
}

struct ticket job_names_ticket(const struct job_names *n, size_t index)
{
    struct ticket ticket = n->name.ticket;
    TEXT_COPY(ticket.id, n->ids.items[index].text);
    return ticket;
}

void job_names_free(struct job_names *n)
{
    VEC_FREE(&n->ids);
}

int job_names_check(const struct job_names *n, const struct client *c)
{
    return c->json && n->ids.n > 1 ? client_fail(c, STATUS_USAGE, "--json takes one ID at a time")
                                   : STATUS_DONE;
}

int job_find(struct client *c, const struct ticket *ticket, struct reply *r)
{
    return client_find(c, (struct query){.op = OP_JOBS, .ticket = ticket}, "job", r);
}

int job_fetch(struct client *c, const struct ticket *ticket, struct reply *r)
{
    int status = client_ask(c, (struct query){.op = OP_JOBS, .ticket = ticket}, r);
    return status != STATUS_DONE || r->jobs.n
               ? status
               : client_fail(c, STATUS_FAILED, "the scheduler's answer has no job");
}

int job_choose_scheduler(struct client *c, const struct job_options *o)
{
    struct error err;
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    if (o->job.queue.n_after && session_servers(c->session) > 1) {
        SCOPED(reply_free) struct reply r = {0};
        struct ticket first = {0};
        TEXT_COPY(first.id, o->job.queue.after->id);
        return job_find(c, &first, &r);
    }
    if (!o->query.fresh && session_servers(c->session) > 1) {
        SCOPED(reply_free) struct reply r = {0};
        struct scheduler_search s = client_search(c, (struct query){.op = OP_JOBS, .ticket = &o->ticket}, &r);
        if (!s.found && s.silence.text[0])
            return client_fail(c, STATUS_FAILED, "cannot tell whether job %s exists already: %s",
                               o->ticket.id, s.silence.text);
        if (!s.found)
            session_pin(c->session, 0);
    }
    return session_reach(c->session, &err) < 0 ? client_fail(c, STATUS_FAILED, "%s", err.text) : STATUS_DONE;
}

int job_submit(struct client *c, struct job_options *o)
{
    SCOPED(reply_free) struct reply r = {0};
    struct error err;
    struct query q = o->query;
    o->job.queue.by_ms = job_options_by_ms(o);
    int64_t until_ms = clock_boot_ms() + c->timeout_ms;
    struct job sent = *q.submit.job;
    q.submit.job = &sent;
    request_count_lead(&sent.request);
    while (client_try(c, q, &r, &err) < 0) {
        reply_free(&r);
        if (clock_boot_ms() >= until_ms)
            return client_fail(c, STATUS_FAILED,
                               "%s; it may have the job, so it is safest to ask again with --id %s", err.text,
                               o->ticket.id);
        q.fresh = false;
        clock_pause(RETRY_MS);
        request_count_lead(&sent.request);
    }
    int status = client_judge(c, &r);
    const struct job *job = status == STATUS_DONE ? r.jobs.items : NULL;
    if (job && o->job.invocation.has_input && !isatty(STDIN_FILENO) &&
        (!job->invocation.has_input || job->stored.input_bytes || job->stored.input_complete))
        complain(STATUS_DONE, "job %s exists already, with the stdin that it was first given", job->id);
    if (job && !o->query.fresh && job_has_ended(job->state) && !o->job.invocation.attached)
        complain(STATUS_DONE, "job %s has ended already, so nothing runs; for another run, give another --id",
                 job->id);
    if (job)
        o->job.queue_status.eta = job->queue_status.eta;
    if (status == STATUS_REFUSED && r.last.queue.eta)
        promise_show(c, o, &r);
    else if (status == STATUS_REFUSED)
        show_placement(c, &o->request.query, &r);
    if (status == STATUS_REFUSED && !c->json && !o->job.wait_ms && !o->job.queue.n_after)
        fputs("To wait for room, add --wait with the longest time, such as --wait 1h.\n", stderr);
    return status;
}
