#include "snschedd/core/jobs/tracker.h"

#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/run_files.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/stop.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/ask.h"

#define POLL_MS (15 * SECOND_MS)
#define FIRST_RETRY_MS 100
#define RETRY_MS (2 * SECOND_MS)
#define LATE_RETRY_MS MINUTE_MS /* For a host that has long been silent. */
#define LATE_MS (10 * MINUTE_MS)
#define REQUEUED_SILENCE_MS (10 * SECOND_MS)
#define BOOKED_POLL_MS (30 * SECOND_MS)

struct poll {
    struct tracked_run *run;
    enum stage known; /* The state of the run when its host was asked. */
};

static void ask(struct task *t);

static void take_ending(struct scheduler *s, struct tracked_run *r, struct ending ending)
{
    struct job_entry *j = r->job;
    uint32_t index = progress_index(r);
    /* A run that was given up for free stays so, unless it turns out to have ended by itself in time. */
    if (r->run.state == STAGE_ENDED && r->run.rerun &&
        (progress_is_superseded(r) || ending.cause != CAUSE_OWN))
        ending = r->run.ending;
    r->run.rerun = progress_rerun_for(r, ending.cause);
    if (r->run.state != STAGE_ENDED) {
        r->run.ended_wall_ms = j->active_wall_ms = scheduler_wall_ms(s);
        r->run.started_wall_ms = LESSER(r->run.started_wall_ms, r->run.ended_wall_ms);
        j->waits_from_ms = s->node->now_ms;
    }
    r->run.state = STAGE_ENDED;
    r->run.ending = ending;
    r->run.frozen = YIELD_NONE;
    job_table_save_run(s, r);
    /* A signal from the user reaches every rank, and each may take its time over it. */
    if (!j->record.closed.cause || j->record.closed.cause == CAUSE_WAIT_OVER || progress_is_damaged(j) ||
        r->run.ending.cause != CAUSE_OWN)
        run_stop_siblings(s, &j->tasks[index]);
    if (progress_judge(j, index) && j->tasks[index].state == JOB_QUEUED)
        queue_add_later(s, j, index);
    run_files_end(s, r);
    if (job_has_ended(j->tasks[index].state))
        steps_note_end(s, j, index);
    job_table_note_change(s, j, r);
    queue_wake(s);
}

static void resume(struct scheduler *s, struct tracked_run *r)
{
    r->run.state = STAGE_RUNNING;
    r->run.silent = false;
    r->run.rerun = RERUN_NONE;
    r->run.ending = (struct ending){0};
    r->run.ended_wall_ms = 0;
    job_table_save_run(s, r);
    progress_judge(r->job, progress_index(r));
    job_table_note_change(s, r->job, r);
}

static void hear_booked(struct scheduler *s, struct tracked_run *r, const struct run *told)
{
    bool news = !r->booked || r->run.silent;
    r->answered = true;
    r->booked = true;
    r->run.silent = false;
    r->failures = 0;
    r->heard_ms = s->node->now_ms;
    r->starts_ms = s->node->now_ms + told->starts_in_ms;
    r->ends_ms = s->node->now_ms + told->left_ms;
    if (news)
        job_table_note_change(s, r->job, r);
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct scheduler *s = t->scheduler;
    struct poll *poll = t->context;
    struct tracked_run *r = poll->run;
    if (!a || a->outcome != OUTCOME_DONE || !a->jobs.n_runs || r->answered)
        return;
    if (a->jobs.runs->booked && r->run.state == STAGE_STARTING) {
        hear_booked(s, r, a->jobs.runs);
        return;
    }
    r->job->turn.is_due |= a->jobs.runs->state == STAGE_RUNNING;
    const struct run heard = run_files_hear(s, r, a), *told = &heard;
    /* A host says what CPU the lease has only while it lasts, and an older host never. */
    bool resized = (told->cpu || told->cpu_asked) && told->cpu != r->run.cpu;
    bool news = r->run.silent || told->state > r->run.state || resized || told->frozen != r->run.frozen;
    r->run.frozen = told->frozen;
    if (resized) {
        r->run.cpu = told->cpu;
        r->run.cpu_asked = told->cpu_asked;
    }
    if (r->job->hooks)
        r->job->hooks->heard(s, r->job->controller, a);
    else if (a->jobs.pulse && progress_is_damaged(r->job))
        run_stop(s, r, CAUSE_CANCELLED); /* A replica that no service has would run for ever. */
    r->answered = true;
    r->failures = 0;
    r->heard_ms = s->node->now_ms;
    r->ends_ms = s->node->now_ms + told->left_ms;
    r->run.age_ms = told->age_ms;
    r->run.use = told->use;
    r->run.longest_ms = told->longest_ms;
    TEXT_COPY(r->run.unenforced, told->unenforced);
    if (told->state == STAGE_ENDED) {
        struct ending ending = told->ending;
        /* A run that had started is lost, not lapsed: its round has been counted, and another may have
         * followed. */
        if (ending.cause == CAUSE_LAPSED && r->run.state != STAGE_STARTING)
            ending = ending_of(CAUSE_LOST, "its host has no trace of it");
        if (ending.cause == CAUSE_LEASE_ENDED && !ending.note[0] && told->longest_ms < SECOND_MS &&
            r->job->record.job.request.purpose == PURPOSE_OPEN_JOB)
            TEXT_COPY(ending.note, "no job may run for longer than its host's max_lease");
        if (ending.cause == CAUSE_LAPSED && r->booked && ending.note[0])
            node_log(s->node, LOG_LEVEL_WARNING, "job %s of %s leaves host %s/%s, and is placed again: %s",
                     r->run.job, r->run.ticket.owner, r->run.place.site, r->run.place.host, ending.note);
        if (ending.cause == CAUSE_LAPSED && !ending.note[0] && r->stop == CAUSE_CANCELLED)
            TEXT_COPY(ending.note, "the job was cancelled first");
        r->run.silent = false;
        take_ending(s, r, ending);
    } else if (r->run.state == STAGE_ENDED && progress_may_resume(r)) {
        resume(s, r);
    } else if (r->run.state != STAGE_ENDED && news) {
        r->run.silent = false;
        r->run.state = GREATER(r->run.state, told->state);
        job_table_note_change(s, r->job, r);
    }
}

