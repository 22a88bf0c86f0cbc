/* stretch.h: some slots of one host, and how many of them cover a demand. It borrows the trace. */
#pragma once

#include "common/os/trace/trace.h"

struct stretch {
    struct series free[RESOURCE_COUNT]; /* Empty for a resource that the host lacks. */
    size_t n;
    size_t present; /* Slots in which none of the host's resources has a gap. */
    struct amounts least, most;
};

/* The slots [from, to), cut to the trace. */
struct stretch stretch_of(const struct trace *t, size_t node, int64_t from, int64_t to);
/* The present slots that have all the amounts free together. */
size_t stretch_covered(const struct stretch *s, struct amounts need);
/* Whether so many covered slots keep a promise. A gap counts neither way, but gaps alone keep nothing. */
bool stretch_keeps(const struct stretch *s, size_t covered, double availability);
