#include "cnagent/core/capacity.h"

#include <math.h>

#include "cnagent/core/owner.h"

#define LEAST_OPEN_MS (45 * SECOND_MS)
#define NEAR_MS (15 * MINUTE_MS)
/* A start and an end are typed as the hours are, and travel for a moment. */
#define HOURS_SLACK_MS (2 * SECOND_MS)

/* A promise is in doubt once a tenth less than its amounts would fail at this confidence, so that the usual
 * wandering of quotes warns nobody. */
#define DOUBTED_CONFIDENCE 0.75

enum { STALE_SAMPLES = 5, STALE_MS = 5000, LOWEST_PERCENT = 50, BOOKINGS_MAX = 256 };

/* What live entries take. */
struct claims {
    VEC(struct demand) demands;
    struct holdings held;
    uint64_t owed;     /* Millicores that jobs asked for, and do not have. */
    bool without_jobs; /* The quote is that of the host as it would be if no job ran. */
    uint64_t tokens;   /* Millicores that only stand in for leases with deadlines. */
    bool looks_ahead;  /* Something starts later, so it matters when each claim ends. */
    size_t bookings;   /* Entries that have yet to start. */
    double confidence; /* 0 for the host's. */
};

/* A lease and its renewal take the larger of each amount, not the sum. */
static void add_claim(const struct capacity *cap, const struct entry *e, bool for_schedule,
                      struct claims *claims)
{
    const struct lease *lease = &e->grant.lease;
    struct demand parts[PHASES_MAX];
    size_t n_parts = ledger_remainder(cap->ledger, e, parts);
    struct demand d = parts[0];
    for (size_t i = 1; i < n_parts; i++)
        VEC_PUSH(&claims->demands, parts[i]);
    if (d.lead_ms) {
        VEC_PUSH(&claims->demands, d);
        claims->bookings++;
        return;
    }
    d.amounts = schedule_amounts(cap->schedule, e);
    /* The schedule's cores are what is being worked out. A token amount keeps the lease's terms in force. */
    if (for_schedule && e->grant.schedule_entry.due_at) {
        d.amounts.of[RESOURCE_CPU] = 1;
        claims->tokens++;
    }
    /* Its part of the schedule's cores passes to the other tasks when it ends. */
    if (claims->looks_ahead && e->grant.schedule_entry.due_at)
        d.duration_ms = schedule_demand(cap->schedule, d).duration_ms;
    const struct entry *renewed =
        lease->state == LEASE_HELD ? ledger_find(cap->ledger, &lease->ticket, LEASE_ACTIVE) : NULL;
    if (renewed)
        d.amounts = amounts_less(d.amounts, renewed->grant.lease.demand.amounts);
    /* Once the lease would have ended, its renewal takes all of its amounts. */
    int64_t renewed_ms = renewed ? GREATER(renewed->grant.ends_at - host_now(cap->host), 1) : NEVER;
    if (renewed_ms < d.duration_ms && claims->looks_ahead) {
        struct demand rest = d;
        rest.amounts = amounts_min(parts[0].amounts, renewed->grant.lease.demand.amounts);
        rest.lead_ms = renewed_ms;
        rest.duration_ms -= renewed_ms;
        VEC_PUSH(&claims->demands, rest);
    }
    claims->owed += renewed ? 0 : less_or_zero(d.cpu_asked, d.amounts.of[RESOURCE_CPU]);
    VEC_PUSH(&claims->demands, d);
    claims->held.amounts = amounts_add(claims->held.amounts, d.amounts);
    claims->held.gpu_mask |= lease->place.gpu_mask;
}

static bool counts(const struct entry *e, const struct ticket *except, bool with_holds)
{
    const struct lease *lease = &e->grant.lease;
    return (with_holds || lease->state == LEASE_ACTIVE || e->transaction) &&
           !(except && ticket_same_grant(&lease->ticket, except));
}

