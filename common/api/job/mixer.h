/* mixer.h: puts the output of several runs into one stream, so that no line has text from two of them. */
#pragma once

#include "common/base/buf.h"

struct mixer {
    struct buf out;  /* What is ready. Its owner takes from the front. */
    size_t held_max; /* The most that its inputs may hold between them. */
    size_t held;
    bool raw;      /* It goes to a terminal that adds no carriage returns. */
    bool mid_line; /* Only after mixer_pass(). */
};

/* One stream of one run. */
struct mixer_input {
    struct buf line; /* It has no end yet. */
};

/* For runs that go on side by side. Returns false if it had to break a line, to stay within `held_max`. */
bool mixer_add(struct mixer *m, struct mixer_input *in, struct bytes data);
/* Ends the input's line, if it has one, and frees it. */
void mixer_end(struct mixer *m, struct mixer_input *in);

/* For a task that is alone. Its bytes pass as they are. */
void mixer_pass(struct mixer *m, struct bytes data);

/* Adds a line of Ogive's own. */
void mixer_say(struct mixer *m, const char *text);
