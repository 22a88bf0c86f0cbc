#include "snschedd/core/jobs/job.h"

#include <stdio.h>

#include <assert.h>

#include "common/model/indexes.h"

/* Past this, a task that Ogive keeps stopping spends its retries, so that it ends at last. */
enum { FREE_ROUNDS_MAX = 1000 };

uint32_t progress_index(const struct tracked_run *r)
{
    return job_position(&r->job->record.job, r->run.index);
}

struct tracked_run *progress_find_run(const struct job_entry *j, uint32_t index, uint32_t round,
                                      uint32_t rank)
{
    uint32_t position = job_position(&j->record.job, index);
    if (position < job_size(&j->record.job))
        VEC_EACH (r, &j->tasks[position].runs)
            if ((*r)->run.round == round && (*r)->run.rank == rank)
                return *r;
    return NULL;
}

static struct round round_before(const struct job_task *e, size_t end)
{
    size_t start = end;
    while (start > 0 && e->runs.items[start - 1]->run.round == e->runs.items[end - 1]->run.round)
        start--;
    return (struct round){end ? e->runs.items + start : NULL, end ? end - start : 0};
}

struct round progress_round(const struct job_task *e)
{
    return round_before(e, e->runs.n);
}

/* The ending with the highest weight best explains why a round failed. */
static int weight_of(const struct ending *e)
{
    if (ending_is_success(e))
        return 0;
    return e->cause == CAUSE_SIBLING ? 1 : e->cause == CAUSE_LAPSED ? 2 : 3;
}

/* The run that decides an ended round: the one that failed first, or else rank 0. */
static const struct run *decider(struct round round)
{
    assert(round.n);
    const struct run *best = &round.runs[0]->run;
    for (size_t i = 1; i < round.n; i++) {
        const struct run *run = &round.runs[i]->run;
        int order = COMPARE(weight_of(&run->ending), weight_of(&best->ending));
        if (order > 0 || (order == 0 && weight_of(&run->ending) && run->ended_wall_ms < best->ended_wall_ms))
            best = run;
    }
    return best;
}

static bool anything_ran(struct round round)
{
    for (size_t i = 0; i < round.n; i++)
        if (round.runs[i]->run.ending.cause != CAUSE_LAPSED)
            return true;
    return false;
}

enum rerun round_rerun(struct round round)
{
    enum rerun rerun = RERUN_NONE;
    for (size_t i = 0; i < round.n; i++)
        rerun = GREATER(rerun, round.runs[i]->run.rerun);
    return rerun;
}

/* An attached job has a person waiting at it, and a service replaces its own replicas. */
enum rerun progress_rerun_for(const struct tracked_run *r, enum cause cause)
{
    const struct job *job = &r->job->record.job;
    if (r->run.rerun == RERUN_ASKED || cause == CAUSE_REQUEUED)
        return RERUN_ASKED;
    bool excused = (cause_is_eviction(cause) && !job->invocation.attached) ||
                   (cause == CAUSE_LOST && job->queue.idempotent);
    return excused && !job->checks && r->run.round < FREE_ROUNDS_MAX ? RERUN_FREE : RERUN_NONE;
}

static bool is_in_last_round(const struct tracked_run *r)
{
    const struct job_task *e = &r->job->tasks[progress_index(r)];
    return e->runs.items[e->runs.n - 1]->run.round == r->run.round;
}

bool progress_is_superseded(const struct tracked_run *r)
{
    return r->run.rerun == RERUN_ASKED || (r->run.rerun && !is_in_last_round(r));
}

bool progress_may_resume(const struct tracked_run *r)
{
    return r->run.silent && r->run.rerun == RERUN_FREE && r->run.ticket.count == 1 && is_in_last_round(r) &&
           r->job->tasks[progress_index(r)].state == JOB_QUEUED;
}

