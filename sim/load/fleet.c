#include "sim/load/fleet.h"

#include <string.h>

/* In one step, so that answers are not held up behind thousands of samples or dials. But those
 * that are late all run, or on a busy loop hosts would fall ever further behind and count as unmeasured. */
enum { WAKES_AT_ONCE = 64, DIALS_AT_ONCE = 4, LATE_MS = 200 };

/* The input of EVENT_INPUT. */
struct node_input {
    struct fleet_node *fleet_node;
    const struct boot *boot; /* NULL if it only wakes. */
};

static void pass_on(struct fleet *f, struct effect effect, const void *bytes)
{
    effect.offset = f->effects.bytes.size;
    buf_append(&f->effects.bytes, bytes, effect.size);
    VEC_PUSH(&f->effects.list, effect);
}

static void step_fleet_node(struct fleet *f, struct fleet_node *a, struct event ev)
{
    a->frames += ev.frame.size > 0;
    const struct effects *effects = node_step(a->node, &ev);
    VEC_EACH (effect, &effects->list) {
        if (effect->kind == EFFECT_SEND || effect->kind == EFFECT_CLOSE) {
            pass_on(f, *effect, buf_text(&effects->bytes) + effect->offset);
        } else if (effect->kind == EFFECT_DIAL) {
            a->dial = effect->dial;
            VEC_PUSH(&f->to_dial, a);
        } else if (effect->kind == EFFECT_STORE) {
            a->transaction = effect->transaction;
            VEC_PUSH(&f->to_store, a);
        }
    }
    agenda_set(&f->wakes, &a->wake, LESSER(effects->wake_at_ms, a->input ? a->input_at_ms : NEVER));
}

static void wake_due(struct fleet *f, int64_t now_ms)
{
    struct fleet_node *a;
    for (int i = 0;
         (a = (struct fleet_node *)agenda_take(&f->wakes, now_ms - (i < WAKES_AT_ONCE ? 0 : LATE_MS))); i++) {
        const void *input = a->input && a->input_at_ms <= now_ms ? a->input(a, now_ms) : NULL;
        step_fleet_node(
            f, a,
            (struct event){.kind = input ? EVENT_INPUT : EVENT_TIMER, .now_ms = now_ms, .input = input});
    }
}

static void end_dial(struct fleet *f, struct event ev)
{
    struct fleet_node *a = f->fleet_nodes.items[ev.dial - 1];
    f->dialling--;
    if (ev.kind == EVENT_OPENED) {
        idmap_remove(&f->by_link, a->link);
        idmap_put(&f->by_link, a->link = ev.link, a);
    }
    ev.dial = a->dial;
    step_fleet_node(f, a, ev);
}

static bool can_dial(const struct fleet *f)
{
    return f->to_dial.n && f->dialling < f->most_dials;
}

static void start_dials(struct fleet *f)
{
    for (int i = 0; i < DIALS_AT_ONCE && can_dial(f); i++) {
        const struct fleet_node *a = f->to_dial.items[0];
        VEC_REMOVE(&f->to_dial, 0);
        f->dialling++;
        pass_on(f, (struct effect){.kind = EFFECT_DIAL, .dial = a->number, .size = strlen(a->address) + 1},
                a->address);
    }
}

/* Each key gets its host's name at the end. */
static void start_transaction(struct fleet *f)
{
    if (f->storing.n || !f->to_store.n)
        return;
    fleet_node_list spare = f->storing;
    f->storing = f->to_store;
    f->to_store = spare;
    VEC_EACH (a, &f->storing) {
        VEC_EACH (each, &(*a)->transaction->writes) {
            const char *name = (*a)->node->settings.self.name;
            struct write *w = arena_copy(&f->arena, *each, sizeof **each);
            w->key = arena_array(&f->arena, strlen((*each)->key) + strlen(name) + 2, 1);
            stpcpy(stpcpy(stpcpy(w->key, (*each)->key), "/"), name);
            VEC_PUSH(&f->transaction.writes, w);
        }
    }
    VEC_PUSH(&f->effects.list, (struct effect){.kind = EFFECT_STORE, .transaction = &f->transaction});
}

static void end_transaction(struct fleet *f, struct event ev)
{
    if (ev.why)
        TEXT_COPY(f->store_failure.text, ev.why);
    VEC_EACH (a, &f->storing)
        step_fleet_node(f, *a, ev);
    f->storing.n = f->transaction.writes.n = 0;
    arena_free(&f->arena);
}

static const struct effects *step(void *context, const struct event *ev)
{
    struct fleet *f = context;
    f->effects.list.n = 0;
    buf_truncate(&f->effects.bytes, 0);
    const struct node_input *node_input = ev->input;
    struct fleet_node *linked = idmap_get(&f->by_link, ev->link);
    if (ev->kind == EVENT_OPENED || ev->kind == EVENT_DIAL_FAILED)
        end_dial(f, *ev);
    else if (ev->kind == EVENT_STORED)
        end_transaction(f, *ev);
    else if (linked)
        step_fleet_node(f, linked, *ev);
    else if (node_input)
        step_fleet_node(f, node_input->fleet_node,
                        (struct event){node_input->boot ? EVENT_START : EVENT_TIMER, ev->now_ms,
                                       .boot = node_input->boot});
    if (ev->kind == EVENT_TIMER) {
        wake_due(f, ev->now_ms);
        start_dials(f);
    }
    /* A transaction starts on the timer, so that it takes in all that this turn of the loop brought. */
    if (ev->kind == EVENT_TIMER || ev->kind == EVENT_STORED)
        start_transaction(f);
    bool eager = can_dial(f) || (f->to_store.n && !f->storing.n);
    f->effects.wake_at_ms = eager ? ev->now_ms : agenda_next_ms(&f->wakes);
    return &f->effects;
}

static void set_certificate(void *context, unsigned dial, SSL *ssl)
{
    X509 *certificate = ((struct fleet *)context)->fleet_nodes.items[dial - 1]->certificate;
    if (certificate && !SSL_use_certificate(ssl, certificate))
        abort();
}

void fleet_start(struct fleet *f, struct shell *sh, struct store *store, size_t most_dials)
{
    *f = (struct fleet){.node_group = {step, set_certificate, f}, .shell = sh, .most_dials = most_dials};
    sh->node_group = &f->node_group;
    shell_start(sh, NULL, store, NULL);
}

struct fleet_node *fleet_add(struct fleet *f, struct fleet_node fleet_node, const struct boot *boot)
{
    struct fleet_node *a = alloc_copy(&fleet_node, sizeof fleet_node);
    VEC_PUSH(&f->fleet_nodes, a);
    a->number = (unsigned)f->fleet_nodes.n;
    shell_step(f->shell, (struct event){.kind = EVENT_INPUT, .input = &(struct node_input){a, boot}});
    return a;
}

void fleet_wake(struct fleet *f, struct fleet_node *a)
{
    shell_step(f->shell, (struct event){.kind = EVENT_INPUT, .input = &(struct node_input){a, NULL}});
}

void fleet_free(struct fleet *f)
{
    VEC_EACH (a, &f->fleet_nodes) {
        node_destroy((*a)->node);
        X509_free((*a)->certificate);
        free(*a);
    }
    VEC_FREE(&f->fleet_nodes);
    idmap_free(&f->by_link);
    agenda_free(&f->wakes);
    VEC_FREE(&f->to_dial);
    VEC_FREE(&f->to_store);
    VEC_FREE(&f->storing);
    VEC_FREE(&f->transaction.writes);
    arena_free(&f->arena);
    VEC_FREE(&f->effects.list);
    buf_free(&f->effects.bytes);
}
