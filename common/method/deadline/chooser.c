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

struct host_sum contest_host_sum(const struct contest *c)
{
    struct host_sum all = {0};
    for (size_t i = 0; i < c->n; i++)
        host_sum_add(&all, &c->candidate_bids[i].host_sum);
    all.hosts = GREATER(all.hosts, 1);
    return all;
}

size_t chooser_choose(const struct chooser *chooser, const struct contest *c, struct rng *rng, double *scores)
{
    struct host_sum all = contest_host_sum(c);
    chooser->score(c, &all, scores);
    double left = chooser->draws ? rng_uniform(rng) : 0;
    size_t chosen = c->n;
    for (size_t i = 0; i < c->n && left >= 0; i++) {
        if (!c->candidate_bids[i].bid.fits)
            continue;
        if (chosen == c->n || chooser->draws || scores[i] > scores[chosen])
            chosen = i;
        left -= chooser->draws ? exp(scores[i]) : 0;
    }
    return chosen;
}
