#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/tell.h"
#include "common/os/clock.h"

static int await_end(struct client *c, struct following how)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = job_find(c, &how.ticket, &r);
    if (status == STATUS_DONE && !job_has_ended(r.jobs.items->state)) {
        reply_free(&r);
        status = follow_job(c, &how, &status) ? job_fetch(c, &how.ticket, &r) : STATUS_FAILED;
    }
    if (status != STATUS_DONE)
        return STATUS_OWN_FAILURE;
    const struct job *job = r.jobs.items;
    if (c->json)
        json_print(json_job_in_full(&r));
    if (job->state != JOB_DONE)
        complain(STATUS_DONE, "%s", tell_outcome(job).text);
    return job_exit_status(job);
}

int command_wait(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive wait",
        "Waits until a job has ended, says why unless it succeeded, and exits with its status; with 125 if\n"
        "it has none or Ogive failed. Of several jobs, or an array's tasks, the first that failed counts.",
        "  ogive wait \"$(ogive submit -- sleep 10)\"\n",
    };
    SCOPED(client_close) struct client c = {.timeout_help = "Give up after this long; the job goes on"};
    SCOPED(job_names_free) struct job_names names;
    int status;
    job_names_prepare(&names);
    if (!client_parse(&c, &usage, names.name.options, argc, argv, &status) ||
        (status = job_names_check(&names, &c)))
        return status == STATUS_DONE ? status : STATUS_OWN_FAILURE;
    int64_t until_ms = c.timeout_ms ? clock_boot_ms() + c.timeout_ms : NEVER;
    c.timeout_ms = 0;
    for (size_t i = 0; i < names.ids.n; i++) {
        int own =
            await_end(&c, (struct following){.ticket = job_names_ticket(&names, i), .until_ms = until_ms});
        status = status ? status : own;
    }
    return status;
}
