#include "common/base/error.h"

void error_format(struct error *err, const char *format, ...)
{
    struct error next; /* An argument may point into `err`. */
    FORMAT_ARGUMENTS(next.text, format);
    *err = next;
}

void error_prepend(struct error *err, const char *format, ...)
{
    struct error context;
    FORMAT_ARGUMENTS(context.text, format);
    error_format(err, "%s: %s", context.text, err->text);
}
