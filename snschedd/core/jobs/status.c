#include "snschedd/core/jobs/status.h"

#include "common/model/indexes.h"
#include "snschedd/core/files/transfer.h"
#include "snschedd/core/jobs/dependencies.h"
#include "snschedd/core/jobs/promises.h"
#include "snschedd/core/jobs/queue.h"
#include "snschedd/core/jobs/reservation.h"

/* A listing is reused for a millisecond for each so many jobs, which bounds the time that listings take. */
enum { JOBS_PER_MS = 10 };

static void list_queue(struct scheduler *s)
{
    struct queue *q = s->queue;
    int64_t age_ms = s->node->now_ms - q->listing.made_ms;
    if (q->listing.number &&
        (age_ms < q->listing.jobs / JOBS_PER_MS || (!age_ms && q->changes == q->listing.changes)))
        return;
    size_t n;
    SCOPED_FREE struct order_job **jobs = order_list(&q->order, s->node->now_ms, &n);
    q->listing =
        (struct queue_listing){.number = q->listing.number + 1, q->changes, s->node->now_ms, (uint32_t)n};
    for (size_t i = 0; i < n; i++) {
        queue_job_of(jobs[i])->turn.ahead = (uint32_t)i;
        queue_job_of(jobs[i])->turn.listing = q->listing.number;
    }
    if (n) {
        TEXT_COPY(q->listing.first, queue_job_of(jobs[0])->record.job.id);
        TEXT_COPY(q->listing.first_owner, queue_job_of(jobs[0])->record.job.owner);
    }
}

/* A job that is set aside, or is being tried, is not listed. Nor is one that came since. */
static void add_ahead(struct scheduler *s, const struct job_entry *j, struct queue_status *status)
{
    const struct queue_listing *listing = &s->queue->listing;
    list_queue(s);
    if (j->turn.listing == listing->number)
        status->ahead = j->turn.ahead;
    else if (j->turn.order.class && j->turn.order.since_ms > listing->made_ms)
        status->ahead = listing->jobs;
    if (status->ahead) {
        TEXT_COPY(status->first, listing->first);
        TEXT_COPY(status->first_owner, listing->first_owner);
    }
}

static void add_wait(struct scheduler *s, const struct job_entry *j, bool in_full, struct job *row)
{
    struct queue_status *status = &row->queue_status;
    const struct job_entry *awaited = dependencies_awaited(s, j);
    uint32_t most = j->record.job.queue.most_running;
    if (awaited) {
        status->reason = WAIT_DEPENDENCY;
        TEXT_COPY(status->first, awaited->record.job.id);
        TEXT_COPY(status->first_owner, awaited->record.job.owner);
    } else if (most && j->tally[JOB_RUNNING] >= most) {
        status->reason = WAIT_LIMIT;
    } else if (j->queue_class) {
        TEXT_COPY(row->ending.note, j->queue_class->why);
        status->reserved_hosts = reservation_hosts(s, j);
        if (in_full && !status->reserved_hosts)
            add_ahead(s, j, status);
        status->reason = !row->ending.note[0] && status->ahead ? WAIT_TURN : WAIT_ROOM;
    } else if (j->n_runs && !j->paused && !j->record.job.steps_digest) {
        status->reason = WAIT_RETRY;
    }
}

static void add_failed(const struct job_entry *j, struct queue_status *status, struct arena *arena)
{
    size_t n = LESSER(j->tally[JOB_FAILED], FAILED_LISTED_MAX);
    uint32_t *failed = arena_array(arena, n, sizeof *failed);
    for (uint32_t i = j->first_bad; i < j->record.job.array && status->n_failed < n; i++)
        if (j->tasks[i].state == JOB_FAILED)
            failed[status->n_failed++] = job_index(&j->record.job, i);
    status->failed = failed;
}

static uint64_t least_cpu(const struct job_entry *j)
{
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0, seen = 0; seen < j->tally[JOB_RUNNING] && i < job_size(&j->record.job); i++) {
        if (j->tasks[i].state != JOB_RUNNING)
            continue;
        struct round round = progress_round(&j->tasks[i]);
        for (size_t rank = 0; rank < round.n; rank++)
            if (round.runs[rank]->run.cpu_asked)
                least = LESSER(least, GREATER(round.runs[rank]->run.cpu, 1));
        seen++;
    }
    return least == UINT64_MAX ? 0 : least;
}

/* Its booked tasks have runs, but to its user they wait like the others. */
static void add_start(const struct job_entry *j, int64_t lead_ms, struct job *row)
{
    row->state = JOB_QUEUED;
    row->request.demand.lead_ms = lead_ms;
    row->started_wall_ms = 0;
    row->tasks[JOB_QUEUED] += row->tasks[JOB_RUNNING];
    row->tasks[JOB_RUNNING] = 0;
    row->queue_status = (struct queue_status){.reason = WAIT_START,
                                              .reserved_hosts = j->tally[JOB_RUNNING] * row->request.count};
    TEXT_COPY(row->ending.note, j->tally[JOB_QUEUED] && j->turn.unbooked ? j->turn.unbooked : "");
}

void status_describe(struct scheduler *s, const struct job_entry *j, bool in_full, struct job *row,
                     struct arena *arena)
{
    if (queue_lead_ms(s, j) && !job_has_ended(row->state))
        add_start(j, queue_lead_ms(s, j), row);
    else if (j->tally[JOB_QUEUED])
        add_wait(s, j, in_full, row);
    if (j->tally[JOB_RUNNING] && !row->ending.note[0] && host_transfers_await_room(s, &j->record.job))
        TEXT_COPY(row->ending.note, "its results are still on its host, as the scheduler's store is full");
    if (j->record.job.array && j->tally[JOB_FAILED])
        add_failed(j, &row->queue_status, arena);
    if (row->ended_wall_ms && row->ended_wall_ms < row->started_wall_ms)
        row->started_wall_ms = 0;
    row->queue_status.promise = j->record.promise;
    bool has_eta = j->tally[JOB_QUEUED] || (j->tally[JOB_RUNNING] && !j->record.job.invocation.attached);
    if (has_eta && (in_full || j->record.job.queue.by_ms))
        row->queue_status.eta = promises_eta(s, j);
    if (j->turn.any_smaller)
        row->queue_status.least_cpu = least_cpu(j);
}
