#include "common/api/job/selection.h"

#include "common/model/indexes.h"

int parse_selected(const char *text, void *out, struct error *err)
{
    uint32_t number;
    if (parse_whole(text, &number, err) < 0)
        return -1;
    *(int64_t *)out = number;
    return 0;
}

int selection_check(struct selection s, const struct job *job, struct error *err)
{
    bool missing = s.index != EVERY && job_position(job, (uint32_t)s.index) == NO_POSITION;
    if (missing && job->queue.n_ranges)
        return error_set(err, "job %s has no task %u", job->id, (uint32_t)s.index);
    if (missing)
        return error_set(err, "job %s has the tasks %u to %u", job->id, job->first_index,
                         job->first_index + job_size(job) - 1);
    if (s.rank >= job->request.count)
        return error_set(err, "job %s has the ranks 0 to %u", job->id, job->request.count - 1);
    return 0;
}

bool selection_is_several(struct selection s, const struct job *job)
{
    return (job->array > 1 && s.index == EVERY) || (job->request.count > 1 && s.rank == EVERY);
}
