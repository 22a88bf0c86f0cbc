#include "sim/audit/truth.h"

#include <math.h>

void truth_begin(struct promise_truth *p, int64_t now_ms)
{
    p->term_began_ms = p->seen_ms = now_ms;
    p->slot = now_ms / p->slot_ms;
}

/* A lease that has less than half of its first or last slot is not judged on that. */
static void close_slot(struct promise_truth *p)
{
    if (2 * p->slot_span_ms >= p->slot_ms) {
        p->slots++;
        p->covered += !p->slot_absent && p->slot_sum >= (double)p->millicores * (double)p->slot_span_ms;
    }
    p->slot_sum = 0;
    p->slot_span_ms = 0;
    p->slot_absent = false;
}

static void close_term(struct promise_truth *p, double weight, struct outcomes *sum)
{
    if (p->slots) {
        sum->judged += weight;
        sum->kept += (double)p->covered / p->slots >= p->availability - 1e-9 ? weight : 0;
    }
    p->slots = p->covered = 0;
    p->term_began_ms = p->seen_ms;
}

void truth_observe(struct promise_truth *p, int64_t now_ms, uint64_t millicores, bool absent,
                   struct outcomes *sum)
{
    p->slot_sum += (double)millicores * (double)(now_ms - p->seen_ms);
    p->slot_span_ms += now_ms - p->seen_ms;
    p->slot_absent |= absent;
    p->seen_ms = now_ms;
    if (now_ms / p->slot_ms == p->slot)
        return;
    p->slot = now_ms / p->slot_ms;
    close_slot(p);
    if (p->renewed && now_ms - p->term_began_ms >= p->term_ms)
        close_term(p, 1, sum);
}

void truth_end(struct promise_truth *p, bool cut_short, struct outcomes *sum)
{
    close_slot(p);
    if (cut_short)
        sum->judged++;
    else
        close_term(p, p->renewed ? fmin((double)(p->seen_ms - p->term_began_ms) / (double)p->term_ms, 1) : 1,
                   sum);
}
