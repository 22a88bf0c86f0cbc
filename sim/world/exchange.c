/* A client, in the simulator: one connection, one query. */
#include "sim/world/internal.h"

struct exchange *world_send(struct machine *scheduler, struct identity user, struct query q)
{
    struct exchange *x = alloc_array(1, sizeof *x);
    x->answer = answer_of(OUTCOME_FAILED, "no answer");
    VEC_PUSH(&scheduler->world->exchanges, x);
    void *socket = network_call(scheduler, &user, x);
    x->over = !socket;
    if (!socket)
        return x;
    SCOPED(buf_free) struct buf frames = {0};
    wire_encode_frame(&(struct message){.hello = &(struct hello){.version = PROTOCOL_VERSION, .self = user}},
                      &frames);
    wire_encode_frame(&(struct message){.query = &q}, &frames);
    network_send(socket, frames.data, frames.size);
    return x;
}

static void add_part(struct exchange *x, struct packet *part)
{
    struct answer sum = *part->m.answer;
    wire_prepend_part(&sum, &x->answer, &x->arena);
    sum.outcome = sum.more ? OUTCOME_FAILED : sum.outcome;
    x->answer = sum;
    x->over = !sum.more;
    VEC_PUSH(&x->parts, packet_hold(part));
}

void exchange_hear(struct exchange *x, struct bytes frame)
{
    struct error err;
    SCOPED_PACKET struct packet *part = wire_decode(frame, &err);
    if (part && part->m.bye)
        x->answer = answer_of(OUTCOME_FAILED, "%s", part->m.bye->reason);
    if (part && part->m.answer)
        add_part(x, part);
}

void exchange_free(struct exchange *x)
{
    VEC_EACH (part, &x->parts)
        packet_drop(*part);
    VEC_FREE(&x->parts);
    arena_free(&x->arena);
    free(x);
}

const struct answer *world_await(struct world *w, struct exchange *x)
{
    int64_t until_ms = w->now_ms + MINUTE_MS;
    while (!x->over && world_step(w, until_ms))
        continue;
    return &x->answer;
}
