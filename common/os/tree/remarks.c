#include "common/os/tree/remarks.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/error.h"

void remark(struct remarks to, const char *format, ...)
{
    char sentence[1024];
    FORMAT_ARGUMENTS(sentence, format);
    if (to.say)
        to.say(to.context, sentence);
}
