#include "common/api/host/history_json.h"

#include <math.h>

#include "common/api/host/hosts_json.h"

static json_t *json_steps(struct series s, enum resource r, int64_t from_s, int64_t step_s, int64_t n)
{
    json_t *steps = json_array();
    for (int64_t at_s = from_s; at_s < from_s + n * step_s; at_s += step_s) {
        float free = series_over(s, r, at_s, at_s + step_s);
        json_array_append_new(steps, isnan(free) ? json_null() : json_amount(r, amount_from_slot(free)));
    }
    return steps;
}

json_t *json_history(const struct host_row *host, const struct reply *r, int64_t for_ms, int64_t step_ms)
{
    struct history h = r->slots.n ? history_join(r->slots.items, r->slots.n) : history_start(60, 0);
    int64_t slot_ms = h.slot_s * SECOND_MS, slots = GREATER((step_ms + slot_ms - 1) / slot_ms, 1);
    int64_t step_s = slots * h.slot_s, known = 0;
    EACH_RESOURCE (each) {
        struct series s = history_series(&h, each);
        int64_t first = s.end - (int64_t)s.n;
        while (first < s.end && isnan(series_at(s, first)))
            first++;
        known = GREATER(known, s.end - first);
    }
    int64_t n = LESSER(known, (for_ms + slot_ms - 1) / slot_ms) / slots,
            from_s = h.end * h.slot_s - n * step_s;
    json_t *o = json_pack("{s:s, s:s, s:o, s:I, s:I}", "site", host->site, "host", host->name, "start",
                          n ? json_integer(from_s) : json_null(), "step_seconds", (json_int_t)step_s,
                          "slot_seconds", (json_int_t)h.slot_s);
    EACH_RESOURCE (each) {
        uint64_t total = host->inventory.total.of[each];
        json_object_set_new(o, phrase_of("%s_total", resource_stem(each)).text,
                            total ? json_amount(each, total) : json_null());
        json_object_set_new(o, phrase_of("%s_free", resource_stem(each)).text,
                            total ? json_steps(history_series(&h, each), each, from_s, step_s, n)
                                  : json_null());
    }
    history_free(&h);
    return o;
}
