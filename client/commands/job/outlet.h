/* outlet.h: a job's output on its way to our stdout or stderr, without ever blocking on the reader. */
#pragma once

#include "common/api/job/reader.h"

struct outlet {
    int fd;
    struct mixer mixer;
    size_t sent;
    int failure; /* An errno. From then on, output is dropped. */
};

/* Where both descriptors are one file, as after 2>&1, all goes through the first, to keep lines whole. */
struct outlets {
    struct outlet own[STREAM_COUNT];
    struct mixer *for_stderr;
};

/* Also directs the reader's output and notes to them. */
void outlets_open(struct outlets *o, struct reader_options *reader);
size_t outlets_backlog(const struct outlets *o);
/* The one call that waits for the reader. */
void outlets_drain(struct outlets *o);
void outlets_free(struct outlets *o);

size_t outlet_backlog(const struct outlet *o);
/* Writes what the descriptor takes now. */
void outlet_flush(struct outlet *o);
