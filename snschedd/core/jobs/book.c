#include "snschedd/core/jobs/book.h"

#include <stdio.h>

#include "snschedd/core/services/services.h"

#define SWEEP_MS (5 * SECOND_MS)
/* How long an attached job outlasts its client, and how long that has to find a restarted scheduler. */
#define ABANDON_MS (10 * SECOND_MS)
#define REATTACH_MS MINUTE_MS

int64_t book_wall_ms(const struct scheduler *s)
{
    return scheduler_wall_ms(s);
}

static struct store_key job_key(const char *owner, const char *id)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "job/%s/%s", owner, id);
    return key;
}

struct store_key book_run_key(const struct run *r)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "run/%s/%s/%u/%u/%u", r->ticket.owner, r->job, r->index, r->round,
             r->rank);
    return key;
}

struct job_entry *book_find(const struct scheduler *s, const char *owner, const char *id)
{
    return map_get(&s->jobs->by_id, job_key(owner, id).text);
}

struct job_entry *book_add(struct scheduler *s, const struct job_record *record)
{
    struct job_entry *j = alloc_array(1, sizeof *j);
    *j = (struct job_entry){.record = *record,
                            .elements = alloc_array(job_size(&record->job), sizeof *j->elements),
                            .tally[JOB_QUEUED] = job_size(&record->job),
                            .first_bad = UINT32_MAX,
                            .latest = UINT32_MAX,
                            .active_wall_ms = record->job.submitted_wall_ms,
                            .waits_from_ms = s->node->now_ms,

                            .abandon_ms = s->node->now_ms + ABANDON_MS};
    s->jobs->last_order = GREATER(s->jobs->last_order, record->order);
    j->record.job = job_copy(&record->job, &j->arena);
    map_put(&s->jobs->by_id, job_key(record->job.owner, record->job.id).text, j);
    VEC_PUSH(&s->jobs->all, j);
    book_note_change(s, j, NULL);
    return j;
}

struct tracked_run *book_add_run(struct job_entry *j, const struct run *run)
{
    struct tracked_run *r = alloc_array(1, sizeof *r);
    *r = (struct tracked_run){.run = *run, .job = j};
    j->latest = progress_index(r);
    VEC_PUSH(&j->elements[j->latest].runs, r);
    j->n_runs++;
    j->started_wall_ms =
        j->started_wall_ms ? LESSER(j->started_wall_ms, run->started_wall_ms) : run->started_wall_ms;
    j->active_wall_ms = GREATER(j->active_wall_ms, run->ended_wall_ms);
    return r;
}

/* Its words count as they come, and until it has ended. */
static void count_backlog(struct scheduler *s, struct job_entry *j, bool unfinished)
{
    const struct job *job = &j->record.job;
    struct backlog now = {0};
    if (unfinished)
        now = (struct backlog){1, job_size(job), j->arena.used + steps_bytes(j)};
    if (now.jobs == j->counted.jobs && now.bytes == j->counted.bytes)
        return;
    struct backlog *b = map_get(&s->jobs->backlogs, job->owner);
    if (!b)
        map_put(&s->jobs->backlogs, job->owner, b = alloc_array(1, sizeof *b));
    b->jobs += now.jobs - j->counted.jobs;
    b->tasks += now.tasks - j->counted.tasks;
    b->bytes += now.bytes - j->counted.bytes;
    j->counted = now;
}

void book_note_change(struct scheduler *s, struct job_entry *j, struct tracked_run *r)
{
    if (r)
        r->change = j->changes.n;
    VEC_PUSH(&j->changes, r);
    bool ended = job_has_ended(progress_state(j));
    if (ended)
        steps_drop(s, j);
    count_backlog(s, j, !j->forgotten && !ended);
    if (j->replica)
        replica_wake(s, j->replica);
    s->jobs->waiters_due_ms = 0;
}

void book_save(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    if (!j->forgotten)
        j->batch = journal_put(&s->node->journal, job_key(job->owner, job->id).text,
                               &(struct record){.job = &j->record});
}

uint64_t book_save_run(struct scheduler *s, struct tracked_run *r)
{
    if (r->job->forgotten)
        return 0;
    return journal_put(&s->node->journal, book_run_key(&r->run).text,
                       &(struct record){.run = &(struct run_record){.run = r->run}});
}

