#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "common/api/job/jobs_json.h"

int command_requeue(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive requeue",
        "Stops a job's running tasks and queues them again, without spending a retry. A job that has ended\n"
        "runs again as a whole. A round's results replace those of earlier ones.",
        "  ogive requeue sweep --failed\n"};
    SCOPED(client_close) struct client c = {0};
    SCOPED(reply_free) struct reply r = {0};
    struct job_name name;
    struct query q = {.op = OP_REQUEUE, .ticket = &name.ticket};
    job_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--failed", .out = &q.requeue.failed, .help = "Only the tasks that failed or were cancelled"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    int status = job_find(&c, &name.ticket, &r);
    reply_free(&r);
    if (status == STATUS_DONE && (status = client_ask(&c, q, &r)) == STATUS_REFUSED)
        return client_fail(&c, status, "%s", r.last.text);
    if (status != STATUS_DONE)
        return status;
    if (c.json)
        json_print(json_requeued(name.ticket.id, r.count));
    else if (r.count)
        printf("%u task%s of job %s will run again.\n", r.count, plural(r.count), name.ticket.id);
    else
        printf("Job %s has no task that %s.\n", name.ticket.id,
               q.requeue.failed ? "has failed" : "is running");
    return STATUS_DONE;
}