static struct claims claims_of(const struct capacity *cap, const struct ticket *except, bool with_holds,
                               bool for_schedule, bool looks_ahead)
{
    struct claims claims = {.looks_ahead = looks_ahead};
    VEC_EACH (e, &cap->ledger->live)
        claims.looks_ahead |= ledger_lead_ms(cap->ledger, *e) || (*e)->grant.lease.demand.n_phases;
    VEC_EACH (e, &cap->ledger->live)
        if (counts(*e, except, with_holds))
            add_claim(cap, *e, for_schedule, &claims);
    return claims;
}

struct holdings capacity_held(const struct capacity *cap, const struct ticket *except)
{
    struct claims claims = claims_of(cap, except, true, false, false);
    VEC_FREE(&claims.demands);
    return claims.held;
}

struct amounts capacity_peak(const struct capacity *cap, const struct demand *window)
{
    struct claims claims = claims_of(cap, NULL, true, false, window->lead_ms);
    struct amounts peak = demands_peak(claims.demands.items, claims.demands.n, window);
    VEC_FREE(&claims.demands);
    return peak;
}

static uint64_t gpus_taken(const struct capacity *cap, const struct demand *d, const struct ticket *except,
                           bool with_holds)
{
    uint64_t mask = 0;
    VEC_EACH (e, &cap->ledger->live) {
        const struct lease *lease = &(*e)->grant.lease;
        struct demand parts[PHASES_MAX];
        if (!lease->place.gpu_mask || !counts(*e, except, with_holds))
            continue;
        for (size_t i = ledger_remainder(cap->ledger, *e, parts); i-- > 0;)
            mask |= demands_overlap(&parts[i], d) ? lease->place.gpu_mask : 0;
    }
    return mask;
}

uint64_t capacity_gpus_taken(const struct capacity *cap, const struct demand *d, const struct ticket *except)
{
    return gpus_taken(cap, d, except, true);
}

struct supply capacity_supply(const struct capacity *cap)
{
    struct holdings held = capacity_held(cap, NULL);
    uint32_t gpus[GPU_STATE_COUNT];
    gpus_count(cap->gpus, held.gpu_mask, gpus);
    return (struct supply){.total = cap->host->total,
                           .free = amounts_less(cap->host->background, held.amounts),
                           .held = held.amounts,
                           .gpus = cap->host->settings.inventory.gpus,
                           .gpus_free = gpus[GPU_FREE],
                           .gpus_used = gpus[GPU_USED] + gpus[GPU_DISPLAY],
                           .gpus_unmeasured = gpus[GPU_UNMEASURED]};
}

const char *capacity_closed(const struct capacity *cap)
{
    if (host_in_quarantine(cap->host))
        return "damaged_state";
    if (cap->host->drained)
        return "drained";
    if (cap->host->owner.yields)
        return yield_name(cap->host->owner.yields);
    if (cap->host->node->store_failure.text[0])
        return "storage";
    bool stale = host_now(cap->host) - cap->host->sampled_at >
                 STALE_SAMPLES * cap->host->settings.sample_ms + STALE_MS;
    return !cap->host->measured || stale ? "no_data" : NULL;
}

const char *capacity_closed_for(const struct capacity *cap, const struct demand *d)
{
    const struct local_host *h = cap->host;
    const char *now = capacity_closed(cap);
    enum yield yields = now && now == yield_name(h->owner.yields) ? h->owner.yields : YIELD_NONE;
    bool planned = yields == YIELD_OFF_HOURS || yields == YIELD_PAUSED;
    if (!d->lead_ms || (now && !yields) || (yields && !planned && d->lead_ms < NEAR_MS))
        return now;
    int64_t at = host_now(h) + d->lead_ms + HOURS_SLACK_MS;
    if (owner_open_period(h, at).from_at <= at)
        return NULL;
    if (h->drain.starts_at && h->drain.starts_at <= at)
        return "drained";
    bool paused = h->owner.pause.since_at && (!h->owner.pause.until_at || h->owner.pause.until_at > at);
    return yield_name(paused ? YIELD_PAUSED : YIELD_OFF_HOURS);
}

