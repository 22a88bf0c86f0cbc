#include "sim/scale/traffic_meter.h"

#include "sim/backtest/traffic.h"

static size_t signature_lack(struct bytes signature)
{
    return signature.size ? less_or_zero(TRAFFIC_SIGNATURE_BYTES, signature.size) : 0;
}

static size_t seal_lack(const struct sealed *s)
{
    return signature_lack(s->signature) +
           (s->certificates.size ? less_or_zero(TRAFFIC_CERTIFICATE_BYTES, s->certificates.size) : 0);
}

size_t traffic_meter_whole_bytes(const struct sealed *notice)
{
    return traffic_frame(&(struct message){.flood = notice}) + seal_lack(notice);
}

static size_t answer_lack(struct bytes answer)
{
    struct error err;
    struct packet *packet = wire_decode(answer, &err);
    const struct signed_answer *a = packet ? packet->m.signed_answer : NULL;
    size_t lack =
        a ? seal_lack(&(struct sealed){.signature = a->signature, .certificates = a->certificates}) : 0;
    packet_drop(packet);
    return lack;
}

static void follow(struct trail *trail, const struct relay *relay)
{
    struct error err;
    struct packet *packet = wire_decode(relay->query->payload, &err);
    const struct query *q = packet ? packet->m.query : NULL;
    if (q && q->op == OP_GROUPS) {
        trail->parents++;
        trail->climbs += q->op == OP_GROUPS && q->groups.climbing;
    } else if (q && q->op == OP_HOLD) {
        trail->gateways += relay->n_route > 2;
        trail->hops = relay->n_route - 2;
    }
    packet_drop(packet);
}

bool traffic_meter_tap(void *context, struct machine *from, struct machine *to, struct bytes frame)
{
    (void)to;
    struct traffic_meter *t = context;
    struct error err;
    struct packet *packet = from && frame.size ? wire_decode(frame, &err) : NULL;
    const struct message *m = packet ? &packet->m : &(struct message){0};
    size_t bytes = FRAME_HEADER + frame.size;
    if (m->flood || m->delta)
        t->notice_bytes += bytes + (m->flood ? seal_lack(m->flood) : signature_lack(m->delta->signature));
    if (m->relay)
        t->query_bytes +=
            bytes + (m->relay->query ? seal_lack(m->relay->query) : answer_lack(m->relay->answer));
    if (m->relay && m->relay->query && m->relay->at == 1)
        follow(&t->trail, m->relay);
    packet_drop(packet);
    return true;
}
