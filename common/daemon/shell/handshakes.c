/* A handshake costs as much as a hundred requests. So they take turns with the links that are up, and a
 * rush of connections delays no request by more than a slice. */
#include "common/daemon/shell/channel.h"

enum { SHORTEST_SLICE_NS = 1000000, LONGEST_SLICE_NS = 20000000, TIMES_OTHERS = 4 };

void handshakes_join(struct channel *c)
{
    struct handshakes *h = &c->shell->handshakes;
    if (c->waiting)
        return;
    /* One that has begun is finished first, before its time runs out and the work is lost. */
    if (c->session && !c->dial)
        TAILQ_INSERT_HEAD(&h->waiting, c, among_handshakes);
    else
        TAILQ_INSERT_TAIL(&h->waiting, c, among_handshakes);
    c->waiting = true;
    h->n++;
}

void handshakes_leave(struct channel *c)
{
    if (!c->waiting)
        return;
    TAILQ_REMOVE(&c->shell->handshakes.waiting, c, among_handshakes);
    c->waiting = false;
    c->shell->handshakes.n--;
}

static void stay_awake(uv_idle_t *handle)
{
    (void)handle;
}

void handshakes_run(struct shell *sh)
{
    struct handshakes *h = &sh->handshakes;
    if (h->n) {
        /* A queue gets most of the time, since answers are poor while most hosts are missing. */
        uint64_t now_ns = uv_hrtime();
        uint64_t others_ns = uv_is_active((uv_handle_t *)&h->busy) ? now_ns - h->paused_ns : 0;
        uint64_t until_ns =
            now_ns + LESSER(GREATER(others_ns * TIMES_OTHERS, SHORTEST_SLICE_NS), LONGEST_SLICE_NS);
        do
            channel_shake(TAILQ_FIRST(&h->waiting));
        while ((h->paused_ns = uv_hrtime()) < until_ns && h->n);
    }
    if (h->n)
        uv_idle_start(&h->busy, stay_awake);
    else
        uv_idle_stop(&h->busy);
}
