/* A scheduler is the only writer of its links' bookings, as a host is of its leases. Links are committed
 * after their host is held and before it is committed, and kept until that host says that no transfer is to
 * come. So a lease never lacks its links, and links are not left behind, whatever becomes of the request's
 * origin. */
#include "snschedd/core/leases/bookings.h"

#include "snschedd/core/task/ask.h"

enum { WATCH_MS = 1000, SHORTEST_WATCH_MS = 50, BOOKINGS_MAX = 4096 };

/* Where an answer goes: to a task of this scheduler, or back along a route. */
struct requester {
    struct task *task;
    size_t index;
    struct relayed_query remote;
};

struct link_booking {
    struct booking booking; /* It owns its site links. */
    bool committed;
    int64_t since_ms;
    uint64_t transaction;     /* The write that its commit waits for, or 0. */
    struct requester waiting; /* Who waits for that commit. It owns its route. */
};

static void arrive(void *context, size_t index, struct packet *packet)
{
    (void)index, (void)packet;
    struct task *t = context;
    if (--t->waiting == 0)
        t->then(t);
}

static void reply(struct scheduler *s, const struct requester *to, struct answer a)
{
    struct relayed_query remote = to->remote;
    if (!to->task)
        routes_reply(s, &remote, a);
    if (to->task && to->task->hear)
        to->task->hear(to->task, to->index, &a);
    if (to->task)
        node_after(s->node, 0, arrive, to->task);
}

static struct link_booking *find(const struct scheduler *s, const struct ticket *t)
{
    VEC_EACH (b, &s->bookings)
        if (ticket_same_grant(&(*b)->booking.ticket, t))
            return *b;
    return NULL;
}

static void answer_commit(struct scheduler *s, struct link_booking *b, struct answer a)
{
    reply(s, &b->waiting, a);
    free((void *)b->waiting.remote.relay.route);
    b->waiting = (struct requester){0};
    b->transaction = 0;
}

static void booking_free(struct link_booking *b)
{
    free((void *)b->waiting.remote.relay.route);
    free((void *)b->booking.site_links);
    free(b);
}

static void drop(struct scheduler *s, struct link_booking *b)
{
    VEC_DROP(&s->bookings, b);
    if (b->transaction)
        answer_commit(s, b, answer_of(OUTCOME_REFUSED, "the links were given back"));
    if (b->committed)
        journal_erase(&s->node->journal, ticket_key("link", &b->booking.ticket).text);
    booking_free(b);
}

/* A booking gets the length of a hold more, as its host may be committed that much later. */
static void expire(struct scheduler *s)
{
    for (size_t i = s->bookings.n; i-- > 0;) {
        struct link_booking *b = s->bookings.items[i];
        if (s->node->now_ms >= b->since_ms + HOLD_MS + (b->committed ? b->booking.transfer_ms : 0))
            drop(s, b);
    }
}

static void watch(struct task *t);

static void hear_host(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct link_booking *b = find(t->scheduler, &t->ticket);
    if (b && a && a->outcome == OUTCOME_REFUSED)
        drop(t->scheduler, b);
}

static void watch_later(struct task *t)
{
    const struct link_booking *b = find(t->scheduler, &t->ticket);
    int64_t off_ms = b ? llabs(b->since_ms + b->booking.transfer_ms - t->scheduler->node->now_ms) : 0;
    task_pause(t, LESSER(GREATER(off_ms, SHORTEST_WATCH_MS), WATCH_MS), watch);
}

static void watch(struct task *t)
{
    expire(t->scheduler);
    const struct link_booking *b = find(t->scheduler, &t->ticket);
    if (!b) {
        task_destroy(t);
        return;
    }
    task_round(t, hear_host, watch_later);
    task_ask_host(t, &b->booking.place, (struct query){.op = OP_TRANSFER, .ticket = &t->ticket}, 0);
    task_wait(t);
}

static struct link_booking *add_booking(struct scheduler *s, const struct booking *booking)
{
    struct link_booking *b = alloc_array(1, sizeof *b);
    *b = (struct link_booking){*booking, .since_ms = s->node->now_ms};
    b->booking.site_links =
        alloc_copy(booking->site_links, booking->n_site_links * sizeof *booking->site_links);
    VEC_PUSH(&s->bookings, b);
    return b;
}

static void begin_transfer(struct scheduler *s, struct link_booking *b)
{
    const struct identity *self = &s->node->settings.self;
    struct identity viewer = identity_of(ROLE_VIEWER, self->site, self->name);
    struct task *t = task_create(s, &viewer);
    t->ticket = b->booking.ticket;
    b->committed = true;
    b->since_ms = s->node->now_ms;
    watch_later(t);
}

/* After a restart, the whole transfer is taken to remain until the host says otherwise. */
void bookings_restore(struct scheduler *s, const struct booking *b)
{
    if (!find(s, &b->ticket))
        begin_transfer(s, add_booking(s, b));
}

