#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/piped.h"
#include "client/commands/job/promise.h"
#include "client/commands/job/send.h"
#include "common/api/job/jobs_json.h"

static int submit(struct client *c, struct job_options *o)
{
    SCOPED(sending_free) struct sending sending = {0};
    int status;
    if ((status = sending_prepare(&sending, c, o, NULL)) || (status = job_choose_scheduler(c, o)) ||
        (status = promise_ask(c, o, false)) || (status = sending_send(&sending, c, o, NULL)) ||
        (status = job_submit(c, o)))
        return status;
    if (o->job.invocation.has_input && (status = piped_send(c, o)))
        return status;
    const struct eta *eta = &o->job.queue_status.eta;
    if (c->json) {
        json_t *shown = sending_add_to_json(&sending, json_submitted(o->job.id, &o->request.query));
        if (o->by_wall_ms)
            json_object_set_new(shown, "eta", json_eta(eta));
        json_print(shown);
        return STATUS_DONE;
    }
    puts(o->job.id);
    if (o->by_wall_ms && eta->likely_ms)
        fprintf(stderr, "It will be done %s.\n", tell_finish(eta).text);
    return STATUS_DONE;
}

int command_submit(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive submit",
        "Stores a job and prints its id. It is queued until it fits. With --wait 0 it starts now, or is "
        "refused\n"
        "with status 3. 'ogive fetch' gets the files that it creates or changes.",
        "  ogive submit --cpu 4 --for 2h --in data -- ./train.py data\n  ogive submit --cpu 1 --array 100 "
        "--retries 2 -- ./shard.sh\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(job_options_free) struct job_options o;
    int status;
    bool sends_stdin = false, dry_run = false;
    const struct option more[] = {
        {"--stdin", .out = &sends_stdin,
         .help = "Sends stdin to the job, even if it is slow to come or a script's own"},
        {"--dry-run", .out = &dry_run, .help = "With --by, only tells when it would be done"},
        {0},
    };
    if (!job_options_parse(&o, &c, &usage, "1d", more, argc, argv, &status))
        return status;
    if (dry_run)
        return promise_ask(&c, &o, true);
    o.job.invocation.has_input = sends_stdin || piped_is_for_job();
    return submit(&c, &o);
}
