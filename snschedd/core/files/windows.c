#include "snschedd/core/files/windows.h"

#define ALLOWED_DELAY_MS 150
#define FORGET_MS MINUTE_MS

/* All together stay well below what a link may have queued. */
enum { PIECE_LEAST = 16 << 10, FIRST_BYTES = 64 << 10, SITE_USERS_MAX = 24, ALL_USERS_MAX = 72 };

static size_t size_of(const struct window *w)
{
    return w->bytes ? w->bytes : FIRST_BYTES;
}

bool window_has_room(const struct window *w, unsigned most_users)
{
    return w->users < LESSER(GREATER(size_of(w) / PIECE_MAX, 2), most_users);
}

size_t window_piece(const struct window *w)
{
    return LESSER(GREATER(size_of(w) / GREATER(w->users, 2), PIECE_LEAST), PIECE_MAX);
}

/* It doubles or halves in a round trip. */
void window_adapt(struct window *w, size_t piece, bool late)
{
    size_t bytes = late ? less_or_zero(size_of(w), GREATER(piece, PIECE_LEAST) / 2) : size_of(w) + piece;
    w->bytes = LESSER(GREATER(bytes, PIECE_LEAST), GREATER(w->users + 2, 4) * (size_t)PIECE_MAX);
}

struct site_window *site_window_of(struct scheduler *s, const char *site)
{
    struct site_window *w = map_get(&s->windows->by_site, site);
    if (!w) {
        w = alloc_copy(&(struct site_window){.least_delay_ms = NEVER}, sizeof *w);
        map_put(&s->windows->by_site, site, w);
    }
    return w;
}

void site_window_request(struct scheduler *s, struct site_window *w, window_fn *granted, void *context)
{
    /* The route may have changed since it was last used. */
    if (!w->window.users && s->node->now_ms - w->used_ms > FORGET_MS) {
        w->window.bytes = 0;
        w->least_delay_ms = NEVER;
    }
    if (!w->requests.n)
        VEC_PUSH(&s->windows->wanted, w);
    VEC_PUSH(&w->requests, (struct window_request){granted, context});
}

void site_window_leave(struct scheduler *s, struct site_window *w)
{
    w->window.users--;
    w->used_ms = s->node->now_ms;
    s->windows->users--;
}

bool site_window_note(struct scheduler *s, struct site_window *w, size_t piece, int64_t sent_ms)
{
    int64_t delay_ms = s->node->now_ms - sent_ms;
    w->least_delay_ms = LESSER(w->least_delay_ms, delay_ms);
    bool late = delay_ms - w->least_delay_ms > ALLOWED_DELAY_MS;
    window_adapt(&w->window, piece, late);
    return late;
}

/* A site that has had its turn goes to the end. */
void windows_run(struct scheduler *s)
{
    struct windows *all = s->windows;
    for (size_t i = 0; i < all->wanted.n && all->users < ALL_USERS_MAX;) {
        struct site_window *w = all->wanted.items[i];
        if (!window_has_room(&w->window, SITE_USERS_MAX)) {
            i++;
            continue;
        }
        struct window_request request = w->requests.items[0];
        VEC_REMOVE(&w->requests, 0);
        VEC_REMOVE(&all->wanted, i);
        if (w->requests.n)
            VEC_PUSH(&all->wanted, w);
        w->window.users++;
        all->users++;
        request.granted(request.context);
    }
}

void windows_destroy(struct windows *all)
{
    size_t cursor = 0;
    for (struct site_window *w; (w = map_next(&all->by_site, &cursor));)
        VEC_FREE(&w->requests);
    map_free_all(&all->by_site);
    VEC_FREE(&all->wanted);
    free(all);
}
