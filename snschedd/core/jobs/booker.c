#include "snschedd/core/jobs/booker.h"

#include "snschedd/core/jobs/placer.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/table.h"
#include "snschedd/core/task/task.h"

#define BUSY_MS 20
#define LOOK_MS (2 * SECOND_MS)
#define LONGEST_RETRY_MS (5 * MINUTE_MS)

/* Bookings bypass fair shares, so one array gets only so many. */
enum { BOOKED_TASKS_MAX = 256, RETRIES_PER_LEAD = 16 };

struct booker {
    struct job_entry *job;
    int64_t retry_ms;
};

static bool wants_booking(const struct scheduler *s, const struct job_entry *j)
{
    return j->waiting.n && !queue_awaits_dependency(j) && !queue_is_at_limit(j) &&
           j->tally[JOB_RUNNING] < BOOKED_TASKS_MAX && queue_lead_ms(s, j) <= LEAD_MAX_MS &&
           !s->node->store_failure.text[0];
}

static void step(struct task *t)
{
    struct scheduler *s = t->scheduler;
    struct booker *b = t->context;
    struct job_entry *j = b->job;
    int64_t lead_ms = queue_lead_ms(s, j), now_ms = s->node->now_ms;
    if (!lead_ms || j->forgotten || j->record.closed.cause) {
        j->waits_from_ms = now_ms;
        j->turn.is_due |= !lead_ms;
        j->holders--;
        if (!j->forgotten)
            job_table_note_change(s, j, NULL);
        task_destroy(t);
        return;
    }
    if (j->turn.booking_refused) {
        /* A scheduler that has just started has yet to hear of the sites. */
        int64_t pause_ms = table_is_warm(s) ? LESSER(lead_ms / RETRIES_PER_LEAD, LONGEST_RETRY_MS) : 0;
        b->retry_ms = now_ms + GREATER(pause_ms, LOOK_MS);
        j->turn.booking_refused = false;
    }
    if (!j->placing && now_ms >= b->retry_ms && wants_booking(s, j))
        placer_book(s, j);
    task_pause(t, LESSER(j->placing ? BUSY_MS : GREATER(b->retry_ms - now_ms, LOOK_MS), lead_ms), step);
}

void booker_start(struct scheduler *s, struct job_entry *j)
{
    /* If the clock went back across a restart, the job waits no longer than it was to at first. */
    struct job *job = &j->record.job;
    if (job->request.start_wall_ms)
        job->request.start_wall_ms -= GREATER(job->submitted_wall_ms - scheduler_wall_ms(s), 0);
    j->turn.is_due |= !queue_lead_ms(s, j);
    if (j->turn.is_due || j->record.closed.cause)
        return;
    struct task *t = task_create(s, &j->record.user);
    t->context = alloc_copy(&(struct booker){.job = j}, sizeof(struct booker));
    j->holders++;
    task_pause(t, 0, step);
}
