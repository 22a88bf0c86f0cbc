#include "common/os/dates.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "common/os/decimal.h"

static const struct {
    const char *format;
    long length; /* Of the date, where it must have every digit; else 0. */
} styles[] = {
    {"%Y-%m-%d", 0},       {"%Y/%m/%d", 0}, {"%Y.%m.%d", 0},  {"%d.%m.%Y", 0},    {"%d/%m/%Y", 0},
    {"%m/%d/%Y", 0},       {"%d-%m-%Y", 0}, {"%m-%d-%Y", 0},  {"%d.%m.%y", 0},    {"%d/%m/%y", 0},
    {"%m/%d/%y", 0},       {"%d-%m-%y", 0}, {"%m-%d-%y", 0},  {"%y.%m.%d", 8},    {"%y/%m/%d", 8},
    {"%y-%m-%d", 8},       {"%d %b %Y", 0}, {"%d-%b-%Y", 0},  {"%d-%b-%y", 0},    {"%b %d, %Y", 0},
    {"%Y-%m", 0},          {"%Y/%m", 0},    {"%Y.%m", 7},     {"%m/%Y", 0},       {"%b %Y", 0},
    {"%Y%m", 6},           {"%Y%m%d", 8},   {"%Y%m%d%H", 10}, {"%Y%m%d%H%M", 12}, {"%Y%m%d%H%M%S", 14},
    {"%Y%m%dT%H%M%S", 15}, {"%d%m%Y", 8},   {"%m%d%Y", 8},    {"%y%m%d", 6},      {"%d%m%y", 6},
    {"%m%d%y", 6},
};
_Static_assert(LENGTH(styles) == DATE_STYLES, "the header counts them");

static bool zone_scan(const char *text, double *seconds)
{
    text += strspn(text, " ");
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0)
        text += 3;
    struct tm t = {0};
    const char *rest = *text ? strptime(text, "%z", &t) : text;
    *seconds -= (double)t.tm_gmtoff;
    return rest && !*rest;
}

bool clock_scan(const char *text, double *seconds)
{
    struct tm t = {0};
    struct decimal within = {0};
    const char *rest = strptime(text, "%H:%M", &t);
    if (rest && *rest == ':')
        rest = isdigit((unsigned char)rest[1]) ? decimal_scan(rest + 1, &within) : NULL;
    if (!rest || within.value >= 61)
        return false;
    rest += strspn(rest, " ");
    if (strncasecmp(rest, "AM", 2) == 0 || strncasecmp(rest, "PM", 2) == 0) {
        t.tm_hour = t.tm_hour % 12 + (toupper((unsigned char)*rest) == 'P' ? 12 : 0);
        rest += 2;
    }
    *seconds = 3600 * t.tm_hour + 60 * t.tm_min + within.value;
    return zone_scan(rest, seconds);
}

bool date_scan(const char *text, size_t style, double *seconds)
{
    struct tm t = {.tm_mday = 1};
    const char *rest = strptime(text, styles[style].format, &t);
    long length = styles[style].length;
    /* Today's Unix times start with 17 or 18, and must not pass for hours of those centuries. */
    int earliest = length >= 10 ? 0 : -200;
    if (!rest || t.tm_year < earliest || t.tm_year > 300 || (length && rest - text != length))
        return false;
    int day = t.tm_mday;
    *seconds = (double)timegm(&t);
    if (t.tm_mday != day) /* The 30th of February has become a day in March. */
        return false;
    if (strchr(styles[style].format, 'H'))
        return zone_scan(rest, seconds);
    size_t spacing = strspn(rest, "T ,");
    double clock = 0;
    bool whole = !*rest || (spacing && clock_scan(rest + spacing, &clock));
    *seconds += clock;
    return whole;
}

const char *date_format(size_t style)
{
    return styles[style].format;
}

bool is_date(const char *text)
{
    double seconds;
    for (size_t style = 0; style < DATE_STYLES; style++)
        if (date_scan(text, style, &seconds))
            return true;
    return false;
}
