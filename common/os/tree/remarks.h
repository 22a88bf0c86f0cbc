/* remarks.h: what a user should hear of though it is no error, such as a socket that is left out. */
#pragma once

#include "common/base/base.h"

/* `say` gets a sentence that is safe to show. It may be NULL. */
struct remarks {
    void (*say)(void *context, const char *sentence);
    void *context;
};

void remark(struct remarks to, const char *format, ...) PRINTF_LIKE(2);