/* Clocks run at slightly different rates. */
static int64_t dead_by_ms(const struct tracked_run *r)
{
    int64_t ends_ms = GREATER(r->ends_ms, r->extended_ms);
    return ends_ms + GREATER(ends_ms - r->heard_ms, 0) / 500 + STOP_GRACE_MS + 2 * SECOND_MS;
}

static void take_silence(struct scheduler *s, struct tracked_run *r)
{
    int64_t now_ms = s->node->now_ms;
    if (!r->failures++)
        r->failing_ms = now_ms;
    if (r->job->hooks)
        r->job->hooks->changed(s, r->job->controller);
    if (r->run.state == STAGE_ENDED)
        return;
    if (!r->run.silent && now_ms - r->failing_ms >= RETRY_MS) {
        r->run.silent = true;
        job_table_note_change(s, r->job, r);
    }
    /* Nothing can have run, so there is no lease to wait out. */
    if (r->booked && now_ms - r->failing_ms >= s->settings.jobs_lost_after_ms) {
        node_log(s->node, LOG_LEVEL_WARNING,
                 "job %s of %s leaves host %s/%s, which is silent, and is placed again", r->run.job,
                 r->run.ticket.owner, r->run.place.site, r->run.place.host);
        r->run.silent = false;
        take_ending(s, r, ending_of(CAUSE_LAPSED, "the host that was booked went silent"));
        return;
    }
    bool dead = now_ms >= dead_by_ms(r);
    int64_t patience_ms = r->run.rerun == RERUN_ASKED ? REQUEUED_SILENCE_MS : s->settings.jobs_lost_after_ms;
    if (r->run.silent && (dead || progress_rerun_for(r, CAUSE_LOST)) &&
        now_ms - r->failing_ms >= patience_ms) {
        node_log(s->node, LOG_LEVEL_WARNING, "job %s of %s is lost with host %s/%s", r->run.job,
                 r->run.ticket.owner, r->run.place.site, r->run.place.host);
        take_ending(s, r,
                    ending_of(CAUSE_LOST, "the host has been silent for %s%s",
                              format_duration(now_ms - r->failing_ms).text,
                              dead ? ", and the lease has ended" : ""));
    }
}

