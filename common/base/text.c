#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

struct phrase phrase_of(const char *format, ...)
{
    struct phrase p;
    FORMAT_ARGUMENTS(p.text, format);
    return p;
}

static bool continues_character(char c)
{
    return ((unsigned char)c & 0xc0) == 0x80;
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    while (length > 0 && continues_character(from[length]))
        length--;
    memmove(to, from, length);
    to[length] = '\0';
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* The bytes in the plain character at `at`, or 0 if there is none. */
static size_t plain_length(const char *at)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000}; /* Below 0xa0 lie the C1 controls. */
    unsigned lead = (unsigned char)*at;
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!continues_character(at[i]))
            return 0;
        code = code << 6 | ((unsigned char)at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < least[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

bool text_is_plain(const char *text)
{
    while (*text) {
        size_t length = plain_length(text);
        if (!length)
            return false;
        text += length;
    }
    return true;
}

void text_make_plain(char *text)
{
    while (*text) {
        size_t length = plain_length(text);
        if (!length)
            *text = '?';
        text += length ? length : 1;
    }
}

int text_compare_natural(const char *a, const char *b)
{
    return strverscmp(a, b);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static bool suits_a_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || c == '.' ||
           c == '_' || c == '-';
}

int name_check(const char *name, struct error *err)
{
    size_t length = 0;
    while (suits_a_name(name[length]))
        length++;
    if (!name[0])
        return error_set(err, "a name cannot be empty");
    if (length < NAME_SIZE && !name[length] && name[0] != '.' && name[0] != '-')
        return 0;
    char shown[NAME_SIZE];
    TEXT_COPY(shown, name);
    text_make_plain(shown);
    return error_set(
        err,
        "'%s' is not a name: use up to %d letters, digits, '.', '_' and '-', not starting with '.' or '-'",
        shown, NAME_SIZE - 1);
}

static int folded(char c)
{
    return c == '-' ? '_' : tolower((unsigned char)c);
}

/* Edits between two short words, where swapping neighbours is one and case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, NAME_SIZE - 1), columns = strnlen(b, NAME_SIZE - 1);
    unsigned char d[NAME_SIZE][NAME_SIZE] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                best = d[i - 1][j - 1] + (size_t)(folded(a[i - 1]) != folded(b[j - 1]));
                best = LESSER(best, d[i - 1][j] + 1U);
                best = LESSER(best, d[i][j - 1] + 1U);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = LESSER(best, d[i - 2][j - 2] + 1U);
            d[i][j] = (unsigned char)best;
        }
    }
    return d[rows][columns];
}

void suggestion_offer(struct suggestion *s, const char *known)
{
    size_t length = strlen(s->typed), distance = edit_distance(s->typed, known);
    bool close = distance <= 1 + length / 4 || (length >= 3 && strncmp(s->typed, known, length) == 0);
    if (close && (!s->best[0] || distance < s->distance)) {
        TEXT_COPY(s->best, known);
        s->distance = distance;
    }
}

struct phrase suggestion_hint(const struct suggestion *s)
{
    return s->best[0] ? phrase_of("; did you mean '%s'?", s->best) : (struct phrase){""};
}
