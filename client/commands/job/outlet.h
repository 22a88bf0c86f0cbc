/* outlet.h: a job's output on its way to our stdout or stderr, without ever blocking on the reader. */
#pragma once

#include "common/api/job/mixer.h"
#include "common/model/job.h"

struct outlet {
    int fd;
    struct mixer mixer;
    size_t sent;
    int failure; /* An errno. From then on, output is dropped. */
};

/* Where both descriptors are one file, as after 2>&1, all goes through the first, to keep lines whole. */
struct outlets {
    struct outlet own[STREAM_COUNT];
    bool shared;
};

void outlets_open(struct outlets *o);
struct mixer *outlets_mixer(struct outlets *o, enum stream s);
size_t outlets_backlog(const struct outlets *o);
/* The one call that waits for the reader. */
void outlets_drain(struct outlets *o);
void outlets_free(struct outlets *o);

size_t outlet_backlog(const struct outlet *o);
/* Writes what the descriptor takes now. */
void outlet_flush(struct outlet *o);