static void asked(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct poll *poll = t->context;
    struct tracked_run *r = poll->run;
    if (!r->answered)
        take_silence(s, r);
    bool ended = r->run.state == STAGE_ENDED;
    bool late = ended && s->node->now_ms - r->failing_ms >= LATE_MS;
    if (ended && (!r->answered || r->job->forgotten))
        run_files_cancel(r);
    if (ended && (!r->run.silent || r->job->forgotten)) {
        r->job->holders--;
        r->transit.tracker = NULL;
        task_destroy(t);
    } else if (r->answered && r->booked) {
        int64_t lead_ms = r->starts_ms - s->node->now_ms;
        task_pause(t, GREATER(LESSER(lead_ms, LESSER(GREATER(lead_ms / 8, RETRY_MS), BOOKED_POLL_MS)), 0),
                   ask);
    } else if (r->answered && r->transit.is_over) {
        /* It is woken once something of the run has been stored. */
        task_pause(t, run_files_are_moving(r) ? RETRY_MS : 0, ask);
    } else if (r->answered && !ended) {
        /* A host that does not hold its answers must not make a busy loop of this. */
        task_pause(
            t, r->run.state == poll->known ? GREATER(t->started_ms + FIRST_RETRY_MS - s->node->now_ms, 0) : 0,
            ask);
    } else {
        int64_t pause_ms =
            late ? LATE_RETRY_MS : LESSER((int64_t)FIRST_RETRY_MS << LESSER(r->failures, 8), RETRY_MS);
        task_pause(t, rng_between(&s->node->rng, pause_ms / 2, pause_ms), ask);
    }
}

/* An extension counts from the last answer, so asking a silent host again does not put off its end. It is due
 * once a quarter of the term has gone, which leaves the rest for an outage. A job with a time of its own is
 * extended only until its inputs are unpacked, and its host then gives it just that time. */
static void plan_extension(const struct scheduler *s, struct tracked_run *r, struct query *q)
{
    const struct request *request = &r->job->record.job.request;
    bool is_open = request->purpose == PURPOSE_OPEN_JOB,
         staging = run_files_are_staging(r) && r->run.longest_ms;
    if (!(staging || (is_open && r->run.state == STAGE_RUNNING)) || r->stop || r->transit.is_over)
        return;
    int64_t slack_ms = is_open ? 0 : STAGING_SLACK_MS, ends_ms = r->ends_ms;
    int64_t term_ms = LESSER(request->demand.duration_ms + slack_ms, r->run.longest_ms);
    int64_t gap_ms = (slack_ms ? LESSER(slack_ms, term_ms) : term_ms) / 4;
    if (r->heard_ms + term_ms - ends_ms >= gap_ms) {
        q->tend.until_age_ms = r->run.age_ms + term_ms;
        ends_ms = r->heard_ms + term_ms;
        r->extended_ms = GREATER(r->extended_ms, ends_ms);
    }
    int64_t due_in_ms = ends_ms - term_ms + gap_ms - s->node->now_ms + 1;
    q->tend.wait_ms = GREATER(LESSER(q->tend.wait_ms, due_in_ms), FIRST_RETRY_MS);
}

static void ask(struct task *t)
{
    struct poll *poll = t->context;
    struct tracked_run *r = poll->run;
    struct query q = run_query(r);
    struct job job = job_implemented(&r->job->record.job, r->run.implementation);
    SCOPED(arena_free) struct arena arena = {0};
    /* After a silence the first thing is to know that the host is back. */
    q.tend.wait_ms =
        r->failures || (r->booked && t->scheduler->node->now_ms < r->starts_ms) || r->run.state == STAGE_ENDED
            ? 0
            : POLL_MS * GREATER(t->scheduler->settings.pace, 1);
    if (!r->failures)
        plan_extension(t->scheduler, r, &q);
    if (r->job->hooks)
        r->job->hooks->prepare_poll(r->job->controller, &q);
    SCOPED(vec_free) VEC(struct place) members = {0};
    if (r->booked && !r->failures && !r->stop && t->scheduler->node->now_ms >= r->starts_ms) {
        r->booked = false;
        job_table_note_change(t->scheduler, r->job, r);
    }
    if (r->run.state == STAGE_STARTING && !r->booked && !r->stop && !progress_is_damaged(r->job)) {
        struct round round = progress_round(&r->job->tasks[progress_index(r)]);
        for (size_t i = 0; i < round.n; i++)
            VEC_PUSH(&members, round.runs[i]->run.place);
        job.invocation = steps_invocation(r->job, &job.invocation, progress_index(r), &arena);
        q.requires.known |= invocation_requirements(&job.invocation);
        q.tend.job = &job;
        q.tend.members = members.items;
        q.tend.n_members = members.n;
    }
    if (!r->booked)
        run_files_prepare(t->scheduler, r, &q, &job);
    r->answered = false;
    poll->known = r->run.state;
    t->started_ms = t->scheduler->node->now_ms;
    task_round(t, hear, asked);
    task_ask_host(t, &r->run.place, q, 0);
    task_wait(t);
}

void tracker_start(struct scheduler *s, struct tracked_run *r)
{
    struct task *t = r->transit.tracker = task_create(s, &r->job->record.user);
    t->context = alloc_copy(&(struct poll){.run = r}, sizeof(struct poll));
    r->job->holders++;
    ask(t);
}
