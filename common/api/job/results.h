/* results.h: what a job's tasks left, and where each file goes in a folder or an archive. */
#pragma once

#include "common/api/job/selection.h"
#include "common/tree/reader.h"
#include "common/wire/reply.h"

/* Of one run that left something. */
struct result {
    uint32_t index, rank;
    bool apart; /* It has a name that a lower rank has too, so it gets a folder of its own. */
};

struct results {
    const struct job *job;
    bool flat;
    VEC(struct result) list; /* By task and rank. */
    VEC(struct blob_ref) roots;
    struct tree_totals totals;
    uint32_t unended;           /* Tasks that may yet leave something. */
    uint32_t earlier;           /* Tasks whose files are not those of their last round. */
    const struct run *unstored; /* The first whose results could not be kept, or NULL. */

    struct blob_source source;
    size_t reading;
};

/* Takes the round of each task that counts. It borrows from the reply, which has the job and all its runs. */
int results_find(struct results *out, const struct reply *r, struct selection s, struct blob_source source,
                 struct error *err);
void results_free(struct results *all);

/* Whether they are all that the job will leave. */
static inline bool results_are_complete(const struct results *all)
{
    return !all->unended && !all->unstored;
}

static inline bool results_share_folders(const struct results *all)
{
    return all->flat || all->job->request.count > 1;
}

/* For reading the tree at `at` in the list. It announces the trees that follow. */
struct blob_source results_source(struct results *all, size_t at);

typedef int result_fn(void *context, const struct result *of, struct tree_reader *reader,
                      const struct tree_item *item, struct error *err);
/* Visits each file, folder and link, until `visit` returns other than 0. It returns that. */
int results_each(struct results *all, result_fn *visit, void *context, struct error *err);

/* Settles where each result goes. With `flat`, it fails if two tasks have different things under one name. */
int results_place(struct results *all, bool flat, struct error *err);
/* "", "7/", "rank-1/" or "7/rank-1/". */
struct phrase results_folder(const struct results *all, const struct result *of);

struct text_sink {
    int (*write)(void *context, struct bytes text, struct error *err);
    void *context;
};

/* Writes the listing as one line of JSON, in pieces, since it may have millions of rows. It stops after
 * `limit` of them, unless that is 0. */
int results_write_json(struct results *all, uint32_t limit, struct text_sink sink, struct error *err);
