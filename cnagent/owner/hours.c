#include "cnagent/owner/hours.h"

#include <ctype.h>
#include <string.h>

enum { DAY_MINUTES = 24 * 60, WEEK_DAYS = 7, LOOK_AHEAD_S = 8 * 24 * 3600 };
/* Clocks change on the quarter hour. */
enum { STEP_MINUTES = 15 };

/* These return what follows, or NULL. They take NULL too. */
static const char *skip_spaces(const char *at)
{
    return at ? at + strspn(at, " ") : NULL;
}

static const char *scan_day(const char *at, unsigned *day)
{
    struct tm t = {0};
    at = skip_spaces(strptime(skip_spaces(at), "%a", &t));
    *day = (unsigned)t.tm_wday;
    return at;
}

static const char *scan_days(const char *at, unsigned *days)
{
    for (;; at++) {
        unsigned day, last;
        at = scan_day(at, &day);
        last = day;
        if (at && *at == '-')
            at = scan_day(at + 1, &last);
        for (*days |= 1U << last; day != last; day = (day + 1) % WEEK_DAYS)
            *days |= 1U << day;
        if (!at || *at != ',')
            return at;
    }
}

static const char *scan_minute(const char *at, unsigned *minute)
{
    struct tm t = {.tm_hour = 24};
    at = skip_spaces(at);
    const char *rest = strncmp(at, "24:00", 5) == 0 ? at + 5 : strptime(at, "%H:%M", &t);
    *minute = (unsigned)(60 * t.tm_hour + t.tm_min);
    return rest && rest - strchr(at, ':') == 3 ? skip_spaces(rest) : NULL;
}

int parse_opening_hours(const char *text, void *out, struct error *err)
{
    struct opening_hours *h = out;
    bool has_days = isalpha((unsigned char)text[0]);
    *h = (struct opening_hours){.days = has_days ? 0 : (1U << WEEK_DAYS) - 1, .length = DAY_MINUTES};
    const char *at = has_days ? scan_days(text, &h->days) : text;
    if (at && !*at && has_days)
        return 0;
    unsigned to = 0;
    at = at ? scan_minute(at, &h->from) : NULL;
    at = at && *at == '-' ? scan_minute(at + 1, &to) : NULL;
    if (!at || *at || h->from == DAY_MINUTES)
        return error_set(err, "'%s' is not like 'Mon-Fri 18:00-08:00', 'Sat,Sun' or '22:00-06:00'", text);
    if (to == h->from)
        return error_set(err, "'%s' ends as it starts; for whole days, name only the days", text);
    h->length = to > h->from ? to - h->from : to + DAY_MINUTES - h->from;
    return 0;
}

static bool is_open(const struct opening_hours *hours, size_t n, unsigned day, unsigned minute)
{
    for (const struct opening_hours *h = hours; h != hours + n; h++) {
        bool today = h->days >> day & 1 && minute >= h->from && minute < h->from + h->length;
        bool yesterday =
            h->days >> (day + WEEK_DAYS - 1) % WEEK_DAYS & 1 && minute + DAY_MINUTES < h->from + h->length;
        if (today || yesterday)
            return true;
    }
    return false;
}

/* It follows what the clock will show, so hours that are skipped or repeated need no rule of their own. */
struct hours_outlook hours_look(const struct opening_hours *hours, size_t n, time_t now_s)
{
    struct hours_outlook outlook = {.open = true};
    tzset();
    for (time_t at = now_s; n && at < now_s + LOOK_AHEAD_S;) {
        struct tm t;
        localtime_r(&at, &t);
        unsigned minute = (unsigned)(60 * t.tm_hour + t.tm_min), day = (unsigned)t.tm_wday;
        if (at == now_s)
            outlook.open = is_open(hours, n, day, minute);
        at -= t.tm_sec;
        do {
            if (is_open(hours, n, day, minute) != outlook.open)
                return (struct hours_outlook){outlook.open, at};
            at += 60;
        } while (++minute % STEP_MINUTES);
    }
    return outlook;
}