/* For how long the host stays open from the start of `d`. */
static int64_t open_for_ms(const struct local_host *h, const struct demand *d)
{
    int64_t at = host_now(h) + d->lead_ms;
    int64_t slack_ms = LESSER(HOURS_SLACK_MS, d->lead_ms);
    return d->lead_ms ? owner_open_period(h, at + HOURS_SLACK_MS).until_at - (at - slack_ms)
                      : host_closes_at(h) - at;
}

int64_t capacity_longest_ms(const struct capacity *cap, const struct demand *d)
{
    return GREATER(LESSER(cap->host->settings.max_lease_ms, open_for_ms(cap->host, d)), 1);
}

void capacity_describe_closure(const struct capacity *cap, struct headroom *out)
{
    const struct local_host *h = cap->host;
    const char *closed = capacity_closed(cap);
    TEXT_COPY(out->closed, closed ? closed : "");
    if (host_in_quarantine(h))
        TEXT_COPY(out->note, h->quarantine.note);
    else
        TEXT_COPY(out->note, h->drained || !h->node->store_failure.text[0] ? h->drain.note
                                                                           : h->node->store_failure.text);
    owner_describe(h, out);
}

struct quote_host capacity_quote_host(const struct capacity *cap)
{
    struct quote_host host = {.size = cap->host->total,
                              .now = cap->host->background,
                              .change = cap->host->timeline.change,
                              .site_edition = cap->site_editions + 1};
    EACH_RESOURCE (r)
        host.past[r] = history_series(&cap->host->timeline.history, r);
    return host;
}

static struct room steady_room(const struct capacity *cap, const struct claims *claims,
                               const struct demand *d, double confidence)
{
    static const struct error_table none;
    struct quote_host host = capacity_quote_host(cap);
    if (claims->without_jobs)
        host.now = cap->host->without_jobs;
    struct admission admission = {
        .quoter = cap->quoter,
        .host = &host,
        .site = cap->site_errors ? cap->site_errors->m.errors : &none,
        .confidence = confidence,
        .into_slot_ms = host_now(cap->host) % timeline_slot_ms(&cap->host->timeline),
        .live = claims->demands.items,
        .n_live = claims->demands.n,
    };
    return admit_room(&admission, d);
}

/* Phases share the risk. Their room is told as that for the peak: what the tightest phase has to spare, or
 * lacks, is added to it. */
static struct room room_for(const struct capacity *cap, const struct claims *claims, const struct demand *d)
{
    double confidence = claims->confidence > 0 ? claims->confidence : cap->host->settings.confidence;
    if (!d->n_phases)
        return steady_room(cap, claims, d, confidence);
    struct demand parts[PHASES_MAX];
    size_t n = demand_remainder(d, demand_end_ms(d), parts);
    struct room whole = {.proven = true};
    bool seen[RESOURCE_COUNT] = {false};
    for (const struct demand *part = parts; part != parts + n; part++) {
        struct room room = steady_room(cap, claims, part, 1 - (1 - confidence) / (double)n);
        whole.proven &= room.proven;
        EACH_RESOURCE (r) {
            uint64_t left = room.left.of[r] + d->amounts.of[r] - part->amounts.of[r];
            if (!part->amounts.of[r] || (seen[r] && left >= whole.left.of[r]))
                continue;
            seen[r] = true;
            whole.left.of[r] = left;
            whole.quote.of[r] = room.quote.of[r];
            whole.held.of[r] = room.held.of[r];
        }
    }
    return whole;
}

const char *capacity_doubt(const struct capacity *cap, const struct entry *e)
{
    struct demand d = e->grant.lease.demand;
    d.lead_ms = ledger_lead_ms(cap->ledger, e);
    const char *closed = capacity_closed_for(cap, &d);
    if (closed || open_for_ms(cap->host, &d) < d.duration_ms)
        return closed ? closed : "closing";
    struct claims claims = {.looks_ahead = true, .confidence = DOUBTED_CONFIDENCE};
    VEC_EACH (other, &cap->ledger->live)
        if ((*other)->grant.order < e->grant.order)
            add_claim(cap, *other, false, &claims);
    struct room room = room_for(cap, &claims, &d);
    VEC_FREE(&claims.demands);
    EACH_RESOURCE (r)
        if (room.left.of[r] < d.amounts.of[r] - d.amounts.of[r] / 10)
            return resources[r].name;
    return (uint32_t)__builtin_popcountll(e->grant.lease.place.gpu_mask) < d.gpus ? "gpu" : NULL;
}

