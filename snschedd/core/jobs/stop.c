#include "snschedd/core/jobs/stop.h"

#include "snschedd/core/task/ask.h"

struct query run_query(const struct tracked_run *r)
{
    /* A run that was given up must not go on, whatever its host's clock has done. */
    bool given_up = r->run.state == STAGE_ENDED && !progress_may_resume(r);
    return (struct query){.op = OP_TEND,
                          .ticket = &r->run.ticket,
                          .tend.run = &r->run,
                          .tend.stop = given_up ? CAUSE_LEASE_ENDED : r->stop};
}

void run_signal(struct scheduler *s, const struct tracked_run *r, uint32_t signal)
{
    struct task *t = task_create(s, &r->job->record.user);
    struct query q = run_query(r);
    q.tend.signal = signal;
    task_round(t, NULL, task_destroy);
    task_ask_host(t, &r->run.place, q, 0);
    task_wait(t);
}

void run_stop(struct scheduler *s, struct tracked_run *r, enum cause cause)
{
    if (r->run.state == STAGE_ENDED || r->stop)
        return;
    r->stop = cause;
    run_signal(s, r, 0);
    if (r->booked && r->transit.tracker)
        task_wake(r->transit.tracker);
}

void run_stop_siblings(struct scheduler *s, const struct job_task *e)
{
    struct round round = progress_round(e);
    bool failed = false;
    for (size_t i = 0; i < round.n; i++)
        failed |= round.runs[i]->run.state == STAGE_ENDED && !ending_is_success(&round.runs[i]->run.ending);
    for (size_t i = 0; failed && i < round.n; i++)
        run_stop(s, round.runs[i], CAUSE_SIBLING);
}
