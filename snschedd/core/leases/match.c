#include "snschedd/core/leases/match.h"

#include "snschedd/core/leases/deadline.h"
#include "snschedd/core/leases/implementations.h"
#include "snschedd/core/leases/offers.h"
#include "snschedd/core/leases/search.h"

static void search(struct task *t);

static void conclude_match(struct task *t)
{
    if (t->places.n < t->request.count) {
        (implementations_left(t) ? search : refuse_with_offer)(t);
        return;
    }
    const struct proposal *plan = deadline_plan(t);
    size_t sent = 0;
    for (; t->places.n - sent > ROWS_MAX; sent += ROWS_MAX)
        task_reply(t, (struct answer){.more = true,
                                      .placement.places = t->places.items + sent,
                                      .placement.n_places = ROWS_MAX});
    task_finish(t, (struct answer){.outcome = OUTCOME_DONE,
                                   .placement.places = t->places.items + sent,
                                   .placement.n_places = t->places.n - sent,
                                   .placement.proposals = plan,
                                   .placement.n_proposals = plan != NULL});
}

static void search(struct task *t)
{
    implementations_choose(t);
    search_sites(t, conclude_match);
}

void match_start(struct task *t)
{
    implementations_survey(t, search);
}
