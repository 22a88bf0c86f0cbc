/* options.h: a job, as its user writes it. */
#pragma once

#include "common/api/lease/options.h"
#include "common/base/vec.h"

typedef VEC(struct bytes) word_list;

/* It points into itself, so it stays where it was parsed. */
struct job_options {
    struct request_options request;
    struct job job;
    struct ticket ticket;
    struct query query;
    word_list arguments, environment;
    bool keyed; /* The command is a key of a body, and comes after no "--". */
    struct arena arena;
    struct option command[2], handling[6];
};

/* Checks what was parsed, and makes the query. A job without an id is named after `random`. */
int job_options_check(struct job_options *o, uint64_t random, struct error *err);
void job_options_free(struct job_options *o);

parse_fn parse_array; /* struct job */
