#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "common/api/job/jobs_json.h"

static int submit(struct client *c, const struct job_options *o)
{
    int status = job_choose_scheduler(c, o);
    if (status != STATUS_DONE || (status = job_submit(c, o)) != STATUS_DONE)
        return status;
    if (c->json)
        json_print(json_submitted(o->job.id, &o->request.query));
    else
        puts(o->job.id);
    return STATUS_DONE;
}

int command_submit(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive submit",
        "Stores a job and prints its id. It is queued until it fits. With --wait 0 it starts now, or is "
        "refused\n"
        "with status 3. No files are copied.",
        "  ogive submit --cpu 4 --for 2h -- /shared/me/backup\n  ogive submit --cpu 1 --array 100 --retries "
        "2 -- /shared/me/shard\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(job_options_free) struct job_options o;
    int status;
    if (job_options_parse(&o, &c, &usage, "1d", (struct option[]){{0}}, argc, argv, &status))
        status = submit(&c, &o);
    return status;
}
