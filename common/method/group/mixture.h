/* mixture.h: a mixture of multinomials fitted to rows of counts, with the number of groups chosen by BIC.
 * The same counts, options and kernel give the same result. */
#pragma once

#include "common/method/group/counts.h"
#include "common/method/group/em_kernel.h"

enum { MIXTURE_GROUPS_MAX = 1024 };
#define MIXTURE_NO_LABEL UINT32_MAX

struct mixture_options {
    size_t max_groups; /* Taken as at least 1, and at most MIXTURE_GROUPS_MAX. */
    size_t patience;   /* Stop this many groups past the best so far. 0 goes on to `max_groups`. */
    uint64_t seed;
    const struct em_kernel *kernel; /* NULL for the fastest. */
    /* For a warm start, each row's group last time: below MIXTURE_GROUPS_MAX, or MIXTURE_NO_LABEL. That
     * grouping gives way only to a clearly better one. NULL starts from one group. */
    const uint32_t *start;
};

struct mixture_score {
    double log_likelihood; /* With the multinomial constant. */
    double bic;            /* Lower is better. Rows and columns of zeros do not count. */
};

/* Keeps neither argument. */
struct mixture *mixture_create(const struct counts *counts, const struct mixture_options *options);
void mixture_destroy(struct mixture *m);

/* The number of groups with the lowest BIC. At least 1, even without rows. */
size_t mixture_best(const struct mixture *m);
/* The most groups that were tried. It is below `max_groups` when patience or different rows ran out. */
size_t mixture_most(const struct mixture *m);

/* For both, `groups` is from 1 to mixture_most(). A size that a warm start skipped is fitted on demand. */
struct mixture_score mixture_score(struct mixture *m, size_t groups);
/* Each row's likeliest group, numbered from 0 as they first appear. A group may be no row's likeliest. */
void mixture_labels(struct mixture *m, size_t groups, uint32_t *labels);
