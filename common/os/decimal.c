#include "common/os/decimal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* So many digits fit a double exactly, and then one division rounds as strtod() would, in far less time. */
enum { EXACT_DIGITS = 15 };
static const double powers[EXACT_DIGITS + 1] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static size_t take_digits(const char **at, uint64_t *digits)
{
    size_t n = 0;
    for (; **at >= '0' && **at <= '9'; (*at)++, n++)
        *digits = *digits * 10 + (uint64_t)(**at - '0');
    return n;
}

static const char *after_sign(const char *text)
{
    if ((unsigned char)*text >= 0x80 && strncmp(text, "\u2212", 3) == 0) /* The typographic minus. */
        return text + 3;
    return text + (*text == '-' || *text == '+');
}

static const char *after_exponent(const char *text)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *at = text + 1 + (text[1] == '-' || text[1] == '+');
    uint64_t exponent = 0;
    return take_digits(&at, &exponent) ? at : text;
}

size_t space_length(const char *text)
{
    static const char *const wide[] = {"\u00a0", "\u202f", "\u2009"};
    for (size_t i = 0; i < LENGTH(wide) && (unsigned char)*text >= 0x80; i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return *text == ' ';
}

static bool is_group(const char *text)
{
    uint64_t digits = 0;
    return take_digits(&text, &digits) == 3;
}

/* Returns the end of the groups of three digits that follow, which all have one separator before them. */
static const char *after_groups(const char *text, size_t *groups)
{
    size_t length = *text == '.' || *text == ',' || *text == '\'' ? 1
                    : strncmp(text, "\u2019", 3) == 0             ? 3
                                                                  : space_length(text);
    const char *at = text;
    for (*groups = 0; length && (at == text || strncmp(at, text, length) == 0) && is_group(at + length);
         ++*groups)
        at += length + 3;
    return at;
}

/* Separators are before `whole_end`. */
static double convert_slowly(const char *first, const char *whole_end, const char *end)
{
    char copy[128] = "", *to = copy;
    if ((size_t)(end - first) >= sizeof copy)
        return NAN;
    for (const char *at = first; at < end; at++)
        if (at >= whole_end || (*at >= '0' && *at <= '9'))
            *to++ = *(*at == ',' ? "." : at);
    return strtod(copy, NULL);
}

/* Returns the end of the whole part, which is `at` unless thousands are certainly separated there. */
static const char *take_groups(const char *at, struct decimal *out)
{
    size_t groups;
    const char *end = after_groups(at, &groups);
    char other_mark = (char)(*at == '.' ? ',' : *at == ',' ? '.' : 0);
    if (!groups || (other_mark && *end == *at))
        return at;
    if (other_mark && groups == 1 && *end != other_mark) {
        out->could_group = after_exponent(end) == end;
        return at;
    }
    out->separator = *at;
    out->mark = other_mark;
    return end;
}

const char *decimal_scan(const char *text, struct decimal *out)
{
    const char *first = after_sign(text), *at = first;
    uint64_t digits = 0;
    size_t whole = take_digits(&at, &digits), places = 0;
    *out = (struct decimal){0};
    if (*at && whole >= 1 && whole <= 3 && *first != '0')
        at = take_groups(at, out);
    const char *whole_end = at;
    if (*at == '.' || *at == ',') {
        out->mark = *at++;
        places = take_digits(&at, &digits);
    }
    if (whole + places == 0)
        return NULL;
    const char *end = after_exponent(at);
    if (end == at && whole + places <= EXACT_DIGITS && !out->separator)
        out->value = (double)digits / powers[places];
    else
        out->value = convert_slowly(first, whole_end, end);
    out->value *= *text == '-' || (unsigned char)*text >= 0x80 ? -1 : 1;
    return isfinite(out->value) ? end : NULL;
}
