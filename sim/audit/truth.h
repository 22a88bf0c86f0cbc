/* truth.h: how promises really went, from what their holders could get. It shares no code with the audit. */
#pragma once

#include "common/base/base.h"

/* Sums of weights. A whole promise weighs 1. */
struct outcomes {
    double kept, judged;
};

/* One lease of CPU. A lease that is renewed is a promise for each `term_ms`, and a part of one at its end. */
struct promise_truth {
    uint64_t millicores;
    double availability;
    int64_t slot_ms, term_ms;
    bool renewed;

    int64_t term_began_ms, slot, seen_ms;
    uint32_t slots, covered;
    double slot_sum; /* Millicores times milliseconds. */
    int64_t slot_span_ms;
    bool slot_absent;
};

void truth_begin(struct promise_truth *p, int64_t now_ms);
/* What the holder could get since the last call. A host that is off is `absent`. */
void truth_observe(struct promise_truth *p, int64_t now_ms, uint64_t millicores, bool absent,
                   struct outcomes *sum);
/* With `cut_short`, its host took the rest of the term away. */
void truth_end(struct promise_truth *p, bool cut_short, struct outcomes *sum);
