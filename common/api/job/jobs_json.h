/* jobs_json.h: jobs as JSON. */
#pragma once

#include "common/api/json.h"
#include "common/wire/reply.h"

/* The order of a listing, for sort(). */
int jobs_oldest_first(const void *left, const void *right);

/* A word of a command, mended if it is not UTF-8. */
json_t *json_word(struct bytes word);
json_t *json_job(const struct job *job);
/* The reply's one job, with its runs. */
json_t *json_job_in_full(const struct reply *r);
/* The same, but it lists only these runs. */
json_t *json_job_with_runs(const struct reply *r, const struct run *listed, size_t n);
json_t *json_jobs(const struct job *jobs, size_t n, bool complete);
/* A listing of that one. */
json_t *json_one_job(const struct reply *r);
json_t *json_submitted(const char *id, const struct query *asked);
json_t *json_cancelled(const struct job *job);
json_t *json_cancelled_all(uint32_t jobs, bool complete);
json_t *json_requeued(const char *id, uint32_t tasks);
/* `id` is NULL for uploads. */
json_t *json_purged(const char *id);
json_t *json_eta(const struct eta *eta);
/* For an answer with an `eta`: an estimate, or a refusal to promise. */
json_t *json_estimate(const struct reply *r);
