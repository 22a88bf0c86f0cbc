#include "common/method/scaler/stabilizer.h"

#include <limits.h>
#include <string.h>

static void note(struct stabilizer *s, int rung, double now_ms)
{
    while (s->n && s->rungs[s->n - 1] <= rung)
        s->n--;
    /* When it is full, the last wish lasts longer instead, which errs on the safe side. */
    if (s->n < STABILIZER_MAX)
        s->rungs[s->n++] = rung;
    s->at_ms[s->n - 1] = now_ms;
}

int stabilizer_pass(struct stabilizer *s, int current, int wanted, double now_ms, double wait_ms)
{
    if (!s->n)
        note(s, current, now_ms);
    while (s->n && s->at_ms[0] <= now_ms - wait_ms) {
        s->n--;
        memmove(s->rungs, s->rungs + 1, (size_t)s->n * sizeof *s->rungs);
        memmove(s->at_ms, s->at_ms + 1, (size_t)s->n * sizeof *s->at_ms);
    }
    note(s, wanted, now_ms);
    return GREATER(wanted, LESSER(current, s->rungs[0]));
}

void stabilizer_keep(struct stabilizer *s, struct serializer *k)
{
    keep_int(k, &s->n, 0, STABILIZER_MAX);
    for (int i = 0; i < s->n; i++)
        keep_int(k, &s->rungs[i], INT_MIN, INT_MAX);
    keep_doubles(k, s->at_ms, (size_t)s->n);
}
