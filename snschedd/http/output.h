/* output.h: sends a job's output to an HTTP client, as plain text or as events. It reads only while the
 * client keeps up, so little output is ever held here. */
#pragma once

#include "common/api/job/reader.h"
#include "common/model/job_words.h"
#include "snschedd/http/call.h"

/* The start of a route's `own`. The job is that of the call's ticket. */
struct output {
    struct reader reader; /* The route sets the options that say what to read, and the input. */
    bool events;

    json_t *job;
    struct sentence failure; /* Empty unless the job has ended without success. */
    bool asking_for_job;
    struct mixer text; /* Plain text waits here until the client has room for it. */
    size_t text_sent;
};

api_step output_start, output_free;
