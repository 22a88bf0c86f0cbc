/* reader.h: reads a job's output from its runs, and feeds input to the first of them. It says what to ask
 * next and takes the answers; its user does the asking. Both directions go by offset, so a lost answer loses
 * nothing, and a slow user holds up an attached job. */
#pragma once

#include "common/api/job/mixer.h"
#include "common/api/job/selection.h"
#include "common/base/map.h"
#include "common/wire/reply.h"

/* A query that is asked again and again. */
struct repeated_query {
    uint64_t call; /* The user sets it to anything but 0 once the query is sent. */
    int64_t due_ms;
};

struct reader_run {
    struct run run;
    struct repeated_query read;
    uint64_t offsets[STREAM_COUNT];
    struct mixer_input inputs[STREAM_COUNT];
    int64_t failing_ms; /* When its reads began to fail, or 0. */
};

struct reader_options {
    struct ticket ticket;
    struct selection selection;
    bool follow;   /* Until the job has ended. Otherwise it reads what there is so far, run by run. */
    bool attached; /* The job waits for this reader, and is cancelled without it. */
    bool has_input;
    bool hidden[STREAM_COUNT];
    /* While it follows several runs: the most reads at once, and the most of a stream in each. */
    uint32_t reads_max, chunk_max;

    struct mixer *mixers[STREAM_COUNT]; /* Both may be the same one. */
    /* If set, this gets the output in place of the mixers. */
    void (*put)(void *context, const struct run *run, enum stream s, struct chunk chunk);
    /* Gets a remark of Ogive's own. */
    void (*note)(void *context, const struct run *run, const char *text);
    void *context;
};

/* It starts as its options and zeroes. */
struct reader {
    struct reader_options options;
    uint64_t seen; /* The version of the job that was last heard. */
    bool ended, several;
    bool incomplete; /* Output is missing that the job's own status does not account for. */
    struct map runs;
    VEC(struct reader_run *) unread;
    size_t n_reading;

    struct reader_input {
        struct buf data; /* The user appends to it, and sets `at_end` after the last byte. */
        bool at_end, closed;
        struct window_size window, window_sent,
            window_confirmed; /* Of a terminal. The user sets the first. */
        uint64_t offset;      /* Of `data`. */
        struct reader_run *to;
        struct repeated_query feed;
    } input;
};

/* `query` points into this, so do not copy it. */
struct reader_query {
    struct query query;
    struct flow flow;
    struct reader_run *run;
    struct repeated_query *repeated;
};

enum read_result { READ_GOES_ON, READ_FINISHED, READ_MISSING };

/* Asks for the job. After the first time, it waits for a change. */
void reader_job_query(const struct reader *r, struct reader_query *out);
/* The reply must have the job. */
void reader_hear_job(struct reader *r, const struct reply *reply);
/* NULL if this run has not been heard of, or is not selected. */
struct reader_run *reader_find(const struct reader *r, const struct run *run);

/* These give a query that is due, which must be sent. Hold back reads while the output has nowhere to go. */
bool reader_next_read(struct reader *r, int64_t now_ms, struct reader_query *out);
bool reader_next_feed(struct reader *r, int64_t now_ms, struct reader_query *out);
/* After a failure that is worth another try, these set the query's `due_ms`. For READ_MISSING, the answer's
 * text is the reason. */
enum read_result reader_hear_read(struct reader *r, struct reader_run *run, const struct answer *a,
                                  int64_t now_ms);
void reader_hear_feed(struct reader *r, const struct answer *a, int64_t now_ms);
/* The queries that are out will get no answer. */
void reader_forget_calls(struct reader *r);

/* Notes that the rest of this run's output is missing. */
void reader_note_missing(const struct reader *r, const struct run *run, const char *reason);
bool reader_wants_input(const struct reader *r);
bool reader_is_done(const struct reader *r);
void reader_free(struct reader *r);
