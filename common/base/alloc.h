/* alloc.h: memory that is always there. Input is bounded before it is allocated for, so running out
 * is no state to recover from: these abort, and the service manager restarts the daemon. */
#pragma once

#include <stdlib.h>

#include "common/base/base.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed, and never NULL even for a count of 0. Release all of these with free(). */
void *alloc_array(size_t count, size_t size) ALLOCATES;
void *alloc_resize(void *old, size_t count, size_t size) ALLOCATES;
void *alloc_copy(const void *from, size_t bytes) ALLOCATES;
char *alloc_string(const char *text) ALLOCATES;
char *alloc_printf(const char *format, ...) PRINTF_LIKE(1) ALLOCATES;

/* Goes before a local pointer, which is then freed at the end of its block. */
#define SCOPED_FREE SCOPED(alloc_free_at)
void alloc_free_at(void *pointer);
