/* sums.h: running sums over the members of each group, from which an announcement is built. Members come and
 * go in time that does not depend on their number. */
#pragma once

#include "common/base/vec.h"
#include "common/method/group/grouping.h"
#include "common/model/announcement.h"

/* What a host brings to its group beside its histograms. */
struct member {
    char gpu_type[NAME_SIZE];
    uint32_t gpus;
    struct amounts ceiling;
};

struct portion {
    uint16_t resource, level;
    uint32_t millionths;
};

/* One host, or one group of a site that is merged into a region. Zero is empty. */
struct contribution {
    struct member member;
    uint32_t group, hosts;
    struct portion *portions;
    size_t n_portions;
    struct group_sum *sum; /* While it is counted. */
};

struct contribution contribution_of_host(const struct grouping_host *host, const struct member *member);
struct contribution contribution_of_group(const struct group *g);
/* Fills a zeroed host, with histograms in millionths. */
void contribution_unfold(const struct contribution *c, struct grouping_host *host);
void contribution_free(struct contribution *c);

/* Zero is empty. */
struct summary {
    VEC(struct group_sum *) groups;
};

void summary_count(struct summary *s, struct contribution *c);
/* Does nothing unless it is counted. */
void summary_discount(struct summary *s, struct contribution *c);
/* For a host that will not be discounted. */
void summary_add(struct summary *s, const struct grouping_host *host, const struct member *member);
/* Sets the groups of `a`. */
void summary_build(const struct summary *s, uint32_t levels_per_octave, struct announcement *a,
                   struct arena *arena);
/* The same, at the finest levels that fit `max_bytes`, or else the coarsest. Returns those in an octave. */
uint32_t summary_finish(const struct summary *s, size_t max_bytes, struct announcement *a,
                        struct arena *arena);
void summary_free(struct summary *s);

size_t announcement_bytes(const struct announcement *a);