void bookings_stored(struct scheduler *s, uint64_t transaction, const char *failure)
{
    for (size_t i = s->bookings.n; i-- > 0;) {
        struct link_booking *b = s->bookings.items[i];
        if (!b->transaction || b->transaction > transaction)
            continue;
        answer_commit(s, b,
                      failure ? answer_of(OUTCOME_REFUSED, "site %s cannot store a link's booking: %s",
                                          s->node->settings.self.site, failure)
                              : (struct answer){.outcome = OUTCOME_DONE});
        if (failure)
            drop(s, b);
    }
}

void bookings_free(struct scheduler *s)
{
    VEC_EACH (b, &s->bookings)
        booking_free(*b);
    VEC_FREE(&s->bookings);
}

static uint64_t bandwidth_in(const struct site_link *site_links, size_t n, const char *site)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += text_equal(site_links[i].site, site) ? site_links[i].bandwidth : 0;
    return sum;
}

static uint64_t free_to(const struct scheduler *s, const char *site)
{
    uint64_t free = bandwidth_in(s->settings.site_links, s->settings.n_site_links, site);
    VEC_EACH (b, &s->bookings)
        free = less_or_zero(free, bandwidth_in((*b)->booking.site_links, (*b)->booking.n_site_links, site));
    return free;
}

static void list(struct scheduler *s, const struct requester *to)
{
    struct site_link *site_links =
        alloc_copy(s->settings.site_links, s->settings.n_site_links * sizeof *site_links);
    for (size_t i = 0; i < s->settings.n_site_links; i++)
        site_links[i].bandwidth = free_to(s, site_links[i].site);
    struct answer a = {.outcome = OUTCOME_DONE,
                       .links.site_links = site_links,
                       .links.n_site_links = s->settings.n_site_links};
    VEC_EACH (b, &s->bookings)
        a.placement.contended |= !(*b)->committed;
    reply(s, to, a);
    free(site_links);
}

static bool hold(struct scheduler *s, const struct query *q)
{
    if (!q->ticket || !q->link_hold.n_members || find(s, q->ticket) || s->bookings.n == BOOKINGS_MAX)
        return false;
    for (size_t i = 0; i < q->link_hold.n_site_links; i++)
        if (bandwidth_in(q->link_hold.site_links, q->link_hold.n_site_links,
                         q->link_hold.site_links[i].site) > free_to(s, q->link_hold.site_links[i].site))
            return false;
    add_booking(s, &(struct booking){*q->ticket, q->link_hold.members[0], q->link_hold.site_links,
                                     q->link_hold.n_site_links, q->request->timing.transfer_ms});
    return true;
}

static void commit(struct scheduler *s, struct link_booking *b, const struct requester *to)
{
    begin_transfer(s, b);
    b->transaction = journal_put(&s->node->journal, ticket_key("link", &b->booking.ticket).text,
                                 &(struct record){.booking = &b->booking});
    b->waiting = *to;
    b->waiting.remote.relay.route =
        alloc_copy(to->remote.relay.route, to->remote.relay.n_route * sizeof *to->remote.relay.route);
}

static void serve(struct scheduler *s, const struct requester *to, const struct query *q)
{
    expire(s);
    struct link_booking *b = q->ticket ? find(s, q->ticket) : NULL;
    if (q->op == OP_LINKS) {
        list(s, to);
    } else if (q->op == OP_LINK_COMMIT && b && !b->committed) {
        commit(s, b, to);
    } else {
        if (q->op == OP_LINK_ABORT && b)
            drop(s, b);
        bool done = q->op == OP_LINK_ABORT || (q->op == OP_LINK_HOLD && hold(s, q));
        reply(s, to, (struct answer){.outcome = done ? OUTCOME_DONE : OUTCOME_REFUSED});
    }
}

void bookings_ask(struct task *t, const struct identity *owner, struct query q, size_t index)
{
    if (!identity_equal(owner, &t->scheduler->node->settings.self)) {
        task_ask(t, owner, q, task_patience(t) / 2, index);
        return;
    }
    t->waiting++;
    serve(t->scheduler, &(struct requester){.task = t, .index = index}, &q);
}

static int authorise(const struct scheduler *s, const struct relay *relay, const struct query *q,
                     struct error *err)
{
    const struct identity *origin = &relay->route[0], *self = &s->node->settings.self;
    if (query_check(q, err) < 0)
        return -1;
    if (op_row(q->op)->access == ACCESS_ANYONE)
        return 0;
    if (origin->role != ROLE_SCHEDULER || !q->user || !q->gateway || !identity_equal(q->gateway, self))
        return error_set(err, "it is not from a scheduler, for a user, to this owner of links");
    if (relay->n_route > 2 && sealed_verify(relay->query, s->settings.signer, origin, err) < 0)
        return -1;
    if (!access_at_home(&s->settings.access, q->user, origin->site))
        return error_set(err, "%s cannot speak for %s", identity_describe(origin).text,
                         identity_describe(q->user).text);
    return access_check(&s->settings.access, q->user, self->site, q, err);
}

void bookings_serve(struct scheduler *s, const struct relayed_query *from, const struct query *q)
{
    struct requester to = {.remote = *from};
    struct error err;
    if (authorise(s, &from->relay, q, &err) < 0)
        reply(s, &to,
              answer_of(OUTCOME_DENIED, "site %s does not trust the query: %s", s->node->settings.self.site,
                        err.text));
    else
        serve(s, &to, q);
}
