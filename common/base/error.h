/* error.h: why a call returned -1. Callers prepend their context; only the last one prints. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "common/base/base.h"

/* In a function like printf(): writes its format and arguments into an array, as far as they fit. */
#define FORMAT_ARGUMENTS(array, format)                \
    do {                                               \
        va_list args;                                  \
        va_start(args, format);                        \
        vsnprintf(array, sizeof(array), format, args); \
        va_end(args);                                  \
    } while (0)

struct error {
    char text[512];
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Both are -1. They are macros so that the compiler and the analyser can see that. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), error_result())
/* Turns "cause" into "context: cause". */
#define error_wrap(err, ...) (error_prepend(err, __VA_ARGS__), error_result())

static inline int error_result(void)
{
    return -1;
}
