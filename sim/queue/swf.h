/* swf.h: a log of jobs in the Standard Workload Format. */
#pragma once

#include "common/base/error.h"
#include "common/base/vec.h"

struct swf_job {
    int64_t number, user, processors;
    int64_t submitted_s, asked_s, ran_s;
    size_t line;
};

struct swf_log {
    int64_t processors;
    VEC(struct swf_job)
    jobs; /* As they were submitted. Those without a run time or processors are left out. */
};

/* `processors` is 0 to go by the log's header. The caller frees the jobs, even after a failure. */
int swf_read(const char *path, int64_t processors, struct swf_log *out, struct error *err);
