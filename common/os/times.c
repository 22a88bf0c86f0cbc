#include "common/os/times.h"

#include <string.h>
#include <time.h>

#include "common/os/clock.h"

#define FURTHEST_MS (3650 * DAY_MS)

struct written_time {
    struct tm fields;
    bool has_date, has_zone;
};

static bool scan(const char *text, struct written_time *out)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    *out = (struct written_time){.fields = rest ? date : (struct tm){0}, .has_date = rest};
    if (rest && !*rest)
        return true;
    if (rest && *rest != 'T' && *rest != ' ')
        return false;
    const char *clock = rest ? rest + 1 : text;
    rest = strptime(clock, "%H:%M", &out->fields);
    if (rest && rest - strchr(clock, ':') != (long)strlen(":00"))
        return false;
    if (rest && *rest == ':')
        rest = strptime(rest, ":%S", &out->fields);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    out->has_zone = rest && *rest;
    if (out->has_zone)
        rest = strptime(rest, "%z", &out->fields);
    return rest && !*rest;
}

/* The first moment from `from_s` on at which a clock shows these fields, or else an earlier one, or else -1.
 * When clocks go back there are two, and mktime() gives each for one value of tm_isdst. */
static time_t moment_of(const struct written_time *w, time_t from_s)
{
    time_t best = -1;
    for (int dst = 0; dst <= 1; dst++) {
        struct tm t = w->fields;
        t.tm_isdst = dst;
        time_t at = w->has_zone ? timegm(&t) - w->fields.tm_gmtoff : mktime(&t);
        bool shown =
            t.tm_mday == w->fields.tm_mday && t.tm_hour == w->fields.tm_hour && t.tm_min == w->fields.tm_min;
        if (shown && (best < from_s ? at > best : at >= from_s && at < best))
            best = at;
    }
    return best;
}

static time_t next_time_of_day(struct written_time w, time_t now_s)
{
    struct tm today;
    if (w.has_zone)
        gmtime_r(&(time_t){now_s + w.fields.tm_gmtoff}, &today);
    else
        localtime_r(&now_s, &today);
    time_t at = -1;
    for (int days = 0; days <= 2 && at < now_s; days++) {
        struct tm day = {.tm_year = today.tm_year, .tm_mon = today.tm_mon, .tm_mday = today.tm_mday + days};
        timegm(&day);
        w.fields.tm_year = day.tm_year;
        w.fields.tm_mon = day.tm_mon;
        w.fields.tm_mday = day.tm_mday;
        at = moment_of(&w, now_s);
    }
    return at;
}

int time_read(const char *text, int64_t now_wall_ms, int64_t *wall_ms, struct error *err)
{
    int64_t ahead_ms = 0;
    if (text[0] == '+' && parse_duration(text + 1, &ahead_ms, err) < 0)
        return -1;
    if (text[0] == '+' || text_equal(text, "now")) {
        *wall_ms = now_wall_ms + ahead_ms;
        return 0;
    }
    struct written_time w;
    if (!scan(text, &w))
        return error_set(err, "'%s' is not a time like 22:00, +6h or 2027-01-04T22:00", text);
    tzset();
    time_t now_s = now_wall_ms / SECOND_MS,
           at = w.has_date ? moment_of(&w, now_s) : next_time_of_day(w, now_s);
    if (at == -1)
        return error_set(err, "there is no %s: the calendar lacks that day, or the clocks skip that time",
                         text);
    if (at < now_s)
        return error_set(err, "%s has passed", text);
    if (at * SECOND_MS > now_wall_ms + FURTHEST_MS)
        return error_set(err, "%s is over ten years away", text);
    *wall_ms = at * SECOND_MS;
    return 0;
}

int parse_time(const char *text, void *out, struct error *err)
{
    return time_read(text, clock_wall_ms(), out, err);
}

int parse_zoned_time(const char *text, void *out, struct error *err)
{
    struct written_time w;
    if (scan(text, &w) && !w.has_zone)
        return error_set(err, "'%s' has no time zone; write it like 2027-01-04T22:00+01:00, 21:00Z or +6h",
                         text);
    return parse_time(text, out, err);
}

struct phrase format_time(int64_t wall_ms, int64_t now_wall_ms)
{
    struct tm then, now;
    struct phrase out = {""};
    tzset();
    localtime_r(&(time_t){wall_ms / SECOND_MS}, &then);
    localtime_r(&(time_t){now_wall_ms / SECOND_MS}, &now);
    if (then.tm_year == now.tm_year && then.tm_yday == now.tm_yday)
        strftime(out.text, sizeof out.text, "%H:%M", &then);
    else if (wall_ms > now_wall_ms && wall_ms - now_wall_ms < 6 * DAY_MS)
        strftime(out.text, sizeof out.text, "%a %H:%M", &then);
    else
        strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M", &then);
    return out;
}

static long offset_at(time_t at_s)
{
    struct tm local = {0};
    localtime_r(&at_s, &local);
    return local.tm_gmtoff;
}

struct clock_change clock_change_near(int64_t wall_ms)
{
    time_t before_s = (wall_ms - HISTORY_MS) / SECOND_MS, after_s = (wall_ms + RECENT_MS) / SECOND_MS;
    long old = offset_at(before_s), new = offset_at(after_s);
    while (old != new &&after_s - before_s > 1) {
        time_t middle_s = (before_s + after_s) / 2;
        if (offset_at(middle_s) == old)
            before_s = middle_s;
        else
            after_s = middle_s;
    }
    return (struct clock_change){old != new ? after_s : 0, new - old};
}
