#include "common/method/deadline/chooser.h"

#include <math.h>

const struct chooser *chooser_named(const char *name)
{
    static const struct chooser *const choosers[] = {&chooser_balance, &chooser_greedy, &chooser_learned};
    for (size_t i = 0; i < LENGTH(choosers); i++)
        if (!name[0] || text_equal(name, choosers[i]->name))
            return choosers[i];
    return NULL;
}

int parse_chooser(const char *text, void *out, struct error *err)
{
    *(const struct chooser **)out = chooser_named(text);
    return chooser_named(text)
               ? 0
               : error_set(err, "'%s' is not a policy for a deadline; choose one of balance, greedy, learned",
                           text);
}

struct backing contest_backing(const struct contest *c)
{
    struct backing all = {0};
    for (size_t i = 0; i < c->n; i++)
        backing_add(&all, &c->nominees[i].backing);
    all.hosts = GREATER(all.hosts, 1);
    return all;
}

size_t chooser_choose(const struct chooser *chooser, const struct contest *c, struct rng *rng, double *scores)
{
    struct backing all = contest_backing(c);
    chooser->score(c, &all, scores);
    double left = chooser->draws ? rng_uniform(rng) : 0;
    size_t chosen = c->n;
    for (size_t i = 0; i < c->n && left >= 0; i++) {
        if (!c->nominees[i].bid.fits)
            continue;
        if (chosen == c->n || chooser->draws || scores[i] > scores[chosen])
            chosen = i;
        left -= chooser->draws ? exp(scores[i]) : 0;
    }
    return chosen;
}
