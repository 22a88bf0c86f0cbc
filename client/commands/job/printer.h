/* printer.h: a job's output on its way to our stdout or stderr, without ever blocking on the reader. */
#pragma once

#include "common/api/job/reader.h"

struct printer {
    int fd;
    struct mixer mixer;
    size_t sent;
    int failure; /* An errno. From then on, output is dropped. */
};

/* Where both descriptors are one file, as after 2>&1, all goes through the first, to keep lines whole. */
struct printers {
    struct printer own[STREAM_COUNT];
    struct mixer *for_stderr;
};

/* Also directs the reader's output and notes to them. */
void printers_open(struct printers *o, struct reader_options *reader);
size_t printers_backlog(const struct printers *o);
/* The one call that waits for the reader. */
void printers_drain(struct printers *o);
void printers_free(struct printers *o);

size_t printer_backlog(const struct printer *o);
/* Writes what the descriptor takes now. */
void printer_flush(struct printer *o);
