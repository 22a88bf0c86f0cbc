/* READ and FEED: orders whose news may have to wait. */
#include <errno.h>
#include <unistd.h>

#include "cnagent/runner/spool.h"
#include "cnagent/runner/state.h"

void waiters_add(struct runner *r, const struct run_order *order)
{
    int64_t now_ms = (int64_t)uv_now(r->loop);
    struct waiter w = {*order, now_ms + LESSER(order->wait_ms, DAY_MS), .due = true};
    w.order.input.data = NULL;
    VEC_PUSH(&r->waiters, w);
    runner_wake(r);
}

void waiters_wake(struct runner *r, const char *name)
{
    VEC_EACH (w, &r->waiters) {
        if (text_equal(w->order.name, name)) {
            w->due = true;
            runner_wake(r);
        }
    }
}

static struct run_status stored_status(int folder)
{
    struct run_status status = {0};
    struct error ignored;
    runfile_read(folder, &status, NULL, &ignored);
    return status;
}

/* Each of these fills in the news, and says whether it is worth telling before the wait is over. */
static bool check_output(struct runner *r, const struct run_order *order, struct run_news *news,
                         struct buf chunks[STREAM_COUNT])
{
    struct followed *f = map_get(&r->followed, order->name);
    int folder = rundir_enter(r, order->name);
    news->complete = !f && (folder >= 0 || errno == ENOENT);
    struct run_status status = f && f->status.format ? f->status : stored_status(folder);
    bool moved = false;
    for (enum stream s = 0; s < STREAM_COUNT; s++) {
        uint64_t *offset = &news->offsets[s];
        *offset = order->offsets[s];
        uint64_t end = folder < 0 ? 0 : spool_read(folder, s, status.keep, offset, &chunks[s]);
        /* What a full disk lost at the end shows as a jump too. */
        if (folder >= 0 && *offset >= end)
            *offset = GREATER(*offset, status.sizes[s]);
        news->output[s] = bytes_of(&chunks[s]);
        news->complete &= *offset + chunks[s].size >= GREATER(end, status.sizes[s]);
        moved |= *offset + chunks[s].size > order->offsets[s];
    }
    if (folder >= 0)
        close(folder);
    if (f && !moved && !f->watching) {
        f->watching = true;
        follow_send(f, (struct run_request){.kind = REQUEST_WATCH}, (struct bytes){0});
    }
    return moved || news->complete;
}

static bool check_input(struct runner *r, const struct run_order *order, struct run_news *news)
{
    const struct followed *f = map_get(&r->followed, order->name);
    if (f) {
        news->taken = f->status.taken;
        news->complete = f->status.input_closed;
        return news->complete || news->taken > order->input_offset;
    }
    int folder = rundir_enter(r, order->name);
    if (folder >= 0) {
        news->taken = stored_status(folder).taken;
        close(folder);
    }
    return news->complete = true;
}

static bool serve(struct runner *r, size_t index, int64_t now_ms)
{
    struct waiter *w = &r->waiters.items[index];
    if (!w->due && now_ms < w->until_ms)
        return false;
    w->due = false;
    bool reads = w->order.kind == ORDER_READ;
    struct run_news news = {.kind = reads ? NEWS_OUTPUT : NEWS_FED, .token = w->order.token};
    TEXT_COPY(news.name, w->order.name);
    struct buf chunks[STREAM_COUNT] = {0};
    bool ready = reads ? check_output(r, &w->order, &news, chunks) : check_input(r, &w->order, &news);
    ready |= now_ms >= w->until_ms;
    if (ready) {
        VEC_REMOVE(&r->waiters, index);
        r->tell(r->context, &news);
    }
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        buf_free(&chunks[s]);
    return ready;
}

/* Waiters that are added meanwhile wait for the next pass of the loop, so a fast reader cannot hog it. */
int64_t waiters_serve(struct runner *r)
{
    int64_t now_ms = (int64_t)uv_now(r->loop), next_ms = NEVER;
    for (size_t left = r->waiters.n, index = 0; left && !r->stopped; left--)
        index += !serve(r, index, now_ms);
    VEC_EACH (w, &r->waiters)
        next_ms = LESSER(next_ms, w->until_ms);
    return next_ms;
}
