#include "common/daemon/node/node.h"

#include <string.h>

#include "common/daemon/node/internal.h"

enum { STORE_RETRY_MS = 1000, IDLE_BYTES = 64 << 10 };

struct node *node_create(const struct node_settings *settings, const struct core_ops *ops, void *core)
{
    struct node *n = alloc_array(1, sizeof *n);
    *n = (struct node){.settings = *settings, .ops = ops, .core = core, .rng = {settings->seed}};
    n->sweep_at_ms = NEVER;
    /* A late answer to an earlier run must not fit a call of this one. */
    n->last_call = rng_next(&n->rng) >> 33 << 32;
    return n;
}

void node_destroy(struct node *n)
{
    n->ops->destroy(n->core);
    calls_free(n);
    VEC_EACH (link, &n->links)
        free(*link);
    VEC_FREE(&n->links);
    idmap_free(&n->links_by_id);
    VEC_FREE(&n->closures);
    VEC_FREE(&n->dialers);
    VEC_FREE(&n->counts.ops);
    VEC_FREE(&n->effects.list);
    buf_free(&n->effects.bytes);
    arena_free(&n->effects.arena);
    journal_free(&n->journal);
    free(n);
}

void effect_add(struct node *n, struct effect effect)
{
    effect.size = n->effects.bytes.size - effect.offset;
    VEC_PUSH(&n->effects.list, effect);
}

void effect_add_text(struct node *n, struct effect effect, const char *text)
{
    effect.offset = n->effects.bytes.size;
    buf_append(&n->effects.bytes, text, strlen(text) + 1);
    text_make_plain(n->effects.bytes.data + effect.offset);
    effect_add(n, effect);
}

void node_log(struct node *n, enum log_level level, const char *format, ...)
{
    char text[1024];
    FORMAT_ARGUMENTS(text, format);
    effect_add_text(n, (struct effect){.kind = EFFECT_LOG, .level = level}, text);
}

void node_announce(struct node *n, const char *line)
{
    counts_announcement(&n->counts, line);
    effect_add_text(n, (struct effect){.kind = EFFECT_ANNOUNCE}, line);
}

void node_act(struct node *n, const struct act *act)
{
    SCOPED(buf_free) struct buf line = {0};
    act_describe(act, &line);
    effect_add_text(n, (struct effect){.kind = EFFECT_ACT}, line.data);
}

void node_work(struct node *n, struct work *work)
{
    VEC_PUSH(&n->effects.list, (struct effect){.kind = EFFECT_WORK, .work = work});
}

void node_order(struct node *n, const void *order, size_t size)
{
    const void *copy = arena_copy(&n->effects.arena, order, size);
    VEC_PUSH(&n->effects.list, (struct effect){.kind = EFFECT_ORDER, .order = copy});
}

static void on_stored(struct node *n, const char *failure)
{
    if (failure && !n->store_failure.text[0])
        node_log(n, LOG_LEVEL_ERROR, "cannot store: %s; taking on nothing new until that works", failure);
    if (!failure && n->store_failure.text[0])
        node_log(n, LOG_LEVEL_INFO, "storing works again");
    TEXT_COPY(n->store_failure.text, failure ? failure : "");
    n->store_at_ms = failure ? n->now_ms + STORE_RETRY_MS : 0;
    n->counts.store_failures += failure != NULL;
    journal_landed(&n->journal, !failure);
    n->ops->stored(n->core, n->journal.taken, failure);
}

static void handle(struct node *n, const struct event *ev)
{
    switch (ev->kind) {
    case EVENT_START:
        n->wall_offset_ms = ev->boot->wall_ms - n->now_ms;
        n->started_ms = n->now_ms;
        dialers_update(n);
        n->ops->start(n->core, ev->boot);
        break;
    case EVENT_TIMER:
        break;
    case EVENT_OPENED:
        links_opened(n, ev);
        break;
    case EVENT_FRAME:
        links_frame(n, ev);
        break;
    case EVENT_CLOSED:
        links_closed(n, ev);
        break;
    case EVENT_DIAL_FAILED:
        dialers_failed(n, ev->dial, false, ev->why);
        break;
    case EVENT_STORED:
        on_stored(n, ev->why);
        break;
    case EVENT_WORKED:
        if (ev->work->done)
            ev->work->done(ev->work);
        else
            n->ops->worked(n->core, ev->work);
        break;
    case EVENT_RELOAD:
        n->settings.heartbeat_ms =
            LESSER(n->settings.heartbeat_ms, ev->settings->heartbeat_ms); /* Peers were promised no less. */
        n->settings.addresses = ev->settings->addresses;
        n->settings.n_addresses = ev->settings->n_addresses;
        dialers_update(n);
        n->ops->reload(n->core, ev->input);
        break;
    case EVENT_VITALS:
        n->vitals = *(const struct vitals *)ev->input;
        n->wall_offset_ms = ev->wall_ms - n->now_ms;
        break;
    case EVENT_NEWS:
        n->ops->news(n->core, ev->input);
        break;
    case EVENT_COMMAND:
        n->ops->command(n->core, ev->input);
        break;
    case EVENT_INPUT:
        n->ops->input(n->core, ev->input);
        break;
    }
}

/* Returns when to look again. */
static int64_t flush_journal(struct node *n)
{
    if (n->now_ms < n->store_at_ms)
        return n->store_at_ms;
    const struct transaction *transaction = journal_take(&n->journal);
    if (transaction)
        VEC_PUSH(&n->effects.list, (struct effect){.kind = EFFECT_STORE, .transaction = transaction});
    return NEVER;
}

const struct effects *node_step(struct node *n, const struct event *ev)
{
    n->effects.list.n = 0;
    arena_free(&n->effects.arena);
    if (n->effects.bytes.capacity > IDLE_BYTES)
        buf_free(&n->effects.bytes);
    buf_truncate(&n->effects.bytes, 0);
    n->now_ms = ev->now_ms;
    if (n->now_ms - n->settings.heartbeat_ms > n->sweep_at_ms)
        links_forgive(n);

    handle(n, ev);
    if (n->now_ms >= n->sweep_at_ms)
        links_sweep(n);
    int64_t wake_ms;
    do {
        while (links_reap(n) || calls_expire(n))
            continue;
        wake_ms = n->ops->tick(n->core);
    } while (n->closures.n || agenda_next_ms(&n->deadlines) <= n->now_ms);

    const int64_t others[] = {dialers_run(n), flush_journal(n), n->sweep_at_ms,
                              agenda_next_ms(&n->deadlines)};
    for (size_t i = 0; i < LENGTH(others); i++)
        wake_ms = LESSER(wake_ms, others[i]);
    n->effects.wake_at_ms = wake_ms;
    return &n->effects;
}
