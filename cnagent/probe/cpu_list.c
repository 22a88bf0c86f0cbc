#include "cnagent/probe/cpu_list.h"

#include <ctype.h>
#include <string.h>

#include "common/base/alloc.h"

enum { CPU_ID_DIGITS = 5 };

/* hwloc would take an open range, or allocate for any id however large. */
static bool is_cpu_list(const char *text, size_t length)
{
    for (size_t i = 0, digits = 0; i <= length; i++) {
        if (i < length && isdigit((unsigned char)text[i]))
            digits++;
        else if (digits == 0 || digits > CPU_ID_DIGITS || (i < length && !strchr(",-", text[i])))
            return false;
        else
            digits = 0;
    }
    return true;
}

int cpu_list_parse(const char *text, hwloc_bitmap_t out, struct error *err)
{
    size_t length = strcspn(text, "\n");
    hwloc_bitmap_zero(out);
    if (length == 0)
        return 0;
    SCOPED_FREE char *line = alloc_printf("%.*s", (int)length, text);
    bool valid = is_cpu_list(line, length) && hwloc_bitmap_list_sscanf(out, line) == 0;
    return valid ? 0 : error_set(err, "it is not a list of CPUs");
}
