#include "client/commands/shared/show.h"

#include "common/os/clock.h"
#include "common/os/times.h"

static void add_start(struct table *t, const struct lease *l)
{
    int64_t now_ms = clock_wall_ms();
    if (!l->demand.lead_ms)
        table_add(t, "-");
    else
        table_add(t, "%s%s", format_time(now_ms + l->demand.lead_ms + SECOND_MS, now_ms).text,
                  l->doubt[0] ? phrase_of(" (unlikely: %s)", reason_meaning(l->doubt)).text : "");
    table_colour(t, l->doubt[0] ? COLOUR_WARN : COLOUR_NONE);
}

static void add_lease(struct table *t, const struct lease *l, bool with_start, bool with_idle,
                      bool with_state)
{
    SCOPED(buf_free) struct buf amounts = {0};
    demand_describe_amounts(&l->demand, &amounts);
    TABLE_ADD_TEXTS(t, l->ticket.id, l->ticket.owner, l->place.site);
    table_add(t, "%s%s", l->place.host, l->silent ? " (silent)" : "");
    table_colour(t, l->silent ? COLOUR_WARN : COLOUR_NONE);
    TABLE_ADD_TEXTS(t, buf_text(&amounts), format_share(l->demand.availability).text,
                    lease_time_left(l)
                        ? format_duration(l->demand.lead_ms ? l->demand.duration_ms : lease_time_left(l)).text
                        : "-");
    if (with_start)
        add_start(t, l);
    if (with_idle) {
        table_add(t, "%s%s%s",
                  l->idle_ms ? format_duration(l->idle_ms).text
                  : l->cut   ? ""
                             : "-",
                  l->idle_ms && l->cut ? ", " : "", cut_name(l->cut) ? cut_name(l->cut) : "");
        table_colour(t, l->idle_ms ? COLOUR_WARN : COLOUR_NONE);
    }
    if (!with_state)
        return;
    table_add(t, "%s", lease_state_name(l->state));
    table_add(t, "%s%s", verdict_name(l->verdict),
              lease_is_judged(l) ? phrase_of(" (%.1f%%)", 100 * l->delivered).text : "");
    table_colour(t, l->verdict == VERDICT_KEPT     ? COLOUR_GOOD
                    : l->verdict == VERDICT_BROKEN ? COLOUR_BAD
                                                   : COLOUR_NONE);
}

void print_leases(const struct reply *r, bool with_state)
{
    bool with_start = false, with_idle = false;
    VEC_EACH (l, &r->leases) {
        with_start |= l->demand.lead_ms > 0;
        with_idle |= l->idle_ms || l->cut;
    }
    struct table t = table_start(phrase_of("ID OWNER SITE HOST HOLDS >AVAILABILITY >LEFT%s%s%s",
                                           with_start ? " STARTS" : "", with_idle ? " IDLE" : "",
                                           with_state ? " STATE VERDICT" : "")
                                     .text);
    VEC_EACH (l, &r->leases)
        add_lease(&t, l, with_start, with_idle, with_state);
    table_print(&t);
}
