#include "snschedd/core/jobs/standings.h"

#include "snschedd/core/jobs/queue.h"

static struct phrase key_of(const char *owner)
{
    return phrase_of("use/%s", owner);
}

void standings_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records) {
        const struct share_use *stored = item->record.use;
        if (!stored || !text_equal(item->key, key_of(stored->owner).text))
            continue;
        struct share_use use = share_use_aged(*stored, scheduler_wall_ms(s) - stored->wall_ms);
        shares_restore(&s->queue->order.shares, &use, s->node->now_ms);
    }
    s->queue->saved_ms = s->node->now_ms;
}

void standings_save(struct scheduler *s)
{
    struct queue *q = s->queue;
    if (s->node->now_ms - q->saved_ms < MINUTE_MS)
        return;
    SCOPED(vec_free)
    share_use_list uses = shares_collect(&q->order.shares, &q->order.users, q->saved_ms, s->node->now_ms);
    q->saved_ms = s->node->now_ms;
    VEC_EACH (use, &uses) {
        use->wall_ms = scheduler_wall_ms(s);
        if (use->core_hours > 0)
            journal_put(&s->node->journal, key_of(use->owner).text, &(struct record){.use = use});
        else
            journal_erase(&s->node->journal, key_of(use->owner).text);
    }
}

void standings_hear(struct scheduler *s, const char *owner, const char *site, const struct share_terms *terms)
{
    struct queue *q = s->queue;
    bool stated = terms->user_share > 0 && terms->site_share > 0, followed = text_equal(site, q->shares_site);
    if (q->shares_site[0] && !followed && !(stated && text_equal(site, s->node->settings.self.site)))
        return;
    TEXT_COPY(q->shares_site, stated ? site : "");
    q->order.has_shares = stated;
    struct share_account *user = shares_account(&q->order.shares, owner, s->node->now_ms);
    double user_share = stated ? terms->user_share : 1, site_share = stated ? terms->site_share : 1;
    if (user->share == user_share && user->site->share == site_share)
        return;
    user->share = user_share;
    user->site->share = site_share;
    order_hold(&q->order, owner, 0, s->node->now_ms);
}
