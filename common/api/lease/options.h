/* options.h: a request, as it is written on the command line. The HTTP API reads its keys through the same
 * rows. */
#pragma once

#include "common/api/lease/request_file.h"
#include "common/api/lease/timing.h"
#include "common/os/args.h"

#define JOB_DEFAULT_MEMORY (256 * MIB)

struct amount_option {
    enum resource resource;
    struct demand *demand;
    bool given;
};

/* It points into itself, so it stays where it was prepared. */
struct request_options {
    struct request request;
    struct query query;         /* It points at the request. */
    struct option demand[9];    /* Amounts, availability and duration. */
    struct option selection[9]; /* Which hosts, and how many. */
    struct option timing[TIMING_OPTIONS];

    struct amount_option amounts[RESOURCE_COUNT];
    struct label labels[LABELS_MAX];
    double tolerance;
    struct request_file file;
};

void request_options_prepare(struct request_options *o, enum op op);
/* Checks what was parsed, and fills in the defaults unless it is for a renewal. */
int request_options_check(struct request_options *o, struct error *err);
/* Its first step, which turns a tolerance into an availability. */
int request_options_check_typed(struct request_options *o, struct error *err);
/* It may be repeated. */
void request_options_free(struct request_options *o);

parse_fn parse_cgroup; /* char[CGROUP_SIZE] */
parse_fn parse_note;   /* char[NOTE_SIZE] */
