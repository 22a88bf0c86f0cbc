#include "snschedd/core/files/transfer.h"

#include "common/daemon/metrics/metrics.h"
#include "snschedd/core/files/blobs.h"
#include "snschedd/core/files/sweep.h"
#include "snschedd/core/files/windows.h"
#include "snschedd/core/task/ask.h"

#define LEAST_PATIENCE_MS (2 * SECOND_MS)
#define MOST_PATIENCE_MS (2 * MINUTE_MS)
#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS (3 * SECOND_MS)

enum { MOVES_MAX = 12, FOUND_AT_ONCE = 256, PASSES_MAX = 4, FINDING = MOVES_MAX };

/* One blob on its way. It has a place in both windows, and one piece out at a time. */
struct move {
    struct blob_ref ref; /* Its size is 0 while the move is free. */
    struct buf packed;   /* Empty while a gateway sends it from its cache. */
    uint32_t offset;
    size_t piece;
    int64_t sent_ms;
    bool cached; /* The gateway has been found to have it. */
};

struct host_transfer {
    struct transfer_order order;
    struct task *task;
    struct space *space;
    struct place place;
    struct ticket ticket;
    struct identity gateway; /* Its role is unknown until the host has answered. */
    struct site_window *site;
    struct window window;

    /* The tree is gone through in parts: first its root, and then those of blobs_list(). */
    size_t part, next_part, parts, passes;
    blob_list listed, missing;
    struct move moves[MOVES_MAX];

    bool busy;      /* With a step that is no move, or in a pause. */
    bool requested; /* It waits for the site's window. */
    bool cut, cancelled;
    unsigned cuts;
    int64_t full_since_ms;
    struct error failure;
};

static void advance(struct host_transfer *x);
static void begin(struct task *t);

static struct host_transfer *transfer_of(const struct task *t)
{
    return t->transfer;
}

static bool is_stopping(const struct host_transfer *x)
{
    return x->cut || x->cancelled || x->failure.text[0];
}

/* A relay says nothing of a query that dies beyond it, so the wait must be short. But a line or a disk may be
 * slow.
 */
static void set_patience(struct host_transfer *x, int64_t needed_ms)
{
    x->task->patience_ms = LESSER(GREATER(needed_ms, LEAST_PATIENCE_MS), MOST_PATIENCE_MS);
}

static void ask_gateway(struct host_transfer *x, struct query q, size_t index)
{
    q.ticket = &x->ticket;
    TEXT_COPY(q.host, x->place.host);
    task_ask(x->task, &x->gateway, q, task_patience(x->task), index);
}

/* A full disk may clear, and so may a quota once a sweep has run. */
static void take_trouble(struct host_transfer *x, enum obstacle obstacle, const char *why)
{
    int64_t now_ms = x->task->scheduler->node->now_ms;
    bool may_clear = obstacle == OBSTACLE_STORAGE && !x->order.to_host &&
                     space_may_clear(x->space, x->order.patient, &x->full_since_ms, now_ms);
    if (may_clear || (obstacle != OBSTACLE_STORAGE && obstacle != OBSTACLE_MISSING))
        x->cut = true;
    else if (!x->failure.text[0])
        error_format(&x->failure, "%s", why);
}

/* Moves. */

static bool uses_cache(const struct host_transfer *x)
{
    return x->order.to_host && !x->order.careful &&
           !text_equal(x->place.site, x->task->scheduler->node->settings.self.site);
}

static bool shares_cache(const struct host_transfer *x, const struct host_transfer *other)
{
    return other->space == x->space && uses_cache(other) && identity_equal(&other->gateway, &x->gateway);
}

static void wake_sharers(struct host_transfer *x)
{
    VEC_EACH (other, &x->task->scheduler->transfers)
        if (*other != x && (*other)->missing.n && !is_stopping(*other) && shares_cache(x, *other))
            advance(*other);
}

static void end_move(struct host_transfer *x, struct move *m)
{
    bool others_wait = uses_cache(x) && !m->cached;
    buf_free(&m->packed);
    *m = (struct move){0};
    x->window.users--;
    site_window_leave(x->task->scheduler, x->site);
    if (others_wait)
        wake_sharers(x);
    advance(x);
}

static void ask_piece(struct host_transfer *x, struct move *m)
{
    m->piece = LESSER(window_piece(&x->window), window_piece(&x->site->window));
    m->sent_ms = x->task->scheduler->node->now_ms;
    struct blob_piece piece = {.ref = m->ref, .offset = m->offset, .most = (uint32_t)m->piece};
    if (x->order.to_host && m->packed.size) {
        piece.packed_size = (uint32_t)m->packed.size;
        piece.data = (struct bytes){bytes_of(&m->packed).data + m->offset,
                                    LESSER(m->packed.size - m->offset, m->piece)};
        x->task->scheduler->files->sent_bytes += piece.data.size;
    }
    ask_gateway(x, (struct query){.op = x->order.to_host ? OP_BLOB_PUT : OP_BLOB_GET, .blobs.piece = &piece},
                (size_t)(m - x->moves));
}

