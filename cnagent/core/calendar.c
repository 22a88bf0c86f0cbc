#include "cnagent/core/calendar.h"

#include "cnagent/core/respond.h"

#define KEPT_MS (5 * MINUTE_MS)

enum { CALENDARS_MAX = 4, ASKERS_MAX = 64, HOURS_PER_STEP = 8 };

static void destroy(struct calendar *c)
{
    packet_drop(c->query);
    VEC_FREE(&c->askers);
    free(c);
}

static uint64_t key_of(const struct agent *a, const struct query *q)
{
    const struct local_host *h = &a->host;
    const char *closed = capacity_closed(&a->capacity);
    const uint64_t parts[] = {a->ledger.last_order,
                              a->ledger.live.n,
                              (uint64_t)h->drain.starts_at,
                              (uint64_t)h->owner.pause.until_at,
                              (uint64_t)h->owner.hours_change_at,
                              capacity_denied(&a->capacity, q, q->request->purpose) != NULL};
    uint64_t key = hash_text(request_digest(q->request, ""), closed ? closed : "");
    for (size_t i = 0; i < LENGTH(parts); i++)
        key = hash_number(key, parts[i]);
    return key;
}

static bool serves(const struct agent *a, const struct calendar *c, const struct query *q)
{
    int64_t age_ms = agent_now(a) - c->begun_at;
    int64_t shift_ms = c->query->m.query->request->demand.lead_ms - age_ms - q->request->demand.lead_ms;
    return c->key == key_of(a, q) && age_ms < KEPT_MS && llabs(shift_ms) < MINUTE_MS;
}

void calendar_serve(struct agent *a, struct reply_to to, struct packet *packet)
{
    const struct query *q = packet->m.query;
    struct calendar *c = NULL;
    VEC_EACH (each, &a->calendars)
        c = serves(a, *each, q) ? *each : c;
    if (!c && a->calendars.n == CALENDARS_MAX && !a->calendars.items[0]->askers.n) {
        destroy(a->calendars.items[0]);
        VEC_REMOVE(&a->calendars, 0);
    }
    if (c ? c->askers.n == ASKERS_MAX : a->calendars.n == CALENDARS_MAX) {
        respond(a, to,
                answer_of(OUTCOME_FAILED, "host %s is busy with other calendars",
                          a->host.node->settings.self.name));
        return;
    }
    if (!c) {
        c = alloc_array(1, sizeof *c);
        *c = (struct calendar){.query = packet_hold(packet), .begun_at = agent_now(a), .key = key_of(a, q)};
        VEC_PUSH(&a->calendars, c);
    }
    VEC_PUSH(&c->askers, to);
}

static struct calendar_hour hour_of(const struct agent *a, const struct calendar *c, size_t index)
{
    const struct query *q = c->query->m.query;
    struct request r = *q->request;
    int64_t age_ms = agent_now(a) - c->begun_at;
    r.demand.lead_ms = GREATER(calendar_lead_ms(&q->request->demand, index) - age_ms, 0);
    struct demand window = {
        .lead_ms = r.demand.lead_ms,
        .duration_ms =
            GREATER(calendar_lead_ms(&q->request->demand, index + 1) - age_ms - r.demand.lead_ms, 1)};
    struct calendar_hour hour = {.booked_cpu = capacity_peak(&a->capacity, &window).of[RESOURCE_CPU]};
    if (capacity_denied(&a->capacity, q, r.purpose) || capacity_closed_for(&a->capacity, &r.demand) ||
        !amounts_cover(a->host.total, r.demand.amounts))
        return hour;
    struct assessment then = capacity_assess(&a->capacity, &r, NULL, true);
    hour.hosts = !then.refusal;
    hour.cpu = then.refusal ? 0 : then.room.left.of[RESOURCE_CPU];
    return hour;
}

int64_t calendar_run(struct agent *a)
{
    int64_t next_at = NEVER;
    VEC_EACH (each, &a->calendars) {
        struct calendar *c = *each;
        for (size_t i = 0; next_at == NEVER && i < HOURS_PER_STEP && c->n_hours < WEEK_HOURS;
             i++, c->n_hours++)
            c->hours[c->n_hours] = hour_of(a, c, c->n_hours);
        if (c->n_hours < WEEK_HOURS) {
            next_at = agent_now(a) + 1;
            continue;
        }
        VEC_EACH (to, &c->askers)
            respond(a, *to, (struct answer){.outcome = OUTCOME_DONE, .calendar = {c->hours, WEEK_HOURS}});
        c->askers.n = 0;
    }
    return next_at;
}

void calendar_free(struct agent *a)
{
    VEC_EACH (c, &a->calendars)
        destroy(*c);
    VEC_FREE(&a->calendars);
}
