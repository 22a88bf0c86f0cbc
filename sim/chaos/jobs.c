/* Jobs in the storm, and what must be true of their processes afterwards. */
#include "sim/chaos/jobs.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { COMMAND_SIZE = 128 };

struct submissions {
    VEC(struct submission *) all;
};

struct invocation jobs_command(struct trial *t, const char *format, ...)
{
    char *text = arena_array(&t->arena, COMMAND_SIZE, 1);
    va_list args;
    va_start(args, format);
    vsnprintf(text, COMMAND_SIZE, format, args);
    va_end(args);
    struct bytes *words = arena_array(&t->arena, strlen(text) / 2 + 1, sizeof *words);
    size_t n = 0;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        words[n] = (struct bytes){(const uint8_t *)at, strcspn(at, " ")};
        at += words[n++].size;
    }
    return (struct invocation){.arguments = words, .n_arguments = n};
}

struct submission *jobs_add(struct trial *t, struct job job)
{
    struct submissions *submissions = trial_state(t, &jobs_workload);
    struct submission *s = arena_array(&t->arena, 1, sizeof *s);
    s->scheduler = PICK(t, &t->schedulers);
    s->user = trial_user(one_in(t, 4));
    s->job = job;
    TEXT_COPY(s->job.id, phrase_of("job%zu", submissions->all.n).text);
    TEXT_COPY(s->ticket.id, s->job.id);
    VEC_PUSH(&submissions->all, s);
    return s;
}

void jobs_send(struct trial *t, struct submission *s, const struct step_page *page)
{
    trial_say(t, "submitting %s to %s", s->job.id, s->scheduler->address);
    s->exchange = world_send(s->scheduler, s->user,
                             (struct query){.op = OP_SUBMIT,
                                            .submit.job = &s->job,
                                            .ticket = &s->ticket,
                                            .submit.steps = page,
                                            .fresh = !page});
}

process_list jobs_processes(const struct trial *t, const struct submission *s)
{
    process_list all = {0};
    VEC_EACH (h, &t->hosts)
        VEC_EACH (p, &(*h)->machine->processes)
            if (text_equal((*p)->job, s->job.id))
                VEC_PUSH(&all, *p);
    return all;
}

const struct answer *jobs_look_up(const struct submission *s)
{
    return trial_ask(s->scheduler, s->user, (struct query){.op = OP_JOBS, .ticket = &s->ticket});
}

static void request(struct trial *t, void *state)
{
    const struct submissions *submissions = state;
    if (submissions->all.n && one_in(t, 5)) {
        const struct submission *s = PICK(t, &submissions->all);
        trial_say(t, "cancelling %s", s->ticket.id);
        world_send(s->scheduler, s->user, (struct query){.op = OP_CANCEL, .ticket = &s->ticket});
        return;
    }
    int sleep_ms = (int)rng_below(&t->rng, one_in(t, 2) ? 100 : 15000), status = one_in(t, 4);
    struct job job = {
        .invocation =
            jobs_command(t, "sleep %d exit %d %s", sleep_ms, status, one_in(t, 3) ? "stubborn" : ""),
        .request.demand = {.amounts = {{500, GIB}}, .availability = 0.95, .duration_ms = 10 * SECOND_MS}};
    job.request.count = one_in(t, 3) ? 2 : 1;
    job.request.purpose = one_in(t, 3) ? PURPOSE_JOB : PURPOSE_OPEN_JOB;
    job.array = one_in(t, 4) ? 3 : 0;
    job.retries = one_in(t, 2);
    job.wait_ms = one_in(t, 3) ? 0 : 5 * SECOND_MS;
    if (one_in(t, 4))
        job.request.demand.lead_ms = rng_between(&t->rng, 1, 15 * SECOND_MS);
    struct submission *s = jobs_add(t, job);
    s->starts_ms = job.request.demand.lead_ms ? t->world->now_ms + job.request.demand.lead_ms : 0;
    s->scheduler_run = s->scheduler->run;
    jobs_send(t, s, NULL);
}

/* Then a round may follow one that its scheduler gave up, however that ended. */
static bool has_free_rounds(const struct submission *s)
{
    return s->requeued || s->job.queue.idempotent;
}

static void check_pair(struct trial *t, const struct submission *s, const struct process *a,
                       const struct process *b)
{
    if (process_number(a, "OGIVE_ROUND") == process_number(b, "OGIVE_ROUND")) {
        if (process_number(a, "OGIVE_RANK") == process_number(b, "OGIVE_RANK"))
            trial_violation(t, "a run of %s was started twice", a->job);
    } else if (!has_free_rounds(s) && a->started_ms < process_end_ms(b) &&
               b->started_ms < process_end_ms(a)) {
        trial_violation(t, "two rounds of %s ran at once", a->job);
    }
}

