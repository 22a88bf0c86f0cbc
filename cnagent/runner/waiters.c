#include "cnagent/runner/waiters.h"

#include <errno.h>

#include "cnagent/runner/spool.h"

/* Each of these fills in the news, and says whether it is worth telling before the wait is over. */
static bool check_output(const struct rundir *d, struct followed *f, const struct run_status *status,
                         const struct run_order *order, struct run_news *news,
                         struct buf chunks[STREAM_COUNT])
{
    SCOPED_FD int folder = rundir_enter(d, order->name);
    news->complete = !f && (folder >= 0 || errno == ENOENT);
    bool moved = false;
    for (enum stream s = 0; s < STREAM_COUNT; s++) {
        uint64_t *offset = &news->offsets[s];
        *offset = order->offsets[s];
        uint64_t end = folder < 0 ? 0 : spool_read(folder, s, status->keep, offset, &chunks[s]);
        /* What a full disk lost at the end shows as a jump too. */
        if (folder >= 0 && *offset >= end)
            *offset = GREATER(*offset, status->sizes[s]);
        news->output[s] = bytes_of(&chunks[s]);
        news->complete &= *offset + chunks[s].size >= GREATER(end, status->sizes[s]);
        moved |= *offset + chunks[s].size > order->offsets[s];
    }
    if (f && !moved && !f->watching) {
        f->watching = true;
        follow_send(f, (struct run_request){.kind = REQUEST_WATCH}, (struct bytes){0});
    }
    return moved || news->complete;
}

static bool check_input(const struct followed *f, const struct run_status *status,
                        const struct run_order *order, struct run_news *news)
{
    news->taken = status->taken;
    news->complete = !f || status->input_closed;
    return news->complete || news->taken > order->input_offset;
}

/* Waiters that are added meanwhile wait for the next pass of the loop, so a fast reader cannot hog it. */
int64_t waiters_serve(waiter_list *waiters, const struct follower *all,
                      void (*tell)(void *, const struct run_news *), void *context)
{
    int64_t now_ms = (int64_t)uv_now(all->soon.loop), next_ms = NEVER;
    for (size_t left = waiters->n, index = 0; left; left--) {
        struct waiter *w = &waiters->items[index++];
        struct followed *f = map_get(&all->runs, w->order.name);
        if (f && f->statuses == w->statuses && now_ms < w->until_ms)
            continue;
        w->statuses = f ? f->statuses : UINT64_MAX;
        struct run_status status = f ? f->status : (struct run_status){0};
        if (!status.format)
            rundir_read(&all->dir, w->order.name, &status, NULL, &(struct error){""});
        bool reads = w->order.kind == ORDER_READ;
        struct run_news news = {.kind = reads ? NEWS_OUTPUT : NEWS_FED, .token = w->order.token};
        TEXT_COPY(news.name, w->order.name);
        struct buf chunks[STREAM_COUNT] = {0};
        bool ready = reads ? check_output(&all->dir, f, &status, &w->order, &news, chunks)
                           : check_input(f, &status, &w->order, &news);
        if (ready || now_ms >= w->until_ms) {
            VEC_REMOVE(waiters, --index);
            tell(context, &news);
        }
        for (enum stream s = 0; s < STREAM_COUNT; s++)
            buf_free(&chunks[s]);
    }
    VEC_EACH (w, waiters)
        next_ms = LESSER(next_ms, w->until_ms);
    return next_ms;
}
