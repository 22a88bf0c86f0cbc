/* A client, in the simulator: one connection, one query. */
#include <string.h>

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

static const void *joined(struct arena *arena, const void *first, size_t n_first, const void *second,
                          size_t n_second, size_t size)
{
    if (!n_first || !n_second)
        return n_first ? first : second;
    char *both = arena_array(arena, n_first + n_second, size);
    memcpy(both, first, n_first * size);
    memcpy(both + n_first * size, second, n_second * size);
    return both;
}

#define JOIN(of, list)                                                                                       \
    (sum.of.list = joined(&x->arena, x->answer.of.list, x->answer.of.n_##list, sum.of.list, sum.of.n_##list, \
                          sizeof *sum.of.list),                                                              \
     sum.of.n_##list += x->answer.of.n_##list)

static void add_part(struct exchange *x, struct packet *part)
{
    struct answer sum = *part->m.answer;
    JOIN(placement, places);
    JOIN(hosts, rows);
    JOIN(leases, rows);
    JOIN(audit, rows);
    JOIN(export, slots);
    JOIN(groups, sites);
    JOIN(status, censuses);
    JOIN(status, alerts);
    JOIN(status, edges);
    JOIN(status, schedulers);
    JOIN(watch, events);
    JOIN(jobs, rows);
    JOIN(jobs, runs);
    JOIN(placement, proposals);
    JOIN(services, rows);
    JOIN(groups, regions);
    JOIN(status, parents);
    JOIN(status, children);
    JOIN(catalog, templates);
    JOIN(usage, accounts);
    JOIN(activity, acts);
    sum.explain.explanation =
        sum.explain.explanation ? sum.explain.explanation : x->answer.explain.explanation;
    sum.explain.reasoning = sum.explain.reasoning ? sum.explain.reasoning : x->answer.explain.reasoning;
    sum.outcome = sum.more ? OUTCOME_FAILED : sum.outcome;
    x->answer = sum;
    x->over = !sum.more;
    VEC_PUSH(&x->parts, packet_hold(part));
}

void exchange_hear(struct exchange *x, struct bytes frame)
{
    struct error err;
    struct packet *part = wire_decode(frame, &err);
    if (part && part->m.bye)
        x->answer = answer_of(OUTCOME_FAILED, "%s", part->m.bye->reason);
    if (part && part->m.answer)
        add_part(x, part);
    packet_drop(part);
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
