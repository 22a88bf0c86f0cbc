#include "sim/world/standin.h"

#include "common/model/ceiling.h"
#include "sim/world/internal.h"

void standins_create(struct machine *gateway, size_t n)
{
    gateway->standins = alloc_array(n, sizeof *gateway->standins);
    gateway->n_standins = n;
}

void standins_free(struct machine *gateway)
{
    for (size_t i = 0; i < gateway->n_standins; i++)
        VEC_FREE(&gateway->standins[i].leases);
    free(gateway->standins);
    VEC_EACH (heard, &gateway->for_standins)
        packet_drop(heard->packet);
    VEC_FREE(&gateway->for_standins);
}

static void say(const struct standin *s, const struct message *m)
{
    SCOPED(buf_free) struct buf frame = {0};
    wire_encode(m, &frame);
    machine_step(s->gateway, (struct event){.kind = EVENT_FRAME, .link = s->link, .frame = bytes_of(&frame)});
}

static struct place place_of(const struct standin *s)
{
    struct place place = {.proven = true};
    TEXT_COPY(place.site, s->gateway->self.site);
    TEXT_COPY(place.host, phrase_of("n%td", s - s->gateway->standins).text);
    return place;
}

const struct standin *standin_named(const struct machine *gateway, const char *host)
{
    return &gateway->standins[strtoul(host + 1, NULL, 10)];
}

static struct amounts held_on(const struct standin *s)
{
    struct amounts held = {0};
    VEC_EACH (lease, &s->leases)
        held = amounts_add(held, lease->demand.amounts);
    return held;
}

static struct headroom headroom_of(const struct standin *s)
{
    struct headroom h = {.observed_ms = 7 * DAY_MS, .held = held_on(s)};
    h.free = amounts_less(s->free, h.held);
    h.ceiling = ceiling_of(s->size, h.free, h.held);
    return h;
}

void standin_join(struct machine *gateway, size_t index, struct amounts size, struct amounts free,
                  const struct hist hists[RESOURCE_COUNT], const struct hardware *hardware)
{
    struct standin *s = &gateway->standins[index];
    *s = (struct standin){gateway, ++gateway->last_link, size, free, .hardware = *hardware};
    SCOPED(arena_free) struct arena arena = {0};
    struct shape shapes[RESOURCE_COUNT];
    size_t n_shapes = 0;
    EACH_RESOURCE (r) {
        s->quote.of[r] = size.of[r] ? LESSER(hist_sustained(&hists[r], r, 0.95), free.of[r]) : 0;
        if (size.of[r])
            shapes[n_shapes++] = shape_of(&hists[r], r, LEVELS_PER_OCTAVE, &arena);
    }
    struct identity self = identity_of(ROLE_HOST, gateway->self.site, place_of(s).host);
    struct headroom headroom = headroom_of(s);
    machine_step(gateway, (struct event){.kind = EVENT_OPENED, .link = s->link, .socket = s, .peer = &self});
    say(s, &(struct message){.hello = &(struct hello){.version = PROTOCOL_VERSION, .self = self}});
    say(s, &(struct message){
               .report = &(struct report){
                   .inventory = &(struct inventory){.total = size, .slot_s = 300, .hardware = *hardware},
                   .headroom = &headroom,
                   .shapes = shapes,
                   .n_shapes = n_shapes}});
}

bool standin_fits(const struct standin *s, const struct demand *d)
{
    return amounts_cover(amounts_less(s->quote, held_on(s)), d->amounts);
}

static struct answer move_lease(struct standin *s, size_t index, enum lease_state state, struct lease *row)
{
    struct lease *lease = &s->leases.items[index];
    lease->state = state;
    lease->left_ms = state == LEASE_HELD ? HOLD_MS : lease->demand.duration_ms;
    *row = *lease;
    if (state != LEASE_HELD && state != LEASE_ACTIVE)
        VEC_REMOVE(&s->leases, index);
    struct headroom headroom = headroom_of(s);
    say(s,
        &(struct message){.report = &(struct report){.headroom = &headroom, .leases = row, .n_leases = 1}});
    return (struct answer){.outcome = OUTCOME_DONE,
                           .placement.places = &row->place,
                           .placement.n_places = 1,
                           .leases.rows = row,
                           .leases.n_rows = 1};
}

static void serve(struct standin *s, const struct query *q)
{
    struct lease row = {.place = place_of(s)};
    struct answer a = {.outcome = OUTCOME_REFUSED,
                       .placement.reasons = &(struct reason){"quote", 1},
                       .placement.n_reasons = 1};
    bool fits = q->request && standin_fits(s, &q->request->demand);
    size_t own = 0;
    while (own < s->leases.n && !(q->ticket && ticket_same_grant(&s->leases.items[own].ticket, q->ticket)))
        own++;
    if (q->op == OP_MATCH && fits) {
        a = (struct answer){.outcome = OUTCOME_DONE, .placement.places = &row.place, .placement.n_places = 1};
    } else if (q->op == OP_HOLD && fits && q->ticket) {
        VEC_PUSH(&s->leases, (struct lease){*q->ticket, row.place, .demand = q->request->demand});
        a = move_lease(s, s->leases.n - 1, LEASE_HELD, &row);
    } else if (own < s->leases.n && (q->op == OP_COMMIT || q->op == OP_ABORT || q->op == OP_RELEASE)) {
        a = move_lease(s, own,
                       q->op == OP_COMMIT  ? LEASE_ACTIVE
                       : q->op == OP_ABORT ? LEASE_GONE
                                           : LEASE_RELEASED,
                       &row);
    }
    a.call = q->call;
    say(s, &(struct message){.answer = &a});
}

static void serve_all(struct machine *gateway, void *data)
{
    (void)data;
    /* Their answers may bring more. */
    for (size_t i = 0; i < gateway->for_standins.n; i++) {
        struct standin_query heard = gateway->for_standins.items[i];
        serve(heard.standin, heard.packet->m.query);
        packet_drop(heard.packet);
    }
    gateway->for_standins.n = 0;
}

bool standins_take(struct machine *gateway, const struct effect *e, const char *bytes)
{
    if ((uintptr_t)e->socket - (uintptr_t)gateway->standins >=
        gateway->n_standins * sizeof *gateway->standins)
        return false;
    struct bytes stream = {(const uint8_t *)bytes, e->size}, frame;
    struct error err;
    while (e->kind == EFFECT_SEND && wire_next_frame(&stream, &frame, &err) == 1) {
        SCOPED_PACKET struct packet *packet = wire_decode(frame, &err);
        if (packet && packet->m.query) {
            if (!gateway->for_standins.n)
                world_after(gateway->world, 0, serve_all, gateway, NULL);
            VEC_PUSH(&gateway->for_standins, (struct standin_query){e->socket, packet_hold(packet)});
        }
    }
    return true;
}
