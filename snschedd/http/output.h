/* output.h: a job's output as it passes to an HTTP reader. It is pulled by offset, and only while the reader
 * keeps up, so little of it is ever held here. */
#pragma once

#include "common/api/job/mixer.h"
#include "common/api/job/selection.h"
#include "common/base/map.h"
#include "common/model/job_words.h"
#include "snschedd/http/call.h"

struct output_part {
    struct run run;
    uint64_t offsets[STREAM_COUNT];
    struct mixer_input inputs[STREAM_COUNT]; /* While several runs share plain text. */
    bool busy;
    int64_t failing_ms;
};

/* The start of a route's `own`. The job is that of the call's ticket. */
struct output {
    bool follow, events;
    bool hidden[STREAM_COUNT];
    struct selection selection;
    bool attached; /* The job waits for its reader, and is cancelled without one. */
    const char *input;

    json_t *job;
    struct sentence failure; /* Empty unless it has ended without success. */
    bool ended, company, looking, fed;
    uint32_t first_index;
    uint64_t seen, input_offset;
    struct map parts;
    VEC(struct output_part *) unread;
    size_t reading;
    struct mixer text; /* Plain text, until the reader has room for it. */
    size_t text_sent;
};

/* output.c: reading. */
api_step output_look; /* The first step: it asks about the job, and the rest follows. */
api_step output_pump, output_free;

/* output_form.c: writing, as plain text or as events. */
void output_put(struct api_call *c, struct output_part *p, enum stream s, struct chunk chunk);
void output_flush(struct api_call *c, struct output_part *p);
/* Writes what the reader has room for. Returns whether that was all. */
bool output_send(struct api_call *c);
/* Only an event needs `p`. */
void output_note(struct api_call *c, const struct output_part *p, const char *text);
