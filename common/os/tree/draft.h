/* draft.h: private to this folder. A file while it is written. Failures leave their cause in errno. */
#pragma once

#include "common/base/text.h"
#include "common/tree/reader.h"

struct draft {
    int folder, fd;
    const char *final_name;
    struct phrase name; /* Empty if it has its final name from the start. */
    uint64_t written, found_size;
    struct buf scratch;
};

/* A `hidden` one takes its final name only at the end, and takes over what an earlier try left. */
int draft_open(struct draft *d, int folder, const char *name, bool hidden);
/* Moves on if an earlier try has written this blob next. */
bool draft_has(struct draft *d, const struct blob_ref *ref);
int draft_write(struct draft *d, struct bytes piece);
/* One of these ends it, whether it works or not. */
int draft_finish(struct draft *d, const struct tree_entry *e);
void draft_abandon(struct draft *d, bool keep);

/* A name in the same folder that no other process uses. */
struct phrase draft_own_name(void);
