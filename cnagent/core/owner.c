#include "cnagent/core/owner.h"

/* Pressure that freezing has relieved comes back with the jobs, so they wait this many times as long. */
enum { CALM_FACTOR = 4 };

static void watch_pressure(struct local_host *h, enum stall kind, double share)
{
    struct pressure_watch *w = &h->owner.pressure[kind];
    const struct owner_settings *rules = &h->settings.owner;
    double limit = rules->pressure[kind];
    w->over = limit > 0 && share >= limit;
    if (w->sustained ? share >= limit / 2 : !w->over)
        w->steady_at = host_now(h);
    if (limit <= 0)
        w->sustained = false;
    else if (host_now(h) - w->steady_at >=
             GREATER(rules->pressure_ms, 1) * (w->sustained ? CALM_FACTOR : 1)) {
        w->sustained = !w->sustained;
        w->steady_at = host_now(h);
    }
}

void owner_sample(struct local_host *h, const struct owner_signs *signs)
{
    struct owner_state *o = &h->owner;
    int64_t changes_at = signs->hours_change_in_ms ? host_now(h) + signs->hours_change_in_ms : 0;
    /* The two clocks are read a moment apart, which must not move the end of every lease. */
    if (llabs(changes_at - o->hours_change_at) > SECOND_MS)
        o->hours_change_at = changes_at;
    for (enum stall kind = 0; kind < STALL_COUNT; kind++) {
        if (!o->sampled)
            o->pressure[kind].steady_at = host_now(h);
        watch_pressure(h, kind, signs->pressure[kind]);
    }
    o->signs = *signs;
    o->sampled = true;
    owner_catch_up(h);
}

static enum yield reason_now(const struct local_host *h)
{
    const struct owner_state *o = &h->owner;
    const bool holds[YIELD_COUNT] = {
        [YIELD_PAUSED] = o->pause.since_at,
        [YIELD_OFF_HOURS] = host_hours_end_at(h) <= host_now(h),
        [YIELD_CONSOLE] = h->settings.owner.console && o->signs.at_console,
        [YIELD_BATTERY] = h->settings.owner.battery && o->signs.on_battery,
        [YIELD_MEMORY] = o->pressure[STALL_MEMORY].sustained,
        [YIELD_IO] = o->pressure[STALL_IO].sustained,
    };
    for (enum yield y = 0; y < YIELD_COUNT; y++)
        if (holds[y])
            return y;
    return YIELD_NONE;
}

static void end_pause(struct local_host *h)
{
    h->owner.pause = (struct pause){0};
    journal_erase(&h->node->journal, "pause");
}

int64_t owner_catch_up(struct local_host *h)
{
    struct owner_state *o = &h->owner;
    int64_t now_at = host_now(h), next_at = NEVER;
    if (o->pause.until_at && now_at >= o->pause.until_at)
        end_pause(h);
    h->drained |= h->drain.starts_at && now_at >= h->drain.starts_at;
    enum yield reason = reason_now(h);
    if (reason != o->yields)
        node_log(h->node, LOG_LEVEL_INFO, "%s (%s)",
                 reason ? "giving way to the owner: jobs are frozen, and nothing is granted"
                        : "no longer giving way to the owner",
                 yield_name(reason ? reason : o->yields));
    o->yields = reason;
    const int64_t changes_at[] = {o->pause.until_at, h->drain.starts_at, o->hours_change_at};
    for (size_t i = 0; i < LENGTH(changes_at); i++)
        if (changes_at[i] > now_at)
            next_at = LESSER(next_at, changes_at[i]);
    return next_at;
}

void owner_pause(struct local_host *h, const char *by, int64_t for_ms)
{
    struct pause *p = &h->owner.pause;
    p->since_at = p->since_at ? p->since_at : GREATER(host_now(h), 1);
    p->until_at = for_ms ? host_now(h) + for_ms : 0;
    TEXT_COPY(p->by, by);
    journal_put(&h->node->journal, "pause", &(struct record){.pause = p});
    node_log(h->node, LOG_LEVEL_INFO, "paused by %s%s%s", by, for_ms ? " for " : "",
             for_ms ? format_duration(for_ms).text : "");
    owner_catch_up(h);
}

void owner_resume(struct local_host *h, const char *by)
{
    if (h->owner.pause.since_at)
        node_log(h->node, LOG_LEVEL_INFO, "resumed by %s", by);
    end_pause(h);
    owner_catch_up(h);
}

void owner_describe(const struct local_host *h, struct headroom *out)
{
    const struct owner_state *o = &h->owner;
    int64_t hours_start_at = o->signs.off_hours ? o->hours_change_at : 0;
    if (!out->closed[0])
        out->closes_wall_ms = host_wall_ms(h, host_closes_at(h));
    else if (!h->drained && o->yields == YIELD_PAUSED && o->pause.until_at)
        out->opens_wall_ms = host_wall_ms(h, GREATER(o->pause.until_at, hours_start_at));
    else if (!h->drained && o->yields == YIELD_OFF_HOURS)
        out->opens_wall_ms = host_wall_ms(h, hours_start_at);
    out->empty_wall_ms = host_wall_ms(h, h->drain.deadline_at);
    if (text_equal(out->closed, yield_name(YIELD_PAUSED)))
        TEXT_COPY(out->note, phrase_of("by %s", o->pause.by).text);
}

static struct open_period hours_period(const struct local_host *h, int64_t at)
{
    const struct owner_state *o = &h->owner;
    struct open_period p = {0, o->hours_change_at ? o->hours_change_at : NEVER};
    bool open = !o->signs.off_hours;
    for (size_t i = 0; !open || p.until_at <= at; i++, open = !open) {
        if (i == HOURS_CHANGES_MAX || p.until_at == NEVER)
            return (struct open_period){NEVER, NEVER};
        uint32_t minutes = o->signs.hours_then_minutes[i];
        p = (struct open_period){p.until_at, minutes ? p.until_at + minutes * MINUTE_MS : NEVER};
    }
    return p;
}

struct open_period owner_open_period(const struct local_host *h, int64_t at)
{
    const struct pause *pause = &h->owner.pause;
    int64_t resumes_at = !pause->since_at ? 0 : pause->until_at ? pause->until_at : NEVER;
    struct open_period p = hours_period(h, GREATER(at, resumes_at));
    p.from_at = GREATER(p.from_at, resumes_at);
    p.until_at = LESSER(p.until_at, h->drain.starts_at ? h->drain.starts_at : NEVER);
    return h->drained || p.until_at <= GREATER(at, p.from_at) ? (struct open_period){NEVER, NEVER} : p;
}
