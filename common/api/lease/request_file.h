/* request_file.h: a request as YAML, perhaps with several implementations. Options on the command line
 * override an implementation's keys, and those override the keys at the top. */
#pragma once

#include "common/api/lease/fields.h"
#include "common/model/query.h"

/* A zeroed one stands for no file. It owns what it puts in the request. */
struct request_file {
    const char *path;
    char template[NAME_SIZE]; /* In place of a path, or "". */
    char *text;               /* Unless NULL, it is read in place of the file. */
    char only[NAME_SIZE];     /* The one implementation to keep, or "". */
    struct config config;
    struct implementation implementations[IMPLEMENTATIONS_MAX];
    struct command_line commands[IMPLEMENTATIONS_MAX]; /* Without implementations, the first is the file's. */
};

/* Fills what the command line left out of the request and the site. */
int request_file_apply(struct request_file *f, struct request *r, char site[NAME_SIZE], struct error *err);
void request_file_free(struct request_file *f);
/* The request borrows them, and asks for the first, which is there even if `n` is 0. */
/* Gives the demand phases that state only their amounts and durations. An amount that the demand has already
 * serves each phase that does not state it. */
int demand_take_phases(struct demand *d, const struct demand *phases, size_t n, struct error *err);
void request_take_implementations(struct request *r, const struct implementation *all, size_t n);

/* Takes from `from` whatever `d` does not state. */
void demand_inherit(struct demand *d, const struct demand *from);
/* Adds those of `more` whose key is not yet among the `*n` labels of `to`. */
int labels_inherit(struct label to[LABELS_MAX], size_t *n, const struct label *more, size_t n_more,
                   struct error *err);
