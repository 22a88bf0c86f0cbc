#include "common/api/host/alerts_json.h"

#include "common/api/host/status_json.h"

static bool site_answered(const struct reply *r, const char *site)
{
    VEC_EACH (census, &r->censuses)
        if (text_equal(census->gateway.site, site))
            return true;
    return false;
}

static struct alert silence_of(const struct reply *r, const char *site)
{
    int64_t age_ms = NEVER;
    VEC_EACH (row, &r->sites)
        if (text_equal(row->gateway.site, site))
            age_ms = LESSER(age_ms, row->age_ms);
    if (age_ms == NEVER)
        return alert_of("site_silent", true, site, NULL, "no gateway of %s can be reached", site);
    return alert_of("site_silent", true, site, NULL, "site %s does not answer; it last announced %s ago",
                    site, format_duration(age_ms / SECOND_MS * SECOND_MS).text);
}

alert_list alerts_of(const struct reply *r)
{
    alert_list all = {0};
    VEC_EACH (raised, &r->alerts)
        VEC_PUSH(&all, *raised);
    for (size_t i = 0; i < r->last.n_unreachable; i++)
        if (!site_answered(r, r->last.unreachable[i].text))
            VEC_PUSH(&all, silence_of(r, r->last.unreachable[i].text));
    VEC_EACH (row, &r->sites)
        if (!site_census(r, row) && site_answered(r, row->gateway.site))
            VEC_PUSH(&all, alert_of("gateway_silent", false, row->gateway.site, &row->gateway,
                                    "%s does not answer, though another of its site does",
                                    identity_describe(&row->gateway).text));
    alerts_sort(&all);
    return all;
}

json_t *json_alerts(const struct reply *r)
{
    json_t *rows = json_array();
    SCOPED(vec_free) alert_list all = alerts_of(r);
    VEC_EACH (a, &all)
        json_array_append_new(rows, json_pack("{s:s, s:s, s:s, s:s?, s:I, s:s}", "name", a->name, "severity",
                                              a->critical ? "critical" : "warning", "site", a->site,
                                              "subject", a->subject[0] ? a->subject : NULL, "count",
                                              (json_int_t)a->count, "text", a->text));
    return rows;
}
