/* progress.h: what a user sees of a transfer, on stderr. A short one shows nothing. */
#pragma once

#include "common/base/base.h"

/* The user sets the first two fields, and the rest starts as zeroes. */
struct progress {
    const char *verb; /* "sending" */
    uint64_t total;
    uint64_t done;
    int64_t started_ms, shown_ms, trouble_ms;
    uint64_t shown_step;
    bool on_line, told_trouble;
    uint64_t remarks;
};

/* After `done` has changed, or while the transfer waits because of `trouble`, which may be NULL. */
void progress_show(struct progress *p, const char *trouble);
/* For struct remarks. After the first few it only counts them. */
void progress_remark(void *progress, const char *sentence);
/* Clears its line. Returns whether the transfer was long enough to be shown. */
bool progress_end(struct progress *p);
