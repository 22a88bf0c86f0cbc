/* jobs.h: short ways to run jobs in a simulated federation. sim/world/runner.h has the commands. */
#pragma once

#include "tests/support/federation.h"

struct machine *add_worker(struct site site, const char *name, double cores);

/* Of one core, which may wait for a day and runs until it exits. `command` is split at spaces; the words last
 * until the next call. */
struct job job_of(const char *id, const char *command);
struct job job_for(struct job job, int64_t duration_ms);

const struct answer *submit(struct site via, struct job job);
const struct answer *cancel(struct site via, const char *id, uint32_t signal);
/* The job and all its runs. */
const struct answer *job_seen(struct site via, const char *id);
const struct answer *job_seen_by(struct site via, const char *user, const char *id);
/* All that the job's first run wrote, or NULL if that cannot be read. It lasts until the next call. */
const char *output_of(struct site via, const char *id);

#define assert_job(via, id, expected_state, expected_cause, expected_status)                         \
    do {                                                                                             \
        const struct job *seen = job_seen(via, id)->jobs.rows;                                       \
        require(seen && seen->state == (expected_state) && seen->ending.cause == (expected_cause) && \
                    seen->ending.status == (expected_status),                                        \
                "job %s is %s: %s %u %s", id, seen ? job_state_name(seen->state) : "unknown",        \
                seen ? cause_name(seen->ending.cause) : "", seen ? seen->ending.status : 0,          \
                seen ? seen->ending.note : "");                                                      \
    } while (0)
#define assert_succeeded(via, id) assert_job(via, id, JOB_DONE, CAUSE_OWN, 0)
#define assert_running(via, id) assert_job(via, id, JOB_RUNNING, CAUSE_NONE, 0)
#define assert_queued(via, id) assert_job(via, id, JOB_QUEUED, CAUSE_NONE, 0)
