/* spill.h: bytes that wait on the disk, in a file without a name, so that nothing is left of it after a
 * crash. */
#pragma once

#include <sys/types.h>

#include "common/base/buf.h"
#include "common/base/error.h"

/* The user sets the folder, and the rest starts as zeroes. */
struct spill {
    const char *folder;
    int fd; /* Once it has a size. */
    uint64_t size;
    bool full; /* That is why it failed. */
};

int spill_append(struct spill *s, struct bytes data, struct error *err);
int spill_read(const struct spill *s, uint64_t offset, void *into, size_t size, struct error *err);
void spill_close(struct spill *s);
