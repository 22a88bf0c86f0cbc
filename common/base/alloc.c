#include "common/base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_array(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *alloc_resize(void *old, size_t count, size_t size)
{
    return or_abort(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *alloc_copy(const void *from, size_t bytes)
{
    void *copy = alloc_resize(NULL, bytes, 1);
    if (bytes)
        memcpy(copy, from, bytes);
    return copy;
}

char *alloc_string(const char *text)
{
    return alloc_copy(text, strlen(text) + 1);
}

char *alloc_printf(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return or_abort(length < 0 ? NULL : text);
}

void alloc_free_at(void *pointer)
{
    void *memory;
    memcpy((void *)&memory, pointer, sizeof memory);
    free(memory);
}
