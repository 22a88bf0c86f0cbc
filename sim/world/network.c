/* Connections that behave as TCP's do: in order, and whole until they break. */
#include <string.h>

#include "sim/world/internal.h"

enum { DIAL_TIMEOUT_MS = 3000 };

struct delivery {
    enum { DELIVERY_OPEN, DELIVERY_FRAME, DELIVERY_CLOSE } kind;
    int64_t due_ms;
    struct buf frame;
};

struct end {
    struct pipe *pipe;
    struct machine *machine;   /* NULL for a client, */
    struct exchange *exchange; /* which has this instead. */
    struct identity self;
    link_id link;
    unsigned dial;
    bool closed;
    VEC(struct delivery) inbox;
};

struct pipe {
    struct world *world;
    struct end ends[2];
};

static struct end *far_end(struct end *e)
{
    return &e->pipe->ends[e == e->pipe->ends];
}

static struct phrase way_between(const struct machine *a, const struct machine *b)
{
    bool ordered = strcmp(a->address, b->address) < 0;
    return phrase_of("%.70s %.70s", ordered ? a->address : b->address, ordered ? b->address : a->address);
}

bool world_is_cut(const struct world *w, const struct machine *a, const struct machine *b)
{
    return w->cuts.n && a && b && map_get(&w->cuts, way_between(a, b).text);
}

static void empty_inbox(struct end *e)
{
    VEC_EACH (delivery, &e->inbox)
        buf_free(&delivery->frame);
    VEC_FREE(&e->inbox);
}

static void deliver(struct end *e, const struct delivery *delivery)
{
    struct machine *from = far_end(e)->machine;
    struct world *w = e->pipe->world;
    e->closed = delivery->kind == DELIVERY_CLOSE;
    if (e->exchange) {
        e->exchange->over |= e->closed;
        if (delivery->kind == DELIVERY_FRAME)
            exchange_hear(e->exchange, bytes_of(&delivery->frame));
        if (e->exchange->over)
            network_close(e);
    } else if (delivery->kind == DELIVERY_OPEN) {
        e->link = ++e->machine->last_link;
        machine_step(e->machine, (struct event){.kind = EVENT_OPENED,
                                                .link = e->link,
                                                .socket = e,
                                                .peer = &far_end(e)->self,
                                                .dial = e->dial});
    } else if (delivery->kind == DELIVERY_CLOSE) {
        machine_step(e->machine,
                     (struct event){.kind = EVENT_CLOSED, .link = e->link, .why = "connection reset"});
    } else if (!w->tap || w->tap(w->context, from, e->machine, bytes_of(&delivery->frame))) {
        machine_step(
            e->machine,
            (struct event){.kind = EVENT_FRAME, .link = e->link, .frame = bytes_of(&delivery->frame)});
    }
}

static void pump(struct machine *m, void *data)
{
    struct end *e = data;
    struct world *w = e->pipe->world;
    while (!e->closed && e->inbox.n && e->inbox.items[0].due_ms <= w->now_ms) {
        struct delivery delivery = e->inbox.items[0];
        /* The one who dialled has seen the connection open, whatever happens to the way after. */
        if (world_is_cut(w, m, far_end(e)->machine) && !(delivery.kind == DELIVERY_OPEN && e->dial))
            return;
        VEC_REMOVE(&e->inbox, 0);
        deliver(e, &delivery);
        buf_free(&delivery.frame);
    }
}

static void post(struct end *to, struct delivery delivery)
{
    struct world *w = to->pipe->world;
    if (to->closed) {
        buf_free(&delivery.frame);
        return;
    }
    delivery.due_ms = w->now_ms + rng_between(&w->rng, 0, w->delay_ms);
    if (to->inbox.n)
        delivery.due_ms = GREATER(delivery.due_ms, to->inbox.items[to->inbox.n - 1].due_ms);
    VEC_PUSH(&to->inbox, delivery);
    world_after(w, delivery.due_ms - w->now_ms, pump, to->machine, to);
}

static struct end *open_pipe(struct end caller, struct machine *to)
{
    struct pipe *p = alloc_array(1, sizeof *p);
    *p = (struct pipe){to->world, {caller, {.machine = to, .self = to->self}}};
    VEC_PUSH(&to->world->pipes, p);
    for (size_t i = 0; i < LENGTH(p->ends); i++) {
        p->ends[i].pipe = p;
        post(&p->ends[i], (struct delivery){.kind = DELIVERY_OPEN});
    }
    return &p->ends[0];
}

static void fail_dial(struct machine *m, void *data)
{
    struct end *e = data;
    machine_step(m, (struct event){.kind = EVENT_DIAL_FAILED, .dial = e->dial, .why = "no connection"});
}

