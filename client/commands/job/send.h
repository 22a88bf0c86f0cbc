/* send.h: a job's inputs, from the command line to the store. */
#pragma once

#include "client/commands/job/options.h"
#include "common/api/job/tasks.h"
#include "common/os/tree/scan.h"

/* A file here that a command starts with. */
struct program {
    const char *path;
    const char *name; /* In the job's folder. */
    bool has_options;
    char *copy; /* The path of a temporary file that is sent in its place, or NULL. */
};

/* Zero is empty. */
struct sending {
    VEC(struct input) inputs;
    VEC(struct program) programs;
    struct scan common;
    VEC(struct scan) own; /* Of each task of a batch, if any has inputs. */
    struct tree_totals totals;
    uint64_t sent_bytes;
};

/* An input besides those of --in, before sending_prepare(). It borrows the paths. */
void sending_add(struct sending *s, struct input input);

/* These return a status, and have reported any but STATUS_DONE. `tasks` is NULL but for a batch. */

/* Finds the files, with a command that is one, and tells of arguments that name others. It asks nobody. */
int sending_prepare(struct sending *s, const struct client *c, struct job_options *o,
                    const struct tasks *tasks);
/* Sends what the pinned scheduler lacks, and names the inputs in the job and its tasks. */
int sending_send(struct sending *s, const struct client *c, struct job_options *o, struct tasks *tasks);
/* Adds what was sent to an answer, and returns that. */
json_t *sending_add_to_json(const struct sending *s, json_t *answer);
void sending_free(struct sending *s);
