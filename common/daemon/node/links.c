/* A link's life: hello, heartbeats, and its end. */

#include "common/daemon/node/internal.h"

enum { HELLO_WAIT_MS = 10000, MISSED_HEARTBEATS = 4, SWEEP_GAP_MS = 100, SETTLED_MS = 2000 };

/* In the order of the bits of enum feature. */
static const struct name feature_names[] = {{"deltas"}, {"regions"}, {"child"}, {"site_state"}};

static int by_id(const void *id, const void *link)
{
    return COMPARE(*(const link_id *)id, (*(struct link *const *)link)->id);
}

static struct link **place_of(const struct node *n, link_id id)
{
    return VEC_FIND(&n->links, &id, by_id);
}

static struct link *open_link(const struct node *n, link_id id)
{
    struct link *link = idmap_get(&n->links_by_id, id);
    return link && !link->closing ? link : NULL;
}

struct link *node_link(const struct node *n, link_id id)
{
    struct link *link = open_link(n, id);
    return link && link->up ? link : NULL;
}

static void transmit(struct node *n, struct link *link, const struct message *m)
{
    size_t offset = n->effects.bytes.size;
    wire_encode_frame(m, &n->effects.bytes);
    if (n->effects.bytes.size - offset > FRAME_HEADER + FRAME_MAX) {
        /* The peer would end the link over it, and with that everyone else's calls. */
        buf_truncate(&n->effects.bytes, offset);
        node_log(n, LOG_LEVEL_ERROR, "dropped a frame of over %d bytes for %s", FRAME_MAX,
                 identity_describe(&link->peer).text);
        return;
    }
    effect_add(n, (struct effect){.kind = EFFECT_SEND, .socket = link->socket, .offset = offset});
    link->sent_ms = n->now_ms;
    n->counts.bytes_out += n->effects.bytes.size - offset;
}

void node_send(struct node *n, link_id id, const struct message *m)
{
    struct link *link = node_link(n, id);
    if (link)
        transmit(n, link, m);
}

void node_answer(struct node *n, link_id id, uint64_t call, struct answer answer)
{
    answer.call = call;
    node_send(n, id, &(struct message){.answer = &answer});
}

static void mark_closing(struct node *n, struct link *link, bool by_us, const char *why)
{
    struct closure closure = {.link = link->id, .by_us = by_us};
    TEXT_COPY(closure.why, why);
    link->closing = true;
    VEC_PUSH(&n->closures, closure);
}

void node_close(struct node *n, link_id id, const char *format, ...)
{
    struct link *link = open_link(n, id);
    if (!link)
        return;
    struct bye bye;
    FORMAT_ARGUMENTS(bye.reason, format);
    transmit(n, link, &(struct message){.bye = &bye});
    mark_closing(n, link, true, bye.reason);
}

bool links_reap(struct node *n)
{
    if (!n->closures.n)
        return false;
    struct closure closure = n->closures.items[--n->closures.n];
    struct link **place = place_of(n, closure.link);
    if (!place)
        return true;
    struct link *link = *place;
    VEC_REMOVE(&n->links, (size_t)(place - n->links.items));
    idmap_remove(&n->links_by_id, link->id);
    if (closure.by_us)
        VEC_PUSH(&n->effects.list, (struct effect){.kind = EFFECT_CLOSE, .socket = link->socket});
    n->counts.links_lost += link->up && !role_is_person(link->peer.role);
    if (link->up)
        n->ops->link_down(n->core, link, closure.why);
    if (link->dial != ACCEPTED)
        dialers_failed(n, link->dial, link->up && n->now_ms - link->opened_ms >= SETTLED_MS, closure.why);
    calls_fail_link(n, link);
    free(link);
    return true;
}

static void sweep_by(struct node *n, int64_t at_ms)
{
    n->sweep_at_ms = LESSER(n->sweep_at_ms, at_ms);
}

/* A dialer logs its own failures. */
static void turn_away(struct node *n, const struct link *link, const char *why)
{
    if (link->dial == ACCEPTED && bucket_take(&n->complaints, n->now_ms, 10 * SECOND_MS, 10))
        node_log(n, LOG_LEVEL_WARNING, "turned a connection away: %s", why);
    node_close(n, link->id, "%s", why);
}

static bool admitted(struct node *n, const struct link *link)
{
    struct error err;
    if (link->dial != ACCEPTED && !dialers_want(n, link->dial))
        node_close(n, link->id, "this address is no longer configured");
    else if (n->ops->admit(n->core, link, &err) < 0)
        turn_away(n, link, err.text);
    return !link->closing;
}

