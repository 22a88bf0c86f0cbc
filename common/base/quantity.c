#include "common/base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

__extension__ typedef unsigned __int128 wide;

struct decimal {
    uint64_t digits, divisor;
};

struct unit {
    const char *suffix;
    uint64_t size;
};

/* Reads a number and the spaces after it. Returns NULL if there is none, or it has over 18 digits. */
static const char *read_decimal(const char *at, struct decimal *d)
{
    *d = (struct decimal){0, 1};
    size_t count = 0;
    for (bool point = false; isdigit((unsigned char)*at) || (*at == '.' && !point); at++) {
        if (*at == '.') {
            point = true;
            continue;
        }
        if (++count > 18)
            return NULL;
        d->digits = d->digits * 10 + (uint64_t)(*at - '0');
        d->divisor *= point ? 10 : 1;
    }
    return count ? at + strspn(at, " ") : NULL;
}

static int scale(const char *text, struct decimal d, uint64_t unit, uint64_t *out, struct error *err)
{
    wide value = ((wide)d.digits * unit + d.divisor - 1) / d.divisor;
    if (value > QUANTITY_MAX)
        return error_set(err, "'%s' is too large", text);
    *out = (uint64_t)value;
    return 0;
}

static int reject(const char *text, const char *what, const char *examples, struct error *err)
{
    if (text[0] == '-' && isdigit((unsigned char)text[1]))
        return error_set(err, "'%s' is negative; write %s such as %s", text, what, examples);
    return error_set(err, "'%s' is not %s; write it like %s", text, what, examples);
}

int parse_cpu(const char *text, void *out, struct error *err)
{
    struct decimal d;
    const char *unit = read_decimal(text, &d);
    if (!unit || (*unit && !text_equal(unit, "m")))
        return reject(text, "an amount of CPU", "8, 0.5 or 500m", err);
    return scale(text, d, *unit ? 1 : 1000, out, err);
}

/* The size of a leading k, M, G, T or P, binary if an 'i' follows. Moves `at` past it. */
static uint64_t read_prefix(const char **at)
{
    static const char prefixes[] = "KMGTP";
    const char *found = **at ? strchr(prefixes, toupper((unsigned char)**at)) : NULL;
    if (!found)
        return 1;
    bool binary = tolower((unsigned char)(*at)[1]) == 'i';
    *at += 1 + binary;
    uint64_t size = 1;
    for (const char *p = prefixes; p <= found; p++)
        size *= binary ? 1024 : 1000;
    return size;
}

int parse_bytes(const char *text, void *out, struct error *err)
{
    struct decimal d;
    const char *unit = read_decimal(text, &d);
    if (unit && !*unit && d.digits)
        return error_set(err, "'%s' has no unit; did you mean %sGi or %sMi?", text, text, text);
    if (unit && text_equal(unit, "m"))
        return error_set(err, "'%s' would be thousandths of a byte; did you mean %.*sMi?", text,
                         (int)(unit - text), text);
    uint64_t size = unit ? read_prefix(&unit) : 0;
    if (!unit || (*unit && strcasecmp(unit, "B") != 0))
        return reject(text, "an amount of bytes", "16Gi, 512Mi or 16GB", err);
    return scale(text, d, size, out, err);
}

int parse_bitrate(const char *text, void *out, struct error *err)
{
    static const char *const endings[] = {"bit", "bit/s", "bps"};
    struct decimal d;
    const char *unit = read_decimal(text, &d);
    if (unit && !*unit && !d.digits)
        return scale(text, d, 1, out, err);
    uint64_t size = unit ? read_prefix(&unit) : 0;
    for (size_t i = 0; unit && i < LENGTH(endings); i++)
        if (text_equal(unit, endings[i]))
            return scale(text, d, size, out, err);
    return reject(text, "a rate in bits a second", "1Gbit or 100Mbit", err);
}