void book_close(struct scheduler *s, struct job_entry *j, struct ending why, bool stopping)
{
    if (!j->record.closed.cause) {
        j->record.closed = why;
        j->record.closed_wall_ms = book_wall_ms(s);
    }
    j->record.stopping |= stopping;
    book_save(s, j);
    queue_remove(j);
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->elements[i].runs)
            if (stopping)
                minder_stop(s, *r, why.cause);
        progress_judge(j, i);
    }
    book_note_change(s, j, NULL);
}

void book_forget(struct scheduler *s, struct job_entry *j)
{
    const struct job *job = &j->record.job;
    j->forgotten = true;
    if (!job_has_ended(progress_state(j)))
        book_close(s, j, ending_of(CAUSE_CANCELLED, "%s", ""), true);
    map_remove(&s->jobs->by_id, job_key(job->owner, job->id).text);
    journal_erase(&s->node->journal, job_key(job->owner, job->id).text);
    steps_drop(s, j);
    for (uint32_t i = 0; i < job_size(job); i++)
        VEC_EACH (r, &j->elements[i].runs)
            journal_erase(&s->node->journal, book_run_key(&(*r)->run).text);
}

static void job_free(struct job_entry *j)
{
    for (uint32_t i = 0; i < job_size(&j->record.job); i++) {
        VEC_EACH (r, &j->elements[i].runs)
            free(*r);
        VEC_FREE(&j->elements[i].runs);
    }
    free(j->elements);
    steps_free(j->steps);
    VEC_FREE(&j->changes);
    VEC_FREE(&j->waiting);
    arena_free(&j->arena);
    free(j);
}

static void check_client(struct scheduler *s, struct job_entry *j)
{
    if (node_link(s->node, j->client))
        j->abandon_ms = s->node->now_ms + SWEEP_MS + ABANDON_MS;
    else if (s->node->now_ms >= j->abandon_ms && !j->record.stopping)
        book_close(s, j, ending_of(CAUSE_ABANDONED, "%s", ""), true);
}

static void sweep(struct scheduler *s)
{
    struct jobs *jobs = s->jobs;
    VEC_EACH (j, &jobs->all)
        if (!job_has_ended(progress_state(*j)) &&
            ((*j)->record.job.invocation.attached || (steps_are_missing(*j) && !recovery_is_damaged(*j))))
            check_client(s, *j);
    retention_run(s);
    size_t kept = 0;
    VEC_EACH (j, &jobs->all) {
        if ((*j)->forgotten && !(*j)->holders)
            job_free(*j);
        else
            jobs->all.items[kept++] = *j;
    }
    jobs->all.n = kept;
    jobs->sweep_ms = s->node->now_ms + SWEEP_MS;
}

int64_t jobs_run(struct scheduler *s)
{
    if (!s->jobs->all.n)
        return NEVER;
    if (s->node->now_ms >= s->jobs->sweep_ms)
        sweep(s);
    int64_t queue_ms = queue_run(s), desk_ms = desk_run(s);
    return LESSER(s->jobs->sweep_ms, LESSER(queue_ms, desk_ms));
}

/* Nothing is started before the store has it, so that no restart can have it started elsewhere too. */
void jobs_stored(struct scheduler *s, uint64_t batch, const char *failure)
{
    struct jobs *jobs = s->jobs;
    size_t kept = 0;
    VEC_EACH (u, &jobs->unstarted) {
        if (!failure && u->batch <= batch) {
            minder_start(s, u->run);
            u->run->job->holders--;
        } else {
            jobs->unstarted.items[kept++] = *u;
        }
    }
    jobs->unstarted.n = kept;
    jobs->waiters_due_ms = 0;
}

static int in_order(const void *left, const void *right)
{
    const struct record *a = *(const struct record *const *)left, *b = *(const struct record *const *)right;
    if (a->job && b->job)
        return COMPARE(a->job->order, b->job->order);
    if (a->job || b->job)
        return a->job ? -1 : 1;
    if (a->steps || b->steps)
        return a->steps && b->steps ? COMPARE(a->steps->first, b->steps->first) : a->steps ? -1 : 1;
    const struct run *x = &a->run->run, *y = &b->run->run;
    return x->round != y->round ? COMPARE(x->round, y->round) : COMPARE(x->rank, y->rank);
}

/* No clock says how long the scheduler was down, so a lease is taken to have all its time still to run. */
static void restore_run(struct scheduler *s, const struct run *run)
{
    struct job_entry *j = book_find(s, run->ticket.owner, run->job);
    if (!j || run->index - j->record.job.first_index >= job_size(&j->record.job)) {
        journal_erase(&s->node->journal, book_run_key(run).text);
        return;
    }
    struct tracked_run *r = book_add_run(j, run);
    r->heard_ms = s->node->now_ms;
    r->ends_ms =
        s->node->now_ms + request_implemented(&j->record.job.request, run->implementation).demand.duration_ms;
    r->stop = j->record.stopping ? j->record.closed.cause : CAUSE_NONE;
    book_note_change(s, j, r);
}

