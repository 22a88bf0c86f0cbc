#include "common/base/buf.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/alloc.h"

static size_t capacity_for(const struct buf *b, size_t bytes)
{
    bool fits = b->data && b->size + bytes < b->capacity;
    return fits ? b->capacity : GREATER(2 * b->capacity, b->size + bytes + 64);
}

bool buf_reserve(struct buf *b, size_t bytes)
{
    size_t capacity = capacity_for(b, bytes);
    char *data = capacity == b->capacity ? b->data : realloc(b->data, capacity);
    if (!data)
        return false;
    data[b->size] = '\0';
    *b = (struct buf){data, b->size, capacity};
    return true;
}

void *buf_extend(struct buf *b, size_t bytes)
{
    if (!b->data || b->size + bytes >= b->capacity) {
        b->capacity = capacity_for(b, bytes);
        b->data = alloc_resize(b->data, b->capacity, 1);
    }
    b->size += bytes;
    b->data[b->size] = '\0';
    return b->data + b->size - bytes;
}

void buf_append(struct buf *b, const void *data, size_t bytes)
{
    if (bytes)
        memcpy(buf_extend(b, bytes), data, bytes);
}

void buf_printf(struct buf *b, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, args);
    if (length > 0)
        vsnprintf(buf_extend(b, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    va_end(args);
}

void buf_separate(struct buf *b, const char *separator)
{
    if (b->size)
        buf_append(b, separator, strlen(separator));
}

void buf_truncate(struct buf *b, size_t size)
{
    assert(size <= b->size);
    b->size = size;
    if (b->data)
        b->data[size] = '\0';
}

void buf_drop_front(struct buf *b, size_t bytes)
{
    assert(bytes <= b->size);
    if (bytes)
        memmove(b->data, b->data + bytes, b->size - bytes);
    buf_truncate(b, b->size - bytes);
}

const char *buf_text(const struct buf *b)
{
    return b->data ? b->data : "";
}

void buf_free(struct buf *b)
{
    free(b->data);
    *b = (struct buf){0};
}
