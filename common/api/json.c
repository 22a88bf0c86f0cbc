#include "common/api/json.h"

#include <assert.h>
#include <math.h>
#include <time.h>

#include "common/wire/reply.h"

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    bool whole = value == floor(value) && fabs(value) <= (double)QUANTITY_MAX;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *json_amount(enum resource r, uint64_t amount)
{
    return json_figure((double)amount / resources[r].per_unit);
}

json_t *json_seconds(int64_t ms)
{
    return json_figure((double)ms / SECOND_MS);
}

struct phrase format_stamp(int64_t wall_ms)
{
    struct phrase text;
    struct tm parts;
    time_t seconds = wall_ms / SECOND_MS;
    strftime(text.text, sizeof text.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
    return text;
}

json_t *json_time(int64_t wall_ms)
{
    return wall_ms ? json_string(format_stamp(wall_ms).text) : json_null();
}

json_t *json_text_or_null(const char *text)
{
    return text[0] ? json_string(text) : json_null();
}

json_t *json_failure(const char *text)
{
    SCOPED_FREE char *plain = alloc_string(text);
    text_make_plain(plain); /* Messages quote input. */
    return json_pack("{s:b, s:s}", "ok", false, "error", plain);
}

json_t *json_unreachable(const struct reply *r)
{
    json_t *sites = json_array();
    for (size_t i = 0; i < r->last.n_unreachable; i++)
        json_array_append_new(sites, json_string(r->last.unreachable[i].text));
    return sites;
}

json_t *json_listing(const char *key, json_t *rows, const struct reply *r)
{
    return json_pack("{s:o, s:o}", key, rows, "unreachable", json_unreachable(r));
}

void json_print(json_t *value)
{
    assert(value);
    json_dumpf(value, stdout, JSON_STYLE);
    putchar('\n');
    json_decref(value);
}
