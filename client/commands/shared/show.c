#include "client/commands/shared/show.h"

static void add_lease(struct table *t, const struct lease *l, bool with_idle, bool with_state)
{
    SCOPED(buf_free) struct buf amounts = {0};
    demand_describe_amounts(&l->demand, &amounts);
    TABLE_ADD_TEXTS(t, l->ticket.id, l->ticket.owner, l->place.site);
    table_add(t, "%s%s", l->place.host, l->silent ? " (silent)" : "");
    table_colour(t, l->silent ? COLOUR_WARN : COLOUR_NONE);
    TABLE_ADD_TEXTS(t, buf_text(&amounts), format_share(l->demand.availability).text,
                    lease_time_left(l) ? format_duration(lease_time_left(l)).text : "-");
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
    bool with_idle = false;
    VEC_EACH (l, &r->leases)
        with_idle |= l->idle_ms || l->cut;
    struct table t = table_start(phrase_of("ID OWNER SITE HOST HOLDS >AVAILABILITY >LEFT%s%s",
                                           with_idle ? " IDLE" : "", with_state ? " STATE VERDICT" : "")
                                     .text);
    VEC_EACH (l, &r->leases)
        add_lease(&t, l, with_idle, with_state);
    table_print(&t);
}