static void loaded(struct space_op *op)
{
    struct host_transfer *x = op->context;
    struct move *m = &x->moves[op->index];
    if (op->failed)
        take_trouble(x, op->obstacle, op->why.text);
    if (is_stopping(x)) {
        end_move(x, m);
        return;
    }
    m->packed = op->data;
    op->data = (struct buf){0};
    ask_piece(x, m);
}

static void load(struct host_transfer *x, struct move *m)
{
    m->offset = 0;
    m->cached = false;
    blobs_get(x->space, &m->ref, x->order.careful,
              (struct space_op){.done = loaded, .context = x, .index = (size_t)(m - x->moves)});
}

static void stored(struct space_op *op)
{
    struct host_transfer *x = op->context;
    if (op->failed)
        take_trouble(x, op->obstacle, op->why.text);
    else
        x->full_since_ms = 0;
    end_move(x, &x->moves[op->index]);
}

static void store(struct host_transfer *x, struct move *m)
{
    struct error err;
    struct space_op then = {.done = stored, .context = x, .index = (size_t)(m - x->moves)};
    if (blobs_put(x->space, &m->ref, bytes_of(&m->packed), NEED_RESULTS, then, &err) == 0)
        return;
    take_trouble(x, OBSTACLE_STORAGE, err.text);
    end_move(x, m);
}

/* Returns whether the piece has brought the move forward. */
static bool take_piece(struct host_transfer *x, struct move *m, const struct blob_piece *piece)
{
    struct scheduler *s = x->task->scheduler;
    /* The answer to a PUT has the offset to go on from. */
    size_t end = x->order.to_host ? piece->offset : m->offset + piece->data.size;
    if (end <= m->offset || end > piece->packed_size ||
        (x->order.to_host && m->packed.size && piece->packed_size != m->packed.size))
        return false;
    if (!x->order.to_host)
        buf_append(&m->packed, piece->data.data, piece->data.size);
    s->files->received_bytes += piece->data.size;
    window_adapt(&x->window, end - m->offset, site_window_note(s, x->site, end - m->offset, m->sent_ms));
    m->offset = (uint32_t)end;
    x->cuts = 0;
    set_patience(x, GREATER(4 * (s->node->now_ms - m->sent_ms), task_patience(x->task) * 7 / 8));
    return true;
}

static void hear_piece(struct host_transfer *x, struct move *m, const struct answer *a)
{
    const struct blob_piece *piece = a && a->outcome == OUTCOME_DONE ? a->blobs.piece : NULL;
    bool from_cache = x->order.to_host && !m->packed.size;
    /* That the gateway's cache lacks it is no failure, also after a cut. */
    if (from_cache && a && a->obstacle == OBSTACLE_MISSING) {
        (is_stopping(x) ? end_move : load)(x, m);
        return;
    }
    if (!piece)
        window_adapt(&x->window, m->piece, true);
    if (!piece || !take_piece(x, m, piece))
        take_trouble(x, a ? a->obstacle : OBSTACLE_UNSTATED, a ? a->text : "");
    if (!piece || is_stopping(x)) {
        end_move(x, m);
        return;
    }
    if (from_cache && !m->cached) {
        m->cached = true;
        wake_sharers(x);
    }
    if (m->offset < piece->packed_size)
        ask_piece(x, m);
    else
        (x->order.to_host ? end_move : store)(x, m);
}

/* Whether it may be crossing to this gateway for another host. */
static bool is_crossing(const struct host_transfer *x, const struct blob_ref *ref)
{
    VEC_EACH (other, &x->task->scheduler->transfers) {
        if (!(*other)->window.users || !shares_cache(x, *other))
            continue;
        for (const struct move *m = (*other)->moves; m < (*other)->moves + MOVES_MAX; m++)
            if (m->ref.size && !m->cached && hash_equal(&m->ref.hash, &ref->hash))
                return true;
    }
    return false;
}

/* Hosts of one site take different blobs first, and later find the others' in the gateway's cache. */
static void start_move(void *context)
{
    struct host_transfer *x = context;
    x->requested = false;
    size_t left = is_stopping(x) ? 0 : x->missing.n;
    while (left && uses_cache(x) && is_crossing(x, &x->missing.items[left - 1]))
        left--;
    if (!left) {
        site_window_leave(x->task->scheduler, x->site);
        if (is_stopping(x))
            advance(x);
        return;
    }
    struct move *m = x->moves;
    while (m->ref.size)
        m++;
    m->ref = x->missing.items[left - 1];
    VEC_REMOVE(&x->missing, left - 1);
    x->window.users++;
    (x->order.to_host && !uses_cache(x) ? load : ask_piece)(x, m);
    advance(x);
}

