#include "snschedd/core/jobs/retention.h"

#include <string.h>

#include "common/base/fair.h"
#include "snschedd/core/jobs/steps.h"
#include "snschedd/core/jobs/storage.h"
#include "snschedd/core/jobs/table.h"

/* So many tasks that never ran, or bytes of a command, take about the memory of one run. */
enum { KEPT_RUNS_MAX = 100000, OWN_RUNS_MAX = 500000, TASKS_PER_RUN = 16, BYTES_PER_RUN = 1024 };

struct ended_job {
    struct job_entry *job;
    int64_t since_ms;
    size_t runs;
};

typedef VEC(struct ended_job) ended_list;

static int by_owner(const struct ended_job *a, const struct ended_job *b)
{
    return strcmp(a->job->record.job.owner, b->job->record.job.owner);
}

static int by_owner_then_latest(const void *left, const void *right)
{
    const struct ended_job *a = left, *b = right;
    int order = by_owner(a, b);
    return order ? order : COMPARE(a->since_ms, b->since_ms);
}

static bool starts_an_owner(const ended_list *all, const struct ended_job *e)
{
    return e == all->items || by_owner(e - 1, e) != 0;
}

static void forget_excess(struct scheduler *s, ended_list *all)
{
    VEC_SORT(all, by_owner_then_latest);
    uint64_t *sizes = alloc_array(all->n, sizeof *sizes), newer_runs = 0, stored_runs = 0;
    size_t owners = 0;
    VEC_EACH (e, all) {
        owners += starts_an_owner(all, e);
        sizes[owners - 1] += e->runs;
    }
    uint64_t limit = fair_limit(sizes, owners, KEPT_RUNS_MAX);
    VEC_EACH (e, all) {
        if (starts_an_owner(all, e))
            newer_runs = stored_runs = 0;
        if (newer_runs >= limit && e->since_ms >= MINUTE_MS && !storage_has_any(e->job))
            job_table_forget(s, e->job);
        stored_runs += storage_has_any(e->job) ? e->runs : 0;
        if (stored_runs >= OWN_RUNS_MAX)
            map_put(&s->jobs->crowded, e->job->record.job.owner, s);
        newer_runs += e->runs;
    }
    free(sizes);
}

void retention_run(struct scheduler *s)
{
    SCOPED(vec_free) ended_list ended = {0};
    size_t all_runs = 0;
    VEC_EACH (each, &s->jobs->all) {
        struct job_entry *j = *each;
        if (j->forgotten || !job_has_ended(progress_state(j)))
            continue;
        int64_t since_ms = scheduler_wall_ms(s) - progress_ended_wall_ms(j);
        size_t runs = GREATER(j->n_runs, job_size(&j->record.job) / TASKS_PER_RUN + 1) +
                      (j->arena.used + steps_bytes(j)) / BYTES_PER_RUN;
        if (since_ms >= s->settings.jobs_keep_ms) {
            job_table_forget(s, j);
            continue;
        }
        VEC_PUSH(&ended, (struct ended_job){j, since_ms, runs});
        all_runs += runs;
    }
    map_free(&s->jobs->crowded);
    if (all_runs > KEPT_RUNS_MAX)
        forget_excess(s, &ended);
}

int retention_check_room(const struct scheduler *s, const char *owner, struct error *err)
{
    if (map_get(&s->jobs->crowded, owner))
        return error_set(err, "%s keeps the files or output of over %d runs; 'ogive purge' frees some", owner,
                         OWN_RUNS_MAX);
    return 0;
}
