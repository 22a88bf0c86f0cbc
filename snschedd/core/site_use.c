#include "snschedd/core/site_use.h"

#include <stdio.h>
#include <string.h>

#include "common/method/queue/shares.h"

static const char key_prefix[] = "site-use/";

struct kept_use {
    struct store_key key;
    struct share_use use;
};

static struct store_key key_of(const char *gateway, const char *owner)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "%s%s/%s", key_prefix, gateway, owner);
    return key;
}

/* A use of 0 is forgotten. */
static void keep(struct scheduler *s, const char *key, const struct share_use *use)
{
    free(map_get(&s->site_uses, key));
    map_remove(&s->site_uses, key);
    struct kept_use kept = {.use = *use};
    TEXT_COPY(kept.key.text, key);
    if (use->core_hours > 0)
        map_put(&s->site_uses, key, alloc_copy(&kept, sizeof kept));
}

void site_use_restore(struct scheduler *s, const struct saved *saved)
{
    VEC_EACH (item, &saved->records)
        if (item->record.use && strncmp(item->key, key_prefix, strlen(key_prefix)) == 0)
            keep(s, item->key, item->record.use);
}

void site_use_hear(struct scheduler *s, const struct link *from, const struct site_state *state)
{
    for (size_t i = 0; from->peer.role == ROLE_GATEWAY && i < state->n_uses; i++) {
        struct share_use use = state->uses[i];
        struct store_key key = key_of(from->peer.name, use.owner);
        use.wall_ms = scheduler_wall_ms(s);
        keep(s, key.text, &use);
        if (use.core_hours > 0)
            journal_put(&s->node->journal, key.text, &(struct record){.use = &use});
        else
            journal_erase(&s->node->journal, key.text);
    }
}

void site_use_share(struct scheduler *s, const struct link *with)
{
    SCOPED(vec_free) VEC(struct share_use) uses = {0};
    size_t cursor = 0;
    for (const struct kept_use *k; with->peer.role == ROLE_GATEWAY && (k = map_next(&s->site_uses, &cursor));)
        if (text_equal(k->key.text, key_of(with->peer.name, k->use.owner).text))
            VEC_PUSH(&uses, share_use_aged(k->use, scheduler_wall_ms(s) - k->use.wall_ms));
    for (size_t sent = 0; sent < uses.n; sent += ROWS_MAX) {
        struct site_state part = {.uses = uses.items + sent, .n_uses = LESSER(uses.n - sent, ROWS_MAX)};
        node_send(s->node, with->id, &(struct message){.site_state = &part});
    }
}