static const struct unit time_units[] = {
    {"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"s", SECOND_MS}, {"ms", 1},
};

static int reject_duration(const char *text, struct error *err)
{
    return reject(text, "a duration", "90s, 1h30m, 7d or 01:30:00", err);
}

/* Moves `at` past the unit and returns its milliseconds, or 0. A lone M could be months. */
static uint64_t read_time_unit(const char **at)
{
    static const struct unit spellings[] = {
        {" w wk wks week weeks ", 7 * DAY_MS},      {" d day days ", DAY_MS},
        {" h hr hrs hour hours ", HOUR_MS},         {" m min mins minute minutes ", MINUTE_MS},
        {" s sec secs second seconds ", SECOND_MS}, {" ms msec msecs millisecond milliseconds ", 1},
    };
    const char *word = *at;
    while (isalpha((unsigned char)**at))
        ++*at;
    struct phrase spaced = phrase_of(" %.*s ", (int)LESSER(*at - word, 20), word);
    for (size_t i = 0; i < LENGTH(spellings) && !text_equal(spaced.text, " M "); i++)
        if (strcasestr(spellings[i].suffix, spaced.text))
            return spellings[i].size;
    return 0;
}

/* Slurm's H:M:S, D-H, D-H:M and D-H:M:S, and PBS's D:H:M:S. */
static int read_clock(const char *text, const char *at, uint64_t *total, struct error *err)
{
    struct decimal fields[4];
    char marks[LENGTH(fields) + 1] = "";
    size_t n = 0;
    do {
        at = n < LENGTH(fields) ? read_decimal(at + (n > 0), &fields[n]) : NULL;
        if (!at || (*at && fields[n].divisor > 1))
            return reject_duration(text, err);
        marks[n++] = *at;
    } while (*at);
    if (text_equal(marks, ":"))
        return error_set(err,
                         "'%s' could be hours and minutes, or minutes and seconds; write it like 1h30m, "
                         "1m30s or 01:30:00",
                         text);
    if (!strchr("-:", marks[0]) || marks[1 + strspn(marks + 1, ":")])
        return reject_duration(text, err);
    const struct unit *unit = time_units + text_equal(marks, "::");
    for (size_t i = 0; i < n; i++) {
        uint64_t part;
        if (scale(text, fields[i], unit[i].size, &part, err) < 0)
            return -1;
        *total += part;
    }
    return 0;
}

/* Units go from large to small, each once. Days may be followed by a clock, as in "2 days, 3:04:05". */
static int read_duration(const char *text, uint64_t *total, struct error *err)
{
    uint64_t previous = UINT64_MAX, part;
    const char *at = text;
    do {
        struct decimal d;
        const char *rest = read_decimal(at, &d);
        if (rest && !*rest && at == text)
            return error_set(err, "'%s' has no unit; did you mean %ss, %sm or %sh?", text, text, text, text);
        if (rest && ((*rest == ':' && previous >= DAY_MS) || (*rest == '-' && at == text)))
            return read_clock(text, at, total, err);
        uint64_t size = rest ? read_time_unit(&rest) : 0;
        if (!size || size >= previous)
            return reject_duration(text, err);
        if (scale(text, d, size, &part, err) < 0)
            return -1;
        *total += part;
        previous = size;
        rest += strncmp(rest, ", ", 2) == 0;
        at = rest + strspn(rest, " ");
    } while (*at);
    return 0;
}

int parse_duration(const char *text, void *out, struct error *err)
{
    uint64_t total = 0;
    if (!text_equal(text, "0") && read_duration(text, &total, err) < 0)
        return -1;
    if (total > 3650 * DAY_MS)
        return error_set(err, "'%s' is over ten years", text);
    *(int64_t *)out = (int64_t)total;
    return 0;
}

int parse_period(const char *text, void *out, struct error *err)
{
    if (parse_duration(text, out, err) < 0)
        return -1;
    return *(int64_t *)out > 0 ? 0
                               : error_set(err, "'%s' is no time at all; it must be more than zero", text);
}

int parse_share(const char *text, void *out, struct error *err)
{
    struct decimal d;
    const char *unit = read_decimal(text, &d);
    if (!unit || (*unit && !text_equal(unit, "%")))
        return reject(text, "a share", "95% or 0.95", err);
    uint64_t millionths;
    if (scale(text, d, *unit ? 10000 : 1000000, &millionths, err) < 0)
        return -1;
    if (millionths > 1000000 && !*unit && millionths <= 100000000)
        return error_set(err, "'%s' is more than 1; did you mean %s%%?", text, text);
    if (millionths > 1000000)
        return error_set(err, "'%s' is more than 100%%", text);
    *(double *)out = (double)millionths / 1e6;
    return 0;
}

int parse_u64(const char *text, void *out, struct error *err)
{
    if (!*text || text[strspn(text, "0123456789")])
        return reject(text, "a whole number", "4", err);
    errno = 0;
    *(uint64_t *)out = strtoull(text, NULL, 10);
    return errno ? error_set(err, "'%s' is too large", text) : 0;
}

int parse_whole(const char *text, void *out, struct error *err)
{
    uint64_t value;
    if (parse_u64(text, &value, err) < 0)
        return -1;
    if (value > INT32_MAX)
        return error_set(err, "'%s' is too large", text);
    *(uint32_t *)out = (uint32_t)value;
    return 0;
}

int parse_count(const char *text, void *out, struct error *err)
{
    if (parse_whole(text, out, err) < 0)
        return -1;
    return *(uint32_t *)out > 0 ? 0 : error_set(err, "'%s' is too few; it must be at least 1", text);
}

int parse_bool(const char *text, void *out, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < LENGTH(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *(bool *)out = i % 2;
            return 0;
        }
    }
    return error_set(err, "'%s' is neither true nor false", text);
}

