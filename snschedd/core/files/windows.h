/* windows.h: how many bytes of files and output may be on their way to or from a site. They share their links
 * with heartbeats and leases, so a window shrinks as soon as answers come later than they could. */
#pragma once

#include "snschedd/core/state.h"

/* The most in one message. Relays take no payload of over 256 KiB. */
enum { PIECE_MAX = 176 << 10 };

/* Each user has one piece on its way at a time. Zero is new. */
struct window {
    size_t bytes;
    unsigned users;
};

bool window_has_room(const struct window *w, unsigned most_users);
size_t window_piece(const struct window *w);
/* After the answer for a piece. */
void window_adapt(struct window *w, size_t piece, bool late);

typedef void window_fn(void *context);

struct window_request {
    window_fn *granted;
    void *context;
};

struct site_window {
    struct window window;
    int64_t least_delay_ms, used_ms;
    VEC(struct window_request) requests;
};

struct windows {
    struct map by_site;
    VEC(struct site_window *) wanted; /* Those with requests. */
    unsigned users;
};

struct site_window *site_window_of(struct scheduler *s, const char *site);
/* `granted` runs in its turn, and never from within this call. site_window_leave() must follow it. */
void site_window_request(struct scheduler *s, struct site_window *w, window_fn *granted, void *context);
void site_window_leave(struct scheduler *s, struct site_window *w);
/* Adapts it to the answer for a piece, and returns whether that was late. */
bool site_window_note(struct scheduler *s, struct site_window *w, size_t piece, int64_t sent_ms);

void windows_run(struct scheduler *s);
void windows_destroy(struct windows *all);