/* Finding what is missing. */

static int by_hash(const void *left, const void *right)
{
    return memcmp(left, right, HASH_SIZE);
}

static void take_missing(struct host_transfer *x, const struct blob_ref *refs, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (refs[i].size)
            VEC_PUSH(&x->missing, refs[i]);
    x->busy = false;
    advance(x);
}

static void found_in_store(struct space_op *op)
{
    if (op->failed)
        take_trouble(op->context, op->obstacle, op->why.text);
    take_missing(op->context, op->refs.items, op->refs.n);
}

static void find_missing(struct host_transfer *x)
{
    size_t n = LESSER(x->listed.n, FOUND_AT_ONCE);
    x->listed.n -= n;
    const struct blob_ref *refs = x->listed.items + x->listed.n;
    if (x->order.to_host)
        ask_gateway(x, (struct query){.op = OP_BLOB_FIND, .blobs = {.refs = refs, .n_refs = n}}, FINDING);
    else
        blobs_find(x->space, refs, n, false, (struct space_op){.done = found_in_store, .context = x});
}

static void listed(struct space_op *op)
{
    struct host_transfer *x = op->context;
    if (op->failed) {
        take_trouble(x, op->obstacle, op->why.text);
        op->refs.n = 0;
    } else {
        x->parts = 1 + op->size;
    }
    VEC_SORT(&op->refs, by_hash);
    VEC_EACH (ref, &op->refs)
        if (ref == op->refs.items || by_hash(ref - 1, ref))
            VEC_PUSH(&x->listed, *ref);
    take_missing(x, NULL, 0);
}

static void list_next_part(struct host_transfer *x)
{
    x->part = x->next_part++;
    if (x->part) {
        blobs_list(x->space, &x->order.root, x->part - 1, (struct space_op){.done = listed, .context = x});
        return;
    }
    x->parts = 2;
    VEC_PUSH(&x->listed, x->order.root);
    find_missing(x);
}

static void hear(struct task *t, size_t index, const struct answer *a)
{
    struct host_transfer *x = transfer_of(t);
    if (a && a->more)
        return;
    if (index < MOVES_MAX) {
        hear_piece(x, &x->moves[index], a);
        return;
    }
    bool done = a && a->outcome == OUTCOME_DONE;
    if (!done)
        take_trouble(x, a ? a->obstacle : OBSTACLE_UNSTATED, a ? a->text : "");
    take_missing(x, done ? a->blobs.missing : NULL, done ? a->blobs.n_missing : 0);
}

/* The transfer as a whole. */

static bool are_twins(const struct host_transfer *a, const struct host_transfer *b)
{
    return a->order.to_host && b->order.to_host && a->space == b->space &&
           place_equal(&a->place, &b->place) && hash_equal(&a->order.root.hash, &b->order.root.hash);
}

static void finish(struct task *t)
{
    struct host_transfer *x = transfer_of(t);
    struct scheduler *s = t->scheduler;
    VEC_DROP(&s->transfers, x);
    VEC_EACH (other, &s->transfers)
        if (are_twins(x, *other))
            task_wake((*other)->task);
    if (!x->order.to_host) {
        space_release(x->space, 0, x);
        sweep_later(x->space);
    }
    if (!x->order.to_host && x->failure.text[0])
        sweep_drop_tree(x->space, &x->order.root);
    if (!x->cancelled)
        x->order.done(s, x->order.context, x->failure.text[0] ? x->failure.text : NULL);
    task_destroy(t);
}

static void go_to(struct task *t, int64_t pause_ms, step_fn *step)
{
    transfer_of(t)->busy = true;
    task_pause(t, pause_ms, step);
}

static void begin_again(struct task *t)
{
    struct host_transfer *x = transfer_of(t);
    int64_t pause_ms = LESSER((int64_t)FIRST_PAUSE_MS << LESSER(x->cuts, 8), LONGEST_PAUSE_MS);
    x->cuts++;
    set_patience(x, task_patience(t) * 3 / 2);
    go_to(t, x->cut ? pause_ms : 0, begin);
}

/* A step that ends the round must wait until the answer that it is called from has been counted. */
static void end_round(struct host_transfer *x, step_fn *step)
{
    x->busy = true;
    task_round(x->task, NULL, step);
    if (!--x->task->waiting)
        go_to(x->task, 0, step);
}

