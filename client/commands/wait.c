#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

static int await_end(struct client *c, const struct ticket *ticket, struct reply *r)
{
    struct following how = {.ticket = *ticket,
                            .until_ms = c->timeout_ms ? clock_boot_ms() + c->timeout_ms : NEVER};
    c->timeout_ms = 0;
    int status = job_find(c, ticket, r);
    if (status == STATUS_DONE && !job_has_ended(r->jobs.items->state)) {
        reply_free(r);
        status = follow_job(c, &how, &status) ? job_fetch(c, ticket, r) : STATUS_FAILED;
    }
    if (status != STATUS_DONE)
        return STATUS_OWN_FAILURE;
    const struct job *job = r->jobs.items;
    if (c->json)
        json_print(json_job_in_full(r));
    if (job->state != JOB_DONE)
        complain(STATUS_DONE, "%s", tell_outcome(job).text);
    return job_exit_status(job);
}

int command_wait(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive wait",
        "Waits until a job has ended, says why unless it succeeded, and exits with its status; with 125 if "
        "it has\n"
        "none or Ogive failed. That of an array is the status of its first task that failed.",
        "  ogive wait \"$(ogive submit -- sleep 10)\"\n",
    };
    SCOPED(client_close) struct client c = {.timeout_help = "Give up after this long; the job goes on"};
    struct job_name name;
    SCOPED(reply_free) struct reply r = {0};
    int status;
    job_name_prepare(&name);
    if (!client_parse(&c, &usage, name.options, argc, argv, &status))
        return status == STATUS_DONE ? status : STATUS_OWN_FAILURE;
    return await_end(&c, &name.ticket, &r);
}
