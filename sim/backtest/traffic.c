#include "sim/backtest/traffic.h"

#include "common/daemon/node/trust.h"

/* These only give fields their usual lengths: a daemon's incarnation is its wall clock. */
#define INCARNATION UINT64_C(1700000000000)
#define BUDGET_MS (5 * SECOND_MS)

size_t traffic_frame(const struct message *m)
{
    SCOPED(buf_free) struct buf frame = {0};
    wire_encode_frame(m, &frame);
    return frame.size;
}

size_t traffic_signature(void)
{
    static const uint8_t filler[TRAFFIC_CERTIFICATE_BYTES];
    struct sealed bare = {.payload = {filler, sizeof filler}}, with = bare;
    with.signature = (struct bytes){filler, TRAFFIC_SIGNATURE_BYTES};
    with.certificates = (struct bytes){filler, TRAFFIC_CERTIFICATE_BYTES};
    return traffic_frame(&(struct message){.flood = &with}) -
           traffic_frame(&(struct message){.flood = &bare});
}

size_t traffic_notice(const struct scene *s, size_t site, const struct announcement *a)
{
    struct notice notice = {
        .origin = s->sites[site].gateway,
        .incarnation = INCARNATION,
        .sequence = s->round + 1,
        .lifetime_ms = 3 * LESSER(s->plan->every_ms, DAY_MS),
        .announcement = a,
    };
    SCOPED(envelope_free) struct envelope envelope = {0};
    envelope_seal(&envelope, &(struct message){.notice = &notice}, NULL);
    return traffic_frame(&(struct message){.flood = &envelope.sealed});
}

struct announcement traffic_heading(const struct scene *s, size_t site)
{
    return (struct announcement){.hosts = (uint32_t)s->sites[site].hosts.n, .slot_s = s->trace->slot_s};
}

struct query traffic_query(const struct scene *s, size_t site, const struct request *r, uint64_t call,
                           bool all)
{
    static const struct identity user = {ROLE_USER, "site1", "someone"};
    return (struct query){
        .call = call,
        .op = OP_MATCH,
        .budget_ms = BUDGET_MS,
        .user = &user,
        .gateway = &s->sites[site].gateway,
        .incarnation = INCARNATION,
        .request = r,
        .search.every_host = all,
        .search.want = all ? 0 : r->count,
    };
}

void traffic_ask_site(struct query_traffic *t, const struct scene *s, size_t home, size_t site,
                      struct query q, struct answer a)
{
    struct identity route[3] = {s->sites[home].scheduler, s->sites[site].scheduler};
    size_t hops = home == site ? 1 : 2;
    route[hops] = s->sites[site].gateway;
    q.wants_signature = hops > 1;
    SCOPED(envelope_free) struct envelope envelope = {0};
    envelope_seal(&envelope, &(struct message){.query = &q}, NULL);
    struct relay relay = {
        .route = route, .n_route = hops + 1, .at = 1, .call = q.call, .query = &envelope.sealed};
    t->bytes += traffic_frame(&(struct message){.relay = &relay});

    SCOPED(buf_free) struct buf answer = {0};
    a.call = q.call;
    wire_encode(&(struct message){.answer = &a}, &answer);
    relay.at = (uint32_t)hops - 1;
    relay.query = NULL;
    relay.answer = bytes_of(&answer);
    t->bytes += traffic_frame(&(struct message){.relay = &relay});
    t->signature_bytes += q.wants_signature ? 2 * traffic_signature() : 0;
    t->sites++;
}

void traffic_ask_host(struct query_traffic *t, struct query q, struct answer a)
{
    q.gateway = NULL;
    a.call = q.call;
    t->host_bytes +=
        traffic_frame(&(struct message){.query = &q}) + traffic_frame(&(struct message){.answer = &a});
    t->hosts++;
}