/* An agent may take a lease that ran out for a move. It may also have lost the record that says so. */
static bool was_evicted(const struct trial *t, const struct process *p)
{
    enum cause cause = process_ending(p).cause;
    for (size_t i = 0; cause == CAUSE_LEASE_ENDED && i < t->hosts.n; i++) {
        const struct hosted_run *r = map_get(&agent_of(t->hosts.items[i])->runs.by_name, p->name);
        if (r)
            return r->record.run.ending.cause == CAUSE_MOVED;
    }
    return cause == CAUSE_LEASE_ENDED || cause_is_eviction(cause);
}

/* Returns whether every rank of some round succeeded. */
static bool check_task(struct trial *t, const struct submission *s, uint32_t index)
{
    SCOPED(vec_free) process_list all = jobs_processes(t, s);
    for (size_t i = all.n; i-- > 0;)
        if (GREATER(process_number(all.items[i], "OGIVE_ARRAY_INDEX"), 0) != index)
            VEC_REMOVE(&all, i);
    bool succeeded = false;
    uint32_t rounds = 0;
    VEC_EACH (p, &all) {
        uint32_t good = 0, earlier = 0, evicted = 0;
        VEC_EACH (other, &all) {
            bool same = process_number(*p, "OGIVE_ROUND") == process_number(*other, "OGIVE_ROUND");
            if (other < p)
                check_pair(t, s, *p, *other);
            earlier += same && other < p;
            struct ending ending = process_ending(*other);
            good += same && ending_is_success(&ending);
            evicted += same && was_evicted(t, *other);
        }
        rounds += !earlier && !evicted;
        succeeded |= good == s->job.request.count;
        if (process_end_ms(*p) > t->world->now_ms)
            trial_violation(t, "%s still has a process", s->ticket.id);
    }
    if (rounds > s->job.retries + 1 && !has_free_rounds(s))
        trial_violation(t, "%s ran %u times with %u retries", s->ticket.id, rounds, s->job.retries);
    if (all.n && s->exchange->answer.outcome == OUTCOME_REFUSED)
        trial_violation(t, "%s ran though it was refused", s->ticket.id);
    return succeeded;
}

/* A scheduler that knows which records it lost still knows of every job. */
static bool was_wiped(const struct trial *t, const struct machine *m)
{
    VEC_EACH (loss, &t->losses)
        if (loss->machine == m && !loss->key.text[0])
            return true;
    return false;
}

static bool may_be_misjudged(const struct trial *t, const struct submission *s, const struct job *job)
{
    /* Results are not synced while they wait on their host, and need room there. */
    if (t->host_lost_files && job->ending.cause == CAUSE_UNSTORED)
        return true;
    VEC_EACH (loss, &t->losses)
        if (loss->machine == s->scheduler || loss->machine->self.role == ROLE_HOST)
            return true;
    return s->job.retries || has_free_rounds(s);
}

/* A scheduler that has restarted goes by its wall clock, which may have been stepped. */
static void check_start(struct trial *t, const struct submission *s)
{
    SCOPED(vec_free) process_list all = jobs_processes(t, s);
    if (!s->starts_ms || !all.n || s->scheduler->run != s->scheduler_run)
        return;
    trial_count(t, "starts");
    VEC_EACH (p, &all)
        if ((*p)->started_ms < s->starts_ms)
            trial_violation(t, "%s ran before its start", s->ticket.id);
}

static void check_submission(struct trial *t, const struct submission *s)
{
    bool succeeded = true;
    for (uint32_t index = 0; index < job_size(&s->job); index++)
        succeeded &= check_task(t, s, index);
    check_start(t, s);
    if (s->exchange->answer.outcome != OUTCOME_DONE)
        return;
    trial_count(t, "jobs");
    const struct job *job = jobs_look_up(s)->jobs.rows;
    if (!job && was_wiped(t, s->scheduler))
        return;
    if (!job)
        trial_violation(t, "%s lost the acknowledged job %s", s->scheduler->address, s->ticket.id);
    else if (!job_has_ended(job->state))
        trial_violation(t, "%s is still %s", s->ticket.id, job_state_name(job->state));
    else if (job->state == JOB_DONE && !succeeded)
        trial_violation(t, "%s is done, but its processes did not succeed", s->ticket.id);
    else if (job->state != JOB_DONE && succeeded && !may_be_misjudged(t, s, job))
        trial_violation(t, "%s succeeded, but is %s: %s", s->ticket.id, job_state_name(job->state),
                        cause_name(job->ending.cause));
}

static void finish(struct trial *t, void *state)
{
    const struct submissions *submissions = state;
    VEC_EACH (s, &submissions->all)
        check_submission(t, *s);
}

static void free_state(void *state)
{
    struct submissions *submissions = state;
    VEC_FREE(&submissions->all);
}

const struct workload jobs_workload = {sizeof(struct submissions), 5, .request = request, .finish = finish,
                                       .free = free_state};
