#include "client/commands/job/promise.h"

#include <stdio.h>

#include "client/commands/shared/placement.h"
#include "common/api/job/jobs_json.h"
#include "common/os/clock.h"
#include "common/os/times.h"

/* It is rounded up, so that what is shown can be typed after --by. */
static struct phrase time_in(int64_t in_ms)
{
    int64_t now_ms = clock_wall_ms();
    return format_time((now_ms + in_ms + MINUTE_MS - 1) / MINUTE_MS * MINUTE_MS, now_ms);
}

struct phrase tell_finish(const struct eta *eta)
{
    if (!eta->likely_ms)
        return phrase_of("%s", "");
    return phrase_of("likely by %s%s%s", time_in(eta->likely_ms).text, eta->promised_ms ? ", 95% by " : "",
                     eta->promised_ms ? time_in(eta->promised_ms).text : "");
}

struct phrase tell_eta(const struct job *job)
{
    const struct eta *eta = &job->queue_status.eta;
    const struct finish_promise *promise = &job->queue_status.promise;
    struct phrase promised = time_in(promise->promised_wall_ms - clock_wall_ms());
    if (job_has_ended(job->state))
        return promise->promised_wall_ms
                   ? phrase_of("promised by %s: %s", promised.text, verdict_name(promise->verdict))
                   : phrase_of("%s", "");
    struct phrase finish = tell_finish(eta);
    bool starts = eta->has_start && !job->tasks[JOB_RUNNING];
    bool slips = promise->promised_wall_ms && clock_wall_ms() + eta->likely_ms > promise->promised_wall_ms;
    return phrase_of("%s%s%s%s%s%s",
                     !starts                     ? ""
                     : eta->start_ms < MINUTE_MS ? "starts soon"
                                                 : "starts about ",
                     starts && eta->start_ms >= MINUTE_MS ? time_in(eta->start_ms).text : "",
                     starts && finish.text[0] ? ", " : "", finish.text, slips ? "; was promised by " : "",
                     slips ? promised.text : "");
}

void promise_show(const struct client *c, const struct job_options *o, const struct reply *r)
{
    const struct eta *eta = r->last.queue.eta;
    struct phrase by = format_time(o->by_wall_ms, clock_wall_ms());
    if (c->json) {
        json_print(json_estimate(r));
    } else if (r->last.outcome == OUTCOME_DONE) {
        printf("It would be done %s.\n", tell_finish(eta).text);
    } else {
        fprintf(stderr, "Not by %s: %s.\n", by.text, r->last.text);
        if (eta->likely_ms)
            fprintf(stderr, "It would be done %s%s.\n", tell_finish(eta).text,
                    eta->promised_ms ? "" : ", which is too far off to promise");
        else
            fputs("No host is expected to have room for a task in the coming week.\n", stderr);
        if (r->last.queue.count)
            fprintf(stderr, "%u of its %u tasks can be promised by %s.\n", r->last.queue.count,
                    job_size(&o->job), by.text);
    }
}

int promise_ask(struct client *c, struct job_options *o, bool only)
{
    if (!o->by_wall_ms)
        return only ? client_fail(c, STATUS_USAGE, "--dry-run tells when it would be done, so it needs --by")
                    : STATUS_DONE;
    SCOPED(reply_free) struct reply r = {0};
    struct query q = o->query;
    q.op = OP_ESTIMATE;
    int status = client_ask(c, q, &r);
    if (r.last.queue.eta && (only || status == STATUS_REFUSED))
        promise_show(c, o, &r);
    else if (status == STATUS_REFUSED)
        show_placement(c, &o->request.query, &r);
    return status;
}
