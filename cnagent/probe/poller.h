/* poller.h: makes a call that may block for ever, on a thread of its own and one at a time. */
#pragma once

#include "common/base/error.h"

/* With a call unanswered for this long, the last answer is too old to use. */
enum { POLLER_PATIENCE_S = 10 };

struct poller_task {
    void *state;                             /* The poller owns it. */
    void (*call)(void *state, void *answer); /* `answer` starts as the last one, or as zeroes. */
    void (*release)(void *state);
    size_t answer_size;
};

struct poller;
/* Starts the first call. Times are monotonic. */
struct poller *poller_create(struct poller_task task, double now_s, struct error *err);
/* Does not wait for a call in flight. Takes NULL. */
void poller_destroy(struct poller *p);
/* Waits at most this long for the first answer, and returns it or zeroes. */
void poller_await(struct poller *p, int seconds, void *answer);
/* Gives the last answer, and asks for the next. False if there is none yet, or it is too old. */
bool poller_read(struct poller *p, double now_s, void *answer);
