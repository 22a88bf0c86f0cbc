/* options.h: a request while it is read from a command line or a body, with its defaults and checks. */
#pragma once

#include "common/api/lease/request_file.h"

#define JOB_DEFAULT_MEMORY (256 * MIB)
#define DEFAULT_AVAILABILITY 0.95

struct amount_option {
    enum resource resource;
    struct demand *demand;
    bool given;
};

/* It points into itself, so it stays where it was prepared. */
struct request_options {
    struct request request;
    struct query query; /* It points at the request. */
    /* The command line's rows. `selection` has the labels too. */
    struct option demand[FIELDS_MAX], selection[FIELDS_MAX], timing[FIELDS_MAX];

    struct amount_option amounts[RESOURCE_COUNT];
    struct label labels[LABELS_MAX];
    double tolerance; /* Negative unless it was given. */
    struct request_file file;
};

void request_options_prepare(struct request_options *o, enum op op);
/* Checks what was parsed, and fills in the defaults unless it is for a renewal. */
int request_options_check(struct request_options *o, struct error *err);
/* The first step of that check, which turns a tolerance into an availability. */
int request_options_check_typed(struct request_options *o, struct error *err);
/* Counts the request's lead from now, as that runs down while a client does other work. */
void request_count_lead(struct request *r);
/* Calling it twice does no harm. */
void request_options_free(struct request_options *o);

parse_fn parse_cgroup; /* char[CGROUP_SIZE] */
parse_fn parse_note;   /* char[NOTE_SIZE] */