/* A round in which nothing ran costs no retry. One that ran out of time would only do so again. */
static bool wants_another(const struct job *job, const struct job_task *e)
{
    struct round last = progress_round(e);
    if (!anything_ran(last) || round_rerun(last))
        return true;
    uint32_t spent = 0;
    for (size_t end = e->runs.n; end > 0 && round_rerun(round_before(e, end)) != RERUN_ASKED;
         end -= round_before(e, end).n)
        spent += anything_ran(round_before(e, end)) && !round_rerun(round_before(e, end));
    enum cause cause = decider(last)->ending.cause;
    return spent <= job->retries && cause != CAUSE_LEASE_ENDED && cause != CAUSE_RELEASED;
}

/* After damage, the ranks that are known may all have succeeded while another did not. */
static bool success_is_unproven(const struct job *job, struct round round)
{
    return round.n && round.n < job->request.count && ending_is_success(&decider(round)->ending);
}

static enum job_state state_of(const struct job_record *record, const struct job_task *e)
{
    struct round last = progress_round(e);
    for (size_t i = 0; i < last.n; i++)
        if (last.runs[i]->run.state != STAGE_ENDED)
            return JOB_RUNNING;
    bool counts = round_rerun(last) != RERUN_ASKED;
    if (counts && success_is_unproven(&record->job, last))
        return JOB_FAILED;
    if (counts && last.n && ending_is_success(&decider(last)->ending))
        return JOB_DONE;
    bool another = wants_another(&record->job, e);
    if (!record->closed.cause)
        return another ? JOB_QUEUED : JOB_FAILED;
    if (record->closed.cause == CAUSE_WAIT_OVER || record->closed.cause == CAUSE_DEPENDENCY ||
        (record->closed.cause == CAUSE_LOST && !record->stopping))
        return JOB_FAILED;
    return another || decider(last)->ended_wall_ms >= record->closed_wall_ms ? JOB_CANCELLED : JOB_FAILED;
}

static bool is_bad(const struct job_task *e)
{
    return e->state == JOB_FAILED || e->state == JOB_CANCELLED;
}

bool progress_judge(struct job_entry *j, uint32_t index)
{
    struct job_task *e = &j->tasks[index];
    enum job_state was = e->state;
    e->state = state_of(&j->record, e);
    j->tally[was]--;
    j->tally[e->state]++;
    if (is_bad(e))
        j->first_bad = LESSER(j->first_bad, index);
    while (j->first_bad != UINT32_MAX && !is_bad(&j->tasks[j->first_bad]))
        j->first_bad = j->first_bad + 1 < job_size(&j->record.job) ? j->first_bad + 1 : UINT32_MAX;
    return e->state != was;
}

bool progress_is_final(const struct job_entry *j)
{
    const struct job_record open = {.job = j->record.job};
    for (uint32_t i = 0; i < job_size(&open.job); i++)
        if (!job_has_ended(state_of(&open, &j->tasks[i])))
            return false;
    return true;
}

enum job_state progress_state(const struct job_entry *j)
{
    static const enum job_state precedence[] = {JOB_RUNNING, JOB_QUEUED, JOB_CANCELLED, JOB_FAILED};
    for (size_t i = 0; i < LENGTH(precedence); i++)
        if (j->tally[precedence[i]])
            return precedence[i];
    return JOB_DONE;
}

int64_t progress_ended_wall_ms(const struct job_entry *j)
{
    return job_has_ended(progress_state(j)) ? GREATER(j->active_wall_ms, j->record.closed_wall_ms) : 0;
}

/* The last round's ending alone would not tell why the task was not run again. */
static struct ending without_another_round(struct ending last)
{
    struct ending told = last;
    snprintf(told.note, sizeof told.note, "%.130s%sits --wait ran out before there was room to run it again",
             last.note, last.note[0] ? "; " : "");
    return told;
}