void links_opened(struct node *n, const struct event *ev)
{
    struct link *link = alloc_array(1, sizeof *link);
    *link =
        (struct link){.id = ev->link, .socket = ev->socket, .dial = ev->dial, .certificate = ev->certificate};
    if (ev->peer)
        link->peer = *ev->peer;
    link->opened_ms = link->heard_ms = n->now_ms;
    TAILQ_INIT(&link->calls);
    VEC_PUSH(&n->links, link);
    idmap_put(&n->links_by_id, link->id, link);
    if (ev->peer && !admitted(n, link))
        return;
    struct hello hello = {.version = PROTOCOL_VERSION,
                          .self = n->settings.self,
                          .heartbeat_ms = n->settings.heartbeat_ms,
                          .software = OGIVE_VERSION,
                          .wall_ms = (uint64_t)ev->wall_ms};
    struct name features[LENGTH(feature_names)];
    hello.features = features;
    link->offered = n->ops->offer ? n->ops->offer(n->core, link, &hello) : 0;
    for (size_t i = 0; i < LENGTH(feature_names); i++)
        if (link->offered >> i & 1)
            features[hello.n_features++] = feature_names[i];
    transmit(n, link, &(struct message){.hello = &hello});
    sweep_by(n, n->now_ms + LESSER(n->settings.heartbeat_ms, HELLO_WAIT_MS));
}

void links_closed(struct node *n, const struct event *ev)
{
    struct link *link = open_link(n, ev->link);
    if (link)
        mark_closing(n, link, false, ev->why);
}

static void greet(struct node *n, struct link *link, const struct hello *hello)
{
    bool unproven = hello && link->peer.role == ROLE_UNKNOWN;
    if (unproven)
        link->peer = hello->self;
    if (!hello || !hello->version) {
        node_close(n, link->id, "the first frame must be a hello with a version");
    } else if (!identity_equal(&hello->self, &link->peer)) {
        node_close(n, link->id, "the hello is from %s, but the certificate is for %s",
                   identity_describe(&hello->self).text, identity_describe(&link->peer).text);
    } else if (!unproven || admitted(n, link)) {
        link->up = true;
        for (size_t i = 0; i < LENGTH(feature_names); i++)
            link->features |= (unsigned)names_have(hello->features, hello->n_features, feature_names[i].text)
                              << i;
        TEXT_COPY(link->region, hello->region);
        link->peer_heartbeat_ms = hello->heartbeat_ms;
        if (hello->heartbeat_ms)
            sweep_by(n, n->now_ms + MISSED_HEARTBEATS * hello->heartbeat_ms);
        n->ops->link_up(n->core, link);
    }
}

void links_frame(struct node *n, const struct event *ev)
{
    struct link *link = open_link(n, ev->link);
    if (!link)
        return;
    link->heard_ms = n->now_ms;
    n->counts.bytes_in += FRAME_HEADER + ev->frame.size;
    if (!ev->frame.size)
        return;
    struct error err;
    SCOPED_PACKET struct packet *packet = wire_decode(ev->frame, &err);
    if (!packet)
        node_close(n, link->id, "%s", err.text);
    else if (packet->m.bye)
        mark_closing(n, link, true, phrase_of("it says: %.140s", packet->m.bye->reason).text);
    else if (!link->up)
        greet(n, link, packet->m.hello);
    else if (packet->m.answer)
        calls_deliver(n, link, packet);
    else
        n->ops->receive(n->core, link, packet);
}

static int64_t gives_up_at(const struct link *link)
{
    if (!link->up)
        return link->opened_ms + HELLO_WAIT_MS;
    return link->peer_heartbeat_ms ? link->heard_ms + MISSED_HEARTBEATS * link->peer_heartbeat_ms : NEVER;
}

void links_sweep(struct node *n)
{
    int64_t next_ms = NEVER, heartbeat_ms = n->settings.heartbeat_ms;
    VEC_EACH (each, &n->links) {
        struct link *link = *each;
        if (n->now_ms >= gives_up_at(link))
            node_close(n, link->id, "silent for %s", format_duration(n->now_ms - link->heard_ms).text);
        if (link->closing)
            continue;
        /* A little early, so that one sweep serves many links. */
        if (n->now_ms - link->sent_ms >= heartbeat_ms - heartbeat_ms / 8)
            transmit(n, link, &(struct message){0});
        next_ms = LESSER(next_ms, LESSER(gives_up_at(link), link->sent_ms + heartbeat_ms));
    }
    n->sweep_at_ms = GREATER(next_ms, n->now_ms + LESSER(SWEEP_GAP_MS, heartbeat_ms));
}

void links_forgive(struct node *n)
{
    VEC_EACH (link, &n->links)
        (*link)->heard_ms = n->now_ms;
}