void network_dial(struct machine *m, unsigned dial, const char *address)
{
    struct world *w = m->world;
    struct end caller = {.machine = m, .self = m->self, .dial = dial};
    bool cut = false;
    VEC_EACH (to, &w->machines) {
        if (!text_equal((*to)->address, address))
            continue;
        bool running = (*to)->node;
        cut = world_is_cut(w, m, *to);
        if (running && !cut) {
            open_pipe(caller, *to);
            return;
        }
    }
    struct pipe *stillborn = alloc_array(1, sizeof *stillborn);
    *stillborn = (struct pipe){
        w, {{.pipe = stillborn, .dial = dial, .closed = true}, {.pipe = stillborn, .closed = true}}};
    VEC_PUSH(&w->pipes, stillborn);
    world_after(w, cut ? DIAL_TIMEOUT_MS : 1, fail_dial, m, &stillborn->ends[0]);
}

void *network_call(struct machine *scheduler, const struct identity *user, struct exchange *x)
{
    return scheduler->node ? open_pipe((struct end){.exchange = x, .self = *user}, scheduler) : NULL;
}

void network_send(void *socket, const void *frames, size_t size)
{
    struct bytes stream = {frames, size}, body;
    struct error err;
    while (wire_next_frame(&stream, &body, &err) == 1) {
        struct delivery delivery = {.kind = DELIVERY_FRAME};
        buf_append(&delivery.frame, body.data, body.size);
        post(far_end(socket), delivery);
    }
}

void network_close(void *socket)
{
    struct end *e = socket;
    e->closed = true;
    empty_inbox(e);
    post(far_end(e), (struct delivery){.kind = DELIVERY_CLOSE});
}

void network_drop(struct machine *m, bool tell_peers)
{
    VEC_EACH (p, &m->world->pipes) {
        for (struct end *e = (*p)->ends; e != (*p)->ends + 2; e++) {
            if (e->machine != m || e->closed)
                continue;
            e->closed = true;
            if (tell_peers || far_end(e)->exchange)
                network_close(e);
        }
    }
}

void machine_reset_links(struct machine *m)
{
    VEC_EACH (p, &m->world->pipes) {
        struct end *ends = (*p)->ends;
        for (size_t i = 0; i < 2 && (ends[0].machine == m || ends[1].machine == m); i++) {
            /* What was on its way is lost. */
            while (ends[i].inbox.n && ends[i].inbox.items[ends[i].inbox.n - 1].kind == DELIVERY_FRAME)
                buf_free(&ends[i].inbox.items[--ends[i].inbox.n].frame);
            post(&ends[i], (struct delivery){.kind = DELIVERY_CLOSE});
        }
    }
}

static void pump_all(struct world *w)
{
    VEC_EACH (p, &w->pipes)
        for (struct end *e = (*p)->ends; e != (*p)->ends + 2; e++)
            if (!e->closed && e->inbox.n)
                world_after(w, 0, pump, e->machine, e);
}

void world_cut(struct world *w, const struct machine *a, const struct machine *b, bool cut)
{
    if (cut) {
        map_put(&w->cuts, way_between(a, b).text, w);
    } else {
        map_remove(&w->cuts, way_between(a, b).text);
        pump_all(w);
    }
}

void world_cut_site(struct world *w, const char *site, bool cut)
{
    VEC_EACH (a, &w->machines)
        VEC_EACH (b, &w->machines)
            if ((*a)->self.role == ROLE_SCHEDULER && (*b)->self.role == ROLE_SCHEDULER &&
                text_equal((*a)->self.site, site) && !text_equal((*b)->self.site, site))
                world_cut(w, *a, *b, cut);
}

void world_heal(struct world *w)
{
    map_free(&w->cuts);
    pump_all(w);
}

bool world_inject(struct machine *from, struct machine *to, const struct message *m)
{
    VEC_EACH (p, &from->world->pipes) {
        for (struct end *e = (*p)->ends; e != (*p)->ends + 2; e++) {
            if (e->machine != to || far_end(e)->machine != from || e->closed || far_end(e)->closed)
                continue;
            struct delivery delivery = {.kind = DELIVERY_FRAME};
            wire_encode(m, &delivery.frame);
            post(e, delivery);
            return true;
        }
    }
    return false;
}

void network_free(struct world *w)
{
    VEC_EACH (p, &w->pipes) {
        empty_inbox(&(*p)->ends[0]);
        empty_inbox(&(*p)->ends[1]);
        free(*p);
    }
    VEC_FREE(&w->pipes);
    map_free(&w->cuts);
}
