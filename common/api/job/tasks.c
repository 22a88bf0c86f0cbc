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
    VEC_EACH (step, &t->steps)
        o->job.invocation.files.has_step_inputs |= step->inputs.size > 0;
    return 0;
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
