#include "common/api/job/tasks.h"

#include <string.h>

#include "common/base/rng.h"

enum { PAGE_BYTES = 256 << 10, STEP_BYTES = 250 };

int tasks_add(struct tasks *t, double work, const char *word, struct error *err)
{
    size_t size = word ? strlen(word) : 0;
    if (t->steps.n == ARRAY_MAX)
        return error_set(err, "a batch has at most %d tasks", ARRAY_MAX);
    if (!(work >= 0 && work <= UINT32_MAX))
        return error_set(err, "work: %.15g is not from 0 to %u core-seconds", work, UINT32_MAX);
    if (t->has_commands && !size)
        return error_set(err, "command: it is empty");
    if (size > COMMAND_BYTES_MAX / 2)
        return error_set(err, "a task's own words can take %d bytes", COMMAND_BYTES_MAX / 2);
    struct bytes own = {arena_copy(&t->arena, word ? word : "", size), size};
    VEC_PUSH(&t->steps, (struct step){.arguments = arena_copy(&t->arena, &own, sizeof own),
                                      .n_arguments = word != NULL,
                                      .work = work});
    VEC_PUSH(&t->work, work);
    return 0;
}

uint64_t tasks_digest(const struct tasks *t)
{
    uint64_t hash = 0;
    VEC_EACH (step, &t->steps) {
        hash = hash_bytes(hash_number(hash, step->arguments->size), step->arguments->data,
                          step->arguments->size);
        if (step->inputs.size)
            hash = hash_bytes(hash, &step->inputs.hash, HASH_SIZE);
    }
    return hash | 1;
}

int tasks_shape_job(const struct tasks *t, struct job_options *o, struct error *err)
{
    if (!o->arguments.n) {
        VEC_PUSH(&o->arguments, (struct bytes){(const uint8_t *)"/bin/sh", 7});
        VEC_PUSH(&o->arguments, (struct bytes){(const uint8_t *)"-c", 2});
    }
    uint64_t *cpu = &o->request.request.demand.amounts.of[RESOURCE_CPU];
    if (o->request.amounts[RESOURCE_CPU].given && !*cpu)
        return error_set(err, "a task needs some CPU to do its work");
    *cpu = *cpu ? *cpu : 1000;
    o->job.array = (uint32_t)t->steps.n;
    o->job.steps_digest = tasks_digest(t);
    double sum = 0, longest = 0;
    VEC_EACH (work, &t->work) {
        sum += *work;
        longest = GREATER(longest, *work);
    }
    if (o->by_wall_ms) {
        o->job.queue.work_ms = (int64_t)(sum * SECOND_MS / (double)t->work.n) + 1;
        o->job.queue.longest_work_ms = (int64_t)(longest * SECOND_MS) + 1;
    }
    VEC_EACH (step, &t->steps)
        o->job.invocation.files.has_step_inputs |= step->inputs.size > 0;
    return 0;
}

static int shortest_first(const void *left, const void *right)
{
    const struct step *a = *(struct step *const *)left, *b = *(struct step *const *)right;
    return a->work != b->work ? COMPARE(a->work, b->work) : COMPARE(b, a);
}

void tasks_leave_unplanned(struct tasks *t)
{
    SCOPED(vec_free) VEC(struct step *) order = {0};
    VEC_EACH (step, &t->steps)
        VEC_PUSH(&order, step);
    VEC_SORT(&order, shortest_first);
    for (uint32_t i = 0; i < order.n; i++)
        order.items[i]->lane = order.items[i]->position = i;
}

bool tasks_next_page(const struct tasks *t, const char *job, struct step_page *page)
{
    page->first += (uint32_t)page->n_steps;
    page->steps = t->steps.items + page->first;
    page->n_steps = 0;
    for (size_t bytes = 0; bytes < PAGE_BYTES && page->first + page->n_steps < t->steps.n;)
        bytes += STEP_BYTES + page->steps[page->n_steps++].arguments->size;
    TEXT_COPY(page->job.id, job);
    return page->n_steps;
}

void tasks_free(struct tasks *t)
{
    VEC_FREE(&t->steps);
    VEC_FREE(&t->work);
    VEC_FREE(&t->paths);
    arena_free(&t->arena);
}
