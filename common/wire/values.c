/* Copies and digests of jobs and services, made by walking their wire tables. */
#include <string.h>

#include "common/wire/schema.h"
#include "common/wire/wire.h"

struct job job_copy(const struct job *j, struct arena *arena)
{
    struct job copy = *j;
    schema_own(&schema_job, &copy, arena);
    return copy;
}

struct step step_copy(const struct step *step, struct arena *arena)
{
    struct step copy = *step;
    schema_own(&schema_step, &copy, arena);
    return copy;
}

struct service_spec service_spec_copy(const struct service_spec *spec, struct arena *arena)
{
    struct service_spec copy = *spec;
    schema_own(&schema_service_spec, &copy, arena);
    return copy;
}

/* Every field counts unless it is cleared here, so that a new option cannot be forgotten. */
uint64_t job_digest(const struct job *j)
{
    struct job asked = *j;
    asked.id[0] = asked.owner[0] = '\0';
    asked.wait_ms = 0;
    asked.queue.must_be_possible = false;
    asked.queue.by_ms = j->queue.by_ms != 0; /* It counts from when it was sent. */
    asked.invocation.has_input = false;
    asked.invocation.terminal = (struct window_size){.rows = j->invocation.terminal.rows != 0};
    asked.checks = NULL;
    /* The request's own digest ignores the order of labels. */
    asked.request = (struct request){.purpose = j->request.purpose};
    /* The rest is the job's progress. */
    asked.state = JOB_QUEUED;
    memset(asked.tasks, 0, sizeof asked.tasks);
    asked.submitted_wall_ms = asked.started_wall_ms = asked.ended_wall_ms = 0;
    asked.ending = (struct ending){0};
    asked.n_places = 0;
    asked.silent = false;
    asked.frozen = YIELD_NONE;
    asked.queue_status = (struct queue_status){0};
    asked.stored = (struct job_storage){0};
    /* Options that are all unset must leave no trace, whatever the pointers of empty lists are. */
    asked.queue.ranges = asked.queue.n_ranges ? asked.queue.ranges : NULL;
    asked.queue.after = asked.queue.n_after ? asked.queue.after : NULL;
    return schema_digest(&schema_job, &asked, request_digest(&j->request, j->site));
}

uint64_t service_spec_digest(const struct service_spec *spec)
{
    struct job job = service_spec_job(spec);
    job.request.demand.amounts.of[RESOURCE_CPU] = 1; /* A running replica can be given another size. */
    job.request.demand.duration_ms = 0;
    return schema_digest(&schema_checks, &spec->checks, job_digest(&job));
}