struct amounts capacity_if_empty(const struct capacity *cap, const struct demand *d)
{
    return room_for(cap, &(struct claims){0}, d).left;
}

struct amounts capacity_without_jobs(const struct capacity *cap, const struct demand *d)
{
    struct amounts room = room_for(cap, &(struct claims){.without_jobs = true}, d).left;
    uint64_t safe = less_or_zero(cap->host->without_jobs.of[RESOURCE_MEMORY], host_memory_floor(cap->host));
    room.of[RESOURCE_MEMORY] = LESSER(room.of[RESOURCE_MEMORY], safe);
    return room;
}

const char *capacity_denied(const struct capacity *cap, const struct query *q, enum purpose purpose)
{
    if (purpose == PURPOSE_LEASE && !q->guest)
        return NULL;
    if (purpose != PURPOSE_LEASE && !cap->host->settings.inventory.jobs)
        return "no_jobs";
    const struct job_settings *jobs = &cap->host->settings.jobs;
    if (!q->user || !access_at_home(&jobs->allowed, q->user, cap->host->node->settings.self.site))
        return "site_not_allowed";
    if (purpose == PURPOSE_LEASE)
        return NULL;
    return jobs->only_for[0] && !text_equal(jobs->only_for, identity_owner(q->user).text) ? "private" : NULL;
}

/* Why no smaller amounts would do either. */
static const char *barred(const struct capacity *cap, const struct request *r)
{
    const struct inventory *inventory = &cap->host->settings.inventory;
    if (!request_selects(r, cap->host->node->settings.self.name, inventory->labels, inventory->n_labels))
        return "label";
    const char *no_runtime = runtime_refusal(inventory->runtime, r->image);
    return no_runtime ? no_runtime : capacity_closed_for(cap, &r->demand);
}

/* A job without a time of its own takes what is left, unless it would be moved before it had begun. */
static bool closes_too_soon(const struct local_host *h, const struct request *r)
{
    return open_for_ms(h, &r->demand) <
           (r->purpose == PURPOSE_OPEN_JOB ? LEAST_OPEN_MS : r->demand.duration_ms);
}

struct assessment capacity_assess(const struct capacity *cap, const struct request *r,
                                  const struct ticket *except, bool with_holds)
{
    bool timed = r->timing.deadline_ms;
    struct claims claims = claims_of(cap, except, with_holds, timed, r->demand.lead_ms || r->demand.n_phases);
    struct demand d = r->demand;
    d.duration_ms = d.n_phases ? d.duration_ms : LESSER(d.duration_ms, capacity_longest_ms(cap, &d));
    struct demand quoted = timed ? schedule_demand(cap->schedule, d) : d;
    const struct entry *renewed = except ? ledger_find(cap->ledger, except, LEASE_ACTIVE) : NULL;
    /* Jobs that have less CPU than they asked for get it back before anyone else gets any. */
    uint64_t owed = renewed || d.lead_ms || !quoted.amounts.of[RESOURCE_CPU] ? 0 : claims.owed;
    quoted.amounts.of[RESOURCE_CPU] += owed;
    struct gpu_pick gpus = gpus_pick(cap->gpus, &d, renewed ? renewed->grant.lease.place.gpu_mask : 0,
                                     gpus_taken(cap, &d, except, with_holds));
    struct assessment result = {barred(cap, r), room_for(cap, &claims, &quoted), .gpus = gpus.room};
    result.room.proven &= gpus.proven;
    VEC_FREE(&claims.demands);
    result.room.held.of[RESOURCE_CPU] = less_or_zero(result.room.held.of[RESOURCE_CPU], claims.tokens);
    result.room.left.of[RESOURCE_CPU] = less_or_zero(result.room.left.of[RESOURCE_CPU], owed);
    if (timed)
        result.bid = schedule_bid(cap->schedule, r, result.room.left.of[RESOURCE_CPU], with_holds);
    /* Memory that would get a job evicted is of no use to it. */
    uint64_t *memory = &result.room.left.of[RESOURCE_MEMORY];
    uint64_t taken = result.room.held.of[RESOURCE_MEMORY] + host_memory_floor(cap->host);
    const struct amounts *most = d.lead_ms ? &cap->host->total : &cap->host->background;
    if (r->purpose)
        *memory = LESSER(*memory, less_or_zero(most->of[RESOURCE_MEMORY], taken));
    enum resource lacking = amounts_short(result.room.left, d.amounts);
    if (result.refusal)
        return result;
    if (r->proven && !result.room.proven)
        result.refusal = "unproven";
    else if (result.gpus < d.gpus)
        result.refusal = "gpu";
    else if (lacking < RESOURCE_COUNT)
        result.refusal = resources[lacking].name;
    else if (r->demand.duration_ms > cap->host->settings.max_lease_ms && r->purpose != PURPOSE_OPEN_JOB)
        result.refusal = "duration";
    else if (closes_too_soon(cap->host, r))
        result.refusal = "closing";
    else if (timed && !result.bid.fits)
        result.refusal = "deadline";
    else if (d.lead_ms && claims.bookings >= BOOKINGS_MAX)
        result.refusal = "bookings";
    return result;
}

