/* options.h: the table of a job's fields, and a job while it is read from a command line or a body. */
#pragma once

#include "common/api/lease/options.h"
#include "common/base/vec.h"

#define SENT_IMAGE ".ogive-image"

typedef VEC(struct bytes) word_list;

/* It points into itself, so it stays where it was parsed. */
struct job_options {
    struct request_options request;
    struct job job;
    struct ticket ticket;
    struct query query;
    word_list arguments, environment;
    VEC(struct dependency) after;
    bool wait_given; /* Otherwise `job.wait_ms` is the default of the command or the route. */
    int64_t by_wall_ms;
    word_list inputs, exclude, outputs;
    bool has_script;        /* The command is a file here that has option lines. */
    const char *image_file; /* A file here that is to be sent as SENT_IMAGE, or NULL. */
    bool keyed; /* It is read from a body, so errors speak of the key `command` and not of "--". */
    struct arena arena;
    char wait_help[NOTE_SIZE];
    struct option command[FIELDS_MAX], handling[FIELDS_MAX]; /* The command line's rows. */
};

/* What a service file's job keys are read into. The words belong to the file. */
struct written_job {
    struct invocation invocation;
    LIST(struct bytes) environment;
};

/* Its rows fill a struct job_options or, from a file, a struct written_job. */
extern const struct user_field job_fields[];

/* Checks what was parsed, and makes the query. A job without an id is named after `random`. */
int job_options_check(struct job_options *o, uint64_t random, struct error *err);
/* The time that is left until --by, or 0 without one. */
int64_t job_options_by_ms(const struct job_options *o);
/* Names the image in a command, and asks for hosts that can run it. */
int job_set_image(struct invocation *v, struct request *r, struct image image, struct arena *arena,
                  struct error *err);
void job_options_free(struct job_options *o);

parse_fn add_word; /* word_list. It borrows the text. */

/* What HTTP calls a tree that has been uploaded. */
struct phrase format_tree_name(const struct blob_ref *root);
parse_fn parse_tree_name; /* struct blob_ref */

/* The id in the ticket of a query about blobs that belong to no job yet. */
#define UPLOADS_ID "uploads"