static void advance(struct host_transfer *x)
{
    if (x->busy || x->requested)
        return;
    if (!is_stopping(x) && x->missing.n) {
        x->requested = window_has_room(&x->window, MOVES_MAX);
        if (x->requested)
            site_window_request(x->task->scheduler, x->site, start_move, x);
    } else if (x->window.users) {
        return;
    } else if (is_stopping(x)) {
        end_round(x, x->cancelled || x->failure.text[0] ? finish : begin_again);
    } else if (x->listed.n || x->next_part < x->parts) {
        x->busy = true;
        (x->listed.n ? find_missing : list_next_part)(x);
    } else {
        x->part = 0;
        x->passes++;
        end_round(x, x->order.to_host ? begin_again : finish);
    }
}

static void hear_host(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    struct host_transfer *x = transfer_of(t);
    if (!a || a->outcome != OUTCOME_DONE || !a->blobs.gateway ||
        !text_equal(a->blobs.gateway->site, x->place.site))
        return;
    x->gateway = *a->blobs.gateway;
    x->cut = false;
    x->parts = x->order.to_host && !a->blobs.n_missing ? 0 : GREATER(x->parts, 1);
}

/* The round that follows stays open until end_round(). */
static void go_on(struct task *t)
{
    struct host_transfer *x = transfer_of(t);
    if (!x->cut && x->parts && x->passes == PASSES_MAX)
        error_format(&x->failure, "its host does not keep what it is sent");
    if (!x->parts) {
        finish(t);
        return;
    }
    task_round(t, hear, NULL);
    t->waiting = 1;
    x->busy = false;
    advance(x);
}

static bool has_earlier_twin(const struct host_transfer *x)
{
    for (struct host_transfer **other = x->task->scheduler->transfers.items; *other != x; other++)
        if (are_twins(x, *other))
            return true;
    return false;
}

/* Asks the host whether it has the tree, and so learns which gateway leads to it. After a cut, the transfer
 * goes on with the part that it was in. */
static void begin(struct task *t)
{
    struct host_transfer *x = transfer_of(t);
    if (x->cancelled) {
        finish(t);
        return;
    }
    if (has_earlier_twin(x)) {
        go_to(t, MOST_PATIENCE_MS, begin);
        return;
    }
    x->next_part = x->part;
    x->listed.n = x->missing.n = 0;
    x->cut = true;
    task_round(t, hear_host, go_on);
    task_ask_host(
        t, &x->place,
        (struct query){.op = OP_BLOB_FIND,
                       .ticket = &x->ticket,
                       .blobs = {.refs = &x->order.root, .n_refs = x->order.to_host, .are_trees = true}},
        0);
    task_wait(t);
}

static void clear(struct task *t)
{
    struct host_transfer *x = transfer_of(t);
    VEC_FREE(&x->listed);
    VEC_FREE(&x->missing);
    for (size_t i = 0; i < MOVES_MAX; i++)
        buf_free(&x->moves[i].packed);
}

struct host_transfer *host_transfer_start(struct scheduler *s, const struct transfer_order *order)
{
    struct task *t = task_create(s, order->user);
    struct host_transfer *x = t->transfer = task_attach(t, sizeof *x, clear);
    *x = (struct host_transfer){.order = *order,
                                .task = t,
                                .space = space_of(s, order->run->ticket.owner),
                                .place = order->run->place,
                                .ticket = order->run->ticket,
                                .site = site_window_of(s, order->run->place.site),
                                .parts = 1};
    VEC_PUSH(&s->transfers, x);
    if (!order->to_host)
        space_hold(x->space, 0, x);
    go_to(t, 0, begin);
    return x;
}

const struct transfer_order *host_transfer_order(const struct host_transfer *x)
{
    return &x->order;
}

bool host_transfers_await_room(const struct scheduler *s, const struct job *job)
{
    VEC_EACH (x, &s->transfers)
        if ((*x)->full_since_ms && (*x)->order.patient && !(*x)->cancelled &&
            text_equal((*x)->order.run->job, job->id) && text_equal((*x)->ticket.owner, job->owner))
            return true;
    return false;
}

void host_transfer_cancel(struct host_transfer *x)
{
    if (!x)
        return;
    x->cancelled = true;
    task_wake(x->task);
    advance(x);
}

void host_transfers_measure(const struct scheduler *s, struct metrics *m)
{
    metrics_one(m, "files_transfers", (double)s->transfers.n, "Trees on their way to or from hosts.");
    metrics_family(m, "files_transferred_bytes_total",
                   "Files that it sent towards hosts, and got from them.");
    METRICS_PUT(m, s->files->sent_bytes, "direction", "out");
    METRICS_PUT(m, s->files->received_bytes, "direction", "in");
}