/* A little under `room`, so that it still fits a moment later, and in figures that are easy to type. */
static uint64_t round_offer(enum resource r, uint64_t room)
{
    double amount = 0.98 * (double)room, unit = 1;
    if (r == RESOURCE_MEMORY || r == RESOURCE_DISK)
        while (amount >= 1024 * unit)
            unit *= 1024;
    double step = unit * pow(10, floor(log10(fmax(amount / unit, 1))) - 1);
    return amount < 10 ? 0 : (uint64_t)(floor(amount / step) * step);
}

/* Whole minutes, and one less, so that it still fits when it has been typed. */
static int64_t round_time_left(const struct local_host *h, const struct demand *d)
{
    return GREATER(open_for_ms(h, d) / MINUTE_MS - 1, 0) * MINUTE_MS;
}

/* The highest whole percentage below the one asked at which the full amounts fit, or 0. */
static double best_availability(const struct capacity *cap, struct request r)
{
    int fits = LOWEST_PERCENT - 1, fails = (int)ceil(100 * r.demand.availability - 1e-9);
    while (fails - fits > 1) {
        int percent = fits < LOWEST_PERCENT ? LOWEST_PERCENT : (fits + fails) / 2;
        r.demand.availability = percent / 100.0;
        if (capacity_assess(cap, &r, NULL, true).refusal)
            fails = percent;
        else
            fits = percent;
    }
    return fits < LOWEST_PERCENT ? 0 : fits / 100.0;
}

bool capacity_offer(const struct capacity *cap, const struct request *r, struct offer *out)
{
    struct assessment now = capacity_assess(cap, r, NULL, true);
    if (barred(cap, r) || r->demand.n_phases || (r->proven && !now.room.proven))
        return false;
    *out = (struct offer){.demand = r->demand, .count = 1};
    TEXT_COPY(out->site, cap->host->node->settings.self.site);
    out->demand.duration_ms = LESSER(r->demand.duration_ms, cap->host->settings.max_lease_ms);
    if (closes_too_soon(cap->host, r))
        out->demand.duration_ms = LESSER(out->demand.duration_ms, round_time_left(cap->host, &r->demand));
    if (!out->demand.duration_ms)
        return false;
    out->demand.gpus = LESSER(r->demand.gpus, now.gpus);
    EACH_RESOURCE (each)
        if (now.room.left.of[each] < r->demand.amounts.of[each])
            out->demand.amounts.of[each] = round_offer(each, now.room.left.of[each]);
    out->holds = now.refusal ? best_availability(cap, *r) : r->demand.availability;
    return out->holds > 0 || demand_closeness(&r->demand, out->demand.amounts, out->demand.gpus) > 0;
}