static void show_task(const struct job_entry *j, const struct job_task *e, struct job *row,
                      struct arena *arena)
{
    struct round last = progress_round(e);
    bool ended = job_has_ended(e->state);
    if (ended && (!anything_ran(last) || round_rerun(last) == RERUN_ASKED ||
                  (e->state == JOB_CANCELLED && decider(last)->ended_wall_ms < j->record.closed_wall_ms))) {
        row->ending = j->record.closed;
    } else if (ended && success_is_unproven(&j->record.job, last)) {
        row->ending = ending_of(CAUSE_LOST, "the record of one of its ranks was damaged");
    } else if (is_bad(e)) {
        row->ending = decider(last)->ending;
        if (j->record.closed.cause == CAUSE_WAIT_OVER && wants_another(&j->record.job, e))
            row->ending = without_another_round(row->ending);
        row->places = &decider(last)->place;
        row->n_places = 1;
    } else if (e->state != JOB_QUEUED) {
        struct place *places = arena_array(arena, last.n, sizeof *places);
        for (size_t i = 0; i < last.n; i++) {
            places[i] = last.runs[i]->run.place;
            row->silent |= !ended && last.runs[i]->run.silent;
            row->frozen = row->frozen ? row->frozen : last.runs[i]->run.frozen;
        }
        row->places = places;
        row->n_places = LESSER(last.n, COUNT_MAX);
        row->ending.cause = ended ? CAUSE_OWN : CAUSE_NONE;
    }
}

/* The job with the implementation that the shown task runs. To stay short, it has only the names of the
 * others. */
static struct job as_implemented(const struct job *job, const struct job_task *shown, struct arena *arena)
{
    struct round last = shown ? progress_round(shown) : (struct round){0};
    struct job row = job_implemented(job, last.n ? last.runs[0]->run.implementation : 0);
    size_t n = last.n ? job->request.n_implementations : 0;
    struct implementation *names = n ? arena_array(arena, n, sizeof *names) : NULL;
    for (size_t i = 0; i < n; i++)
        TEXT_COPY(names[i].name, job->request.implementations[i].name);
    row.request.implementations = names;
    row.request.n_implementations = n;
    return row;
}

struct job progress_row(const struct job_entry *j, struct arena *arena)
{
    enum job_state state = progress_state(j);
    uint32_t shown = job_has_ended(state) && j->first_bad != UINT32_MAX ? j->first_bad : j->latest;
    struct job row = as_implemented(&j->record.job, shown != UINT32_MAX ? &j->tasks[shown] : NULL, arena);
    row.state = state;
    for (size_t i = 0; i < JOB_STATE_COUNT; i++)
        row.tasks[i] = j->tally[i];
    row.started_wall_ms = j->started_wall_ms;
    row.ended_wall_ms = progress_ended_wall_ms(j);
    row.invocation.n_environment = 0;
    row.checks = NULL;
    row.silent = false;
    row.stored.files = row.stored.purged ? 0 : j->kept.files;
    row.stored.bytes = row.stored.purged ? 0 : j->kept.bytes;
    row.stored.output_lost = j->kept.output_lost;
    row.stored.input_bytes = j->input.stream ? j->input.stream->size : 0;
    row.stored.input_complete = j->input.stream && j->input.stream->complete;
    row.frozen = YIELD_NONE;
    if (shown != UINT32_MAX)
        show_task(j, &j->tasks[shown], &row, arena);
    if (!job_has_ended(row.state))
        row.ending = (struct ending){0};
    if (j->paused && row.tasks[JOB_QUEUED])
        TEXT_COPY(row.ending.note, "its scheduler lost some of its state, and is asking hosts what has run");
    return row;
}

bool progress_has_run_before(const struct tracked_run *r)
{
    VEC_EACH (other, &r->job->tasks[progress_index(r)].runs)
        if ((*other)->run.round < r->run.round && (*other)->run.ending.cause != CAUSE_LAPSED)
            return true;
    return false;
}

bool progress_is_damaged(const struct job_entry *j)
{
    return j->record.closed.cause == CAUSE_LOST;
}
