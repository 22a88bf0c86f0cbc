/* fields.h: the fields that users write. A field has one row, which feeds the command line and its --help,
 * YAML files and HTTP bodies. A request's rows are in lease/fields.c, and a job's in job/options.c. */
#pragma once

#include "common/os/args.h"
#include "common/os/config/config.h"

/* The most rows that one table may have, with the zero row that ends it. */
enum { FIELDS_MAX = 40 };

/* The groups of fields. A command or a route takes some of them. */
enum {
    REQUEST_DEMAND = 1 << 0,    /* Amounts, availability and duration. */
    REQUEST_LABELS = 1 << 1,    /* The labels that a host must have. */
    REQUEST_SELECTION = 1 << 2, /* The rest of what says which hosts, and how many. */
    REQUEST_TIMING = 1 << 3,    /* A start or a deadline. */
    REQUEST_ALL = REQUEST_DEMAND | REQUEST_LABELS | REQUEST_SELECTION | REQUEST_TIMING,
    JOB_COMMAND = 1 << 4,
    JOB_ARRAY = 1 << 5,
    JOB_HANDLING = 1 << 6, /* How the command is run. */
};

/* The YAML files that take a field. */
enum {
    IN_REQUEST_TOP = 1 << 0,    /* Only at the top of a request file. */
    IN_IMPLEMENTATION = 1 << 1, /* In an implementation, or at the top for all of them. */
    IN_SERVICE = 1 << 2,
    IN_PHASE = 1 << 3,
};

enum field_shape {
    FIELD_ONE,
    FIELD_WORDS, /* A list, each of whose words is parsed. */
    FIELD_PAIRS, /* A map, each of whose entries is parsed as "KEY=VALUE". */
};

struct user_field {
    unsigned group;
    const char *key;   /* In a body and in a file. NULL if only the command line has it. */
    const char *flag;  /* As struct option's name. NULL if the command line does not have it. */
    const char *value; /* As struct option's. */
    parse_fn *parse;
    size_t offset; /* Of what `parse` fills, in the request's or the job's options. */
    const char *help;
    const char *job_help, *renewal_help; /* In place of `help`, where the default differs. */
    const char *fallback;                /* As struct option's. */
    const char *unit, *alias;            /* As struct api_key's. */
    enum field_shape shape;
    parse_fn *flag_parse; /* In place of `parse` on the command line. */

    unsigned files;
    size_t file_offset, file_size; /* As struct config_key's, in the struct that a file is read into. */
    const char *file_key;          /* In place of `key`. */
    parse_fn *file_parse;          /* In place of `parse`. */
};

enum help_for { HELP_PLAIN, HELP_JOB, HELP_RENEWAL };

/* The command line's rows for the fields in `groups`. They fill `options`. */
void fields_as_options(const struct user_field *table, unsigned groups, enum help_for help, void *options,
                       struct option rows[FIELDS_MAX]);
/* The keys of the fields that any of `files` takes. */
void fields_as_file_keys(const struct user_field *table, unsigned files, struct config_key rows[FIELDS_MAX]);