int parse_name(const char *text, void *out, struct error *err)
{
    if (name_check(text, err) < 0)
        return -1;
    text_copy(out, NAME_SIZE, text);
    return 0;
}

int parse_text(const char *text, void *out, struct error *err)
{
    *(const char **)out = text;
    return *text ? 0 : error_set(err, "the value is empty");
}

/* `value / unit`, cut to `decimals` places, without trailing zeros. */
static struct phrase format_ratio(uint64_t value, uint64_t unit, int decimals)
{
    uint64_t shift = 1;
    for (int i = 0; i < decimals; i++)
        shift *= 10;
    uint64_t fraction = (uint64_t)((wide)(value % unit) * shift / unit);
    for (; decimals > 0 && fraction % 10 == 0; decimals--)
        fraction /= 10;
    if (!decimals)
        return phrase_of("%" PRIu64, value / unit);
    return phrase_of("%" PRIu64 ".%0*" PRIu64, value / unit, decimals, fraction);
}

struct phrase format_cpu(uint64_t millicores)
{
    return format_ratio(millicores, 1000, millicores < 1000 ? 3 : 2);
}

static struct phrase format_scaled(uint64_t value, uint64_t step, const char *const names[6])
{
    uint64_t unit = 1;
    size_t i = 0;
    for (; i < 5 && value / unit >= step; i++)
        unit *= step;
    return phrase_of("%s %s", format_ratio(value, unit, value / unit < 10 ? 2 : 1).text, names[i]);
}

struct phrase format_bytes(uint64_t bytes)
{
    return format_scaled(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
}

struct phrase format_bitrate(uint64_t bits)
{
    return format_scaled(bits, 1000, (const char *[]){"bit", "kbit", "Mbit", "Gbit", "Tbit", "Pbit"});
}

struct phrase format_duration(int64_t ms)
{
    uint64_t left = (uint64_t)GREATER(ms, 0);
    if (left > 0 && left < SECOND_MS)
        return phrase_of("%" PRIu64 "ms", left);
    size_t i = 0;
    while (time_units[i].size > GREATER(left, SECOND_MS))
        i++;
    const struct unit *large = &time_units[i], *small = &time_units[i + 1];
    uint64_t rest = small->size == 1 ? 0 : left % large->size / small->size;
    if (!rest)
        return phrase_of("%" PRIu64 "%s", left / large->size, large->suffix);
    return phrase_of("%" PRIu64 "%s%" PRIu64 "%s", left / large->size, large->suffix, rest, small->suffix);
}

struct phrase format_share(double share)
{
    return phrase_of("%s%%", format_ratio((uint64_t)(share * 2e6 + 1) / 2, 10000, 4).text);
}
