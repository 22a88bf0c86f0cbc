/* names.h: libarchive converts names to and from the locale's encoding, and jobs' names are taken for UTF-8.
 */
#pragma once

#include <locale.h>

/* For this thread, until names_restore(). */
static inline locale_t names_as_utf8(void)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    uselocale(utf8);
    return utf8;
}

static inline void names_restore(const locale_t *utf8)
{
    uselocale(LC_GLOBAL_LOCALE);
    if (*utf8)
        freelocale(*utf8);
}
