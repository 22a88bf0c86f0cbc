/* Batches, sent in two pages. Nothing starts before the last page, each task runs its own words, and no more
 * run at once than there are lanes. */
#include "sim/chaos/jobs.h"

enum { TASKS = 5, FIRST_PAGE = 2, LANES = 2 };

struct planned_batch {
    struct submission *submission;
    struct step steps[TASKS];
    int64_t completed_ms; /* When the last page was sent. */
};

struct batches {
    VEC(struct planned_batch) all;
};

static void send_page(struct trial *t, struct planned_batch *b, uint32_t first, size_t n)
{
    jobs_send(t, b->submission, &(struct step_page){b->submission->ticket, first, b->steps + first, n});
}

/* What a task burns tells whose words it was given. */
static void request(struct trial *t, void *state)
{
    struct batches *batches = state;
    struct job job = {
        .invocation = jobs_command(t, "task"),
        .request = {.demand = {.amounts = {{500, GIB}}, .availability = 0.95, .duration_ms = 10 * SECOND_MS},
                    .count = 1,
                    .purpose = PURPOSE_OPEN_JOB},
        .array = TASKS,
        .retries = one_in(t, 2),
        .wait_ms = 5 * SECOND_MS,
        .steps_digest = 1};
    struct planned_batch b = {.submission = jobs_add(t, job), .completed_ms = NEVER};
    for (uint32_t i = 0; i < TASKS; i++) {
        struct invocation words = jobs_command(t, "sleep %d burn %u", (int)rng_below(&t->rng, 5000), i + 1);
        b.steps[i] = (struct step){words.arguments, words.n_arguments, .lane = i % LANES,
                                   .position = i,   .work = 1,         .ms_per_work = 2500};
        if (i >= LANES) {
            b.steps[i].place = b.steps[i % LANES].place;
            b.steps[i].pooled = one_in(t, 2);
            b.steps[i].reject = 1;
            continue;
        }
        const struct identity *host = &PICK(t, &t->hosts)->machine->self;
        TEXT_COPY(b.steps[i].place.site, host->site);
        TEXT_COPY(b.steps[i].place.host, host->name);
    }
    send_page(t, &b, 0, FIRST_PAGE);
    VEC_PUSH(&batches->all, b);
}

static void poll(struct trial *t, void *state)
{
    struct batches *batches = state;
    VEC_EACH (b, &batches->all) {
        const struct exchange *x = b->submission->exchange;
        if (b->completed_ms == NEVER && x->over && x->answer.outcome == OUTCOME_DONE &&
            (t->calm || one_in(t, 10))) {
            b->completed_ms = t->world->now_ms;
            send_page(t, b, FIRST_PAGE, TASKS - FIRST_PAGE);
        }
    }
}

static void check_batch(struct trial *t, const struct planned_batch *b)
{
    const char *id = b->submission->job.id;
    SCOPED(vec_free) process_list all = jobs_processes(t, b->submission);
    if (all.n)
        trial_count(t, "batches");
    VEC_EACH (p, &all) {
        int64_t index = process_number(*p, "OGIVE_ARRAY_INDEX"), started_ms = (*p)->started_ms;
        size_t running = 0;
        VEC_EACH (other, &all)
            running += (*other)->started_ms <= started_ms && started_ms < process_end_ms(*other);
        if (started_ms < b->completed_ms)
            trial_violation(t, "the batch %s started before its last page", id);
        if ((int64_t)(*p)->uses.of[RESOURCE_CPU] != index + 1)
            trial_violation(t, "task %d of %s did not get its own words", (int)index, id);
        /* After a restart, a task that another lane took over counts for its own again. */
        if (running > LANES && !b->submission->scheduler->run)
            trial_violation(t, "%s ran %zu tasks at once in %d lanes", id, running, LANES);
    }
}

static void finish(struct trial *t, void *state)
{
    const struct batches *batches = state;
    VEC_EACH (b, &batches->all)
        check_batch(t, b);
}

static void free_state(void *state)
{
    struct batches *batches = state;
    VEC_FREE(&batches->all);
}

const struct workload batches_workload = {
    sizeof(struct batches), 1, .request = request, .poll = poll, .finish = finish, .free = free_state};
