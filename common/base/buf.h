/* buf.h: growing bytes. Zero is empty. A NUL always follows the contents, so text can be read as a string. */
#pragma once

#include "common/base/base.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* A view of bytes that something else owns. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_of(const struct buf *b)
{
    return (struct bytes){(const uint8_t *)b->data, b->size};
}

/* Makes room for `bytes` more. False if memory is short, which every other call here takes as fatal. */
bool buf_reserve(struct buf *b, size_t bytes);
/* Adds `bytes` at the end and returns them, for the caller to fill. */
void *buf_extend(struct buf *b, size_t bytes) __attribute__((returns_nonnull));
void buf_append(struct buf *b, const void *data, size_t bytes);
void buf_printf(struct buf *b, const char *format, ...) PRINTF_LIKE(2);
/* Starts an item of a list: adds `separator` unless the buffer is empty. */
void buf_separate(struct buf *b, const char *separator);
void buf_truncate(struct buf *b, size_t size);
void buf_drop_front(struct buf *b, size_t bytes);
/* Never NULL. */
const char *buf_text(const struct buf *b);
void buf_free(struct buf *b);