void book_queue_all(struct scheduler *s, struct job_entry *j)
{
    j->paused = false;
    j->waits_from_ms = s->node->now_ms;
    for (uint32_t i = job_size(&j->record.job); !j->record.job.steps_digest && i-- > 0;)
        queue_add(s, j, i);
    if (j->steps)
        steps_start(s, j);
}

static void resume(struct scheduler *s, struct job_entry *j, bool recovering)
{
    j->accepted = j->restored = true;
    j->abandon_ms = s->node->now_ms + REATTACH_MS;
    for (uint32_t i = job_size(&j->record.job); i-- > 0;) {
        struct element *e = &j->elements[i];
        progress_judge(j, i);
        minder_stop_siblings(s, e);
    }
    if (!job_has_ended(progress_state(j)))
        recovery_check_steps(s, j);
    for (uint32_t i = job_size(&j->record.job); i-- > 0;)
        VEC_EACH (r, &j->elements[i].runs)
            if ((*r)->run.state != STAGE_ENDED || (*r)->run.silent)
                minder_start(s, *r);
    j->paused = recovering && !job_has_ended(progress_state(j));
    if (!j->paused)
        book_queue_all(s, j);
    book_note_change(s, j, NULL);
}

/* A run of the first release does not say how large its job is. Only a plain job's lease has the job's own
 * id. Any other is given a task beyond those that are known, so that it cannot pass for done. */
static struct run with_source(const struct saved *saved, struct run run)
{
    if (run.source.scheduler || text_equal(run.ticket.id, run.job))
        return run;
    VEC_EACH (item, &saved->records) {
        const struct run *other = item->record.run ? &item->record.run->run : NULL;
        if (other && text_equal(other->job, run.job) && text_equal(other->ticket.owner, run.ticket.owner))
            run.source.array = GREATER(run.source.array, LESSER(other->index, ARRAY_MAX - 2) + 2);
    }
    return run;
}

void jobs_restore(struct scheduler *s, const struct boot *boot)
{
    bool recovering = recovery_is_due(boot);
    VEC(const struct record *) records = {0};
    VEC_EACH (item, &boot->saved->records)
        if (item->record.job || item->record.run || item->record.steps)
            VEC_PUSH(&records, &item->record);
    VEC_SORT(&records, in_order);
    VEC_EACH (each, &records) {
        const struct job_record *job = (*each)->job;
        const struct run *run = (*each)->run ? &(*each)->run->run : NULL;
        if (run && recovering && !book_find(s, run->ticket.owner, run->job)) {
            struct run sourced = with_source(boot->saved, *run);
            recovery_stand_in(s, &sourced);
        }
        if (run)
            restore_run(s, run);
        else if (!job)
            steps_restore(s, (*each)->steps);
        else if (!book_find(s, job->job.owner, job->job.id))
            book_add(s, job);
    }
    VEC_FREE(&records);
    VEC_EACH (j, &s->jobs->all)
        resume(s, *j, recovering);
    if (recovering)
        recovery_start(s, boot);
}

size_t jobs_cancel_all(struct scheduler *s, const char *owner, const char *why)
{
    size_t count = 0;
    VEC_EACH (j, &s->jobs->all) {
        if (!job_has_ended(progress_state(*j)) && text_equal((*j)->record.job.owner, owner)) {
            book_close(s, *j, ending_of(CAUSE_CANCELLED, "%s", why), true);
            count++;
        }
    }
    return count;
}

struct jobs *jobs_create(void)
{
    return alloc_array(1, sizeof(struct jobs));
}

void jobs_destroy(struct jobs *jobs)
{
    VEC_EACH (j, &jobs->all)
        job_free(*j);
    VEC_EACH (line, &jobs->lines)
        VEC_FREE(&(*line)->jobs);
    map_free_all(&jobs->lines_by_key);
    map_free_all(&jobs->backlogs);
    map_free(&jobs->by_id);
    map_free(&jobs->recovery.accounted);
    map_free_all(&jobs->recovery.lost_runs);
    VEC_FREE(&jobs->all);
    VEC_FREE(&jobs->lines);
    VEC_FREE(&jobs->unstarted);
    VEC_FREE(&jobs->waiters);
    free(jobs);
}
