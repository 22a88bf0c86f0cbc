#include "common/method/batch/tournament.h"

#include <math.h>

#include "common/base/alloc.h"

static void play(struct tournament *t, size_t match)
{
    uint32_t left = t->winners[2 * match], right = t->winners[2 * match + 1];
    t->winners[match] = t->keys[right] > t->keys[left] ? right : left;
}

struct tournament tournament_create(size_t n)
{
    struct tournament t = {alloc_array(n, sizeof *t.keys), alloc_array(2 * n, sizeof *t.winners), n};
    for (uint32_t i = 0; i < n; i++) {
        t.keys[i] = -INFINITY;
        t.winners[n + i] = i;
    }
    for (size_t match = n - 1; match > 0; match--)
        play(&t, match);
    return t;
}

void tournament_set(struct tournament *t, uint32_t index, double key)
{
    t->keys[index] = key;
    for (size_t match = (t->n + index) / 2; match > 0; match /= 2)
        play(t, match);
}

void tournament_free(struct tournament *t)
{
    free(t->keys);
    free(t->winners);
}
