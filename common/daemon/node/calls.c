/* Questions that wait for their answers. None of this takes longer for the others that wait. */
#include "common/daemon/node/internal.h"
#include "common/daemon/node/relay.h"

struct call {
    struct appointment deadline; /* First, so that it leads to its call. */
    uint64_t id;
    struct link *link; /* NULL when no answer can come. */
    TAILQ_ENTRY(call) on_link;
    call_fn *done;
    void *context;
    size_t index;
    struct identity *route; /* Of a query that is relayed. */
    size_t n_route;
    struct answer_context answer;
};

static uint64_t add_call(struct node *n, struct call what, int64_t timeout_ms)
{
    struct call *call = alloc_copy(&what, sizeof what);
    call->id = ++n->last_call;
    agenda_set(&n->deadlines, &call->deadline, n->now_ms + timeout_ms);
    idmap_put(&n->calls, call->id, call);
    if (call->link)
        TAILQ_INSERT_TAIL(&call->link->calls, call, on_link);
    return call->id;
}

static void remove_call(struct node *n, struct call *call)
{
    agenda_cancel(&n->deadlines, &call->deadline);
    idmap_remove(&n->calls, call->id);
    if (call->link)
        TAILQ_REMOVE(&call->link->calls, call, on_link);
    free(call->route);
    free(call);
}

uint64_t node_expect(struct node *n, link_id link, int64_t timeout_ms, call_fn *done, void *context,
                     size_t index)
{
    struct call call = {.link = node_link(n, link), .done = done, .context = context, .index = index};
    return add_call(n, call, call.link ? timeout_ms : 0);
}

void node_call(struct node *n, link_id link, struct query q, int64_t timeout_ms, call_fn *done, void *context,
               size_t index)
{
    q.call = node_expect(n, link, timeout_ms, done, context, index);
    node_send(n, link, &(struct message){.query = &q});
}

uint64_t node_after(struct node *n, int64_t delay_ms, call_fn *done, void *context)
{
    return add_call(n, (struct call){.done = done, .context = context}, delay_ms);
}

void node_hasten(struct node *n, uint64_t wait)
{
    struct call *call = idmap_get(&n->calls, wait);
    if (call)
        agenda_set(&n->deadlines, &call->deadline, n->now_ms);
}

void node_expect_along(struct node *n, const struct relay *sent, struct answer_context context)
{
    struct call *call = idmap_get(&n->calls, sent->call);
    call->route = alloc_copy(sent->route, sent->n_route * sizeof *sent->route);
    call->n_route = sent->n_route;
    call->answer = context;
}

/* Each relay checks the hop that it hears from, so only those on a route can send anything back along it. */
static bool retraces(const struct call *call, const struct relay *back)
{
    bool same = back->n_route == call->n_route;
    for (size_t i = 0; same && i < call->n_route; i++)
        same = identity_equal(&back->route[i], &call->route[i]);
    return same;
}

/* Two schedulers that dial each other have two links, and may answer on either. */
static struct call *call_through(const struct node *n, const struct link *from, uint64_t id)
{
    struct call *call = idmap_get(&n->calls, id);
    const struct link *asked = call ? call->link : NULL;
    return asked && !asked->closing && (asked == from || identity_equal(&asked->peer, &from->peer)) ? call
                                                                                                    : NULL;
}

static void deliver(struct node *n, struct call *found, struct packet *packet)
{
    struct call call = *found;
    if (!packet->m.answer->more)
        remove_call(n, found);
    call.done(call.context, call.index, packet);
}

void calls_deliver(struct node *n, const struct link *from, struct packet *packet)
{
    struct call *call = call_through(n, from, packet->m.answer->call);
    /* Otherwise the first relay could answer in place of the last. */
    if (call && !call->route)
        deliver(n, call, packet);
}

void node_deliver_relayed(struct node *n, const struct link *from, const struct relay *back,
                          const struct signer *signer)
{
    struct call *call = call_through(n, from, back->call);
    struct packet *packet =
        call && retraces(call, back) ? relay_open_answer(n, back, &call->answer, signer) : NULL;
    if (packet)
        deliver(n, call, packet);
    packet_drop(packet);
}

void calls_fail_link(struct node *n, struct link *link)
{
    for (struct call *call = TAILQ_FIRST(&link->calls); call; call = TAILQ_NEXT(call, on_link)) {
        call->link = NULL;
        agenda_set(&n->deadlines, &call->deadline, n->now_ms);
    }
    TAILQ_INIT(&link->calls);
}

bool calls_expire(struct node *n)
{
    struct call *due = (struct call *)agenda_take(&n->deadlines, n->now_ms);
    if (!due)
        return false;
    struct call call = *due;
    remove_call(n, due);
    call.done(call.context, call.index, NULL);
    return true;
}

void calls_free(struct node *n)
{
    VEC_EACH (entry, &n->deadlines.heap) {
        free(((struct call *)entry->appointment)->route);
        free(entry->appointment);
    }
    agenda_free(&n->deadlines);
    idmap_free(&n->calls);
}
