#include "cnagent/core/reporter.h"

#include "common/daemon/node/health.h"
#include "common/model/ceiling.h"

#define DRIFT_GAP_MS (5 * SECOND_MS)
#define REFRESH_MS MINUTE_MS

/* Shares of the host's size. */
static const double drift = 0.03, plunge = 0.2, forecast_drift = 0.005;
static const double hist_drift = 0.02; /* K-S distance. */

static uint64_t share_of_total(const struct reporter *rep, enum resource r, double share)
{
    return (uint64_t)(share * (double)rep->host->total.of[r]);
}

static struct headroom headroom_now(const struct reporter *rep)
{
    struct supply supply = capacity_supply(rep->capacity);
    struct headroom h = {
        .free = supply.free,
        .held = supply.held,
        .gpus_free = (uint32_t)supply.gpus_free,
        .gpus_used = (uint32_t)supply.gpus_used,
        .gpus_unmeasured = (uint32_t)supply.gpus_unmeasured,
        .observed_ms = rep->host->timeline.observed_ms,
    };
    capacity_describe_closure(rep->capacity, &h);
    h.ceiling = ceiling_of(rep->host->total, h.free, h.held);
    return h;
}

/* They are rounded, and the wall clock drifts. */
static bool times_moved(const struct headroom *sent, const struct headroom *now)
{
    return llabs(sent->closes_wall_ms - now->closes_wall_ms) > SECOND_MS ||
           llabs(sent->opens_wall_ms - now->opens_wall_ms) > SECOND_MS ||
           llabs(sent->empty_wall_ms - now->empty_wall_ms) > SECOND_MS;
}

static bool headroom_due(const struct reporter *rep, const struct headroom *now)
{
    const struct headroom *sent = &rep->sent.headroom;
    int64_t since_ms = host_now(rep->host) - rep->sent.headroom_at;
    if (!amounts_cover(sent->ceiling, now->free) || !amounts_equal(sent->held, now->held) ||
        sent->gpus_free != now->gpus_free || sent->gpus_used != now->gpus_used ||
        sent->gpus_unmeasured != now->gpus_unmeasured || !text_equal(sent->closed, now->closed) ||
        !text_equal(sent->note, now->note) || times_moved(sent, now))
        return true;
    EACH_RESOURCE (r) {
        uint64_t fall = less_or_zero(sent->free.of[r], now->free.of[r]);
        if (fall > share_of_total(rep, r, since_ms >= DRIFT_GAP_MS ? drift : plunge))
            return true;
    }
    return since_ms >= REFRESH_MS &&
           (!amounts_equal(sent->free, now->free) || sent->observed_ms != now->observed_ms);
}

/* Free space counts once it has moved by a tenth. */
static bool vitals_due(const struct vitals *sent, const struct vitals *now)
{
    uint64_t moved = GREATER(sent->disk_free, now->disk_free) - LESSER(sent->disk_free, now->disk_free);
    return sent->certificate_wall_ms != now->certificate_wall_ms ||
           sent->https_wall_ms != now->https_wall_ms || sent->cannot_store != now->cannot_store ||
           !text_equal(sent->damaged_file, now->damaged_file) || sent->disk_size != now->disk_size ||
           moved > sent->disk_free / 10;
}

/* Until its first slot closes, a host is described by what it has free now. */
static struct hist hist_now(const struct reporter *rep, enum resource r)
{
    const struct history *history = &rep->host->timeline.history;
    int64_t week = 7 * DAY_MS / SECOND_MS / history->slot_s;
    struct hist h = hist_of(r, series_slice(history_series(history, r), history->end - week, history->end));
    if (!hist_total(&h) && rep->host->measured && rep->host->total.of[r])
        h.slots[level_of(r, rep->host->background.of[r])] = 1;
    return h;
}

static size_t shapes_due(struct reporter *rep, struct shape shapes[RESOURCE_COUNT], struct arena *arena)
{
    struct reported *sent = &rep->sent;
    if (sent->anything && host_now(rep->host) - sent->hists_checked_at < MINUTE_MS)
        return 0;
    sent->hists_checked_at = host_now(rep->host);
    struct hist hists[RESOURCE_COUNT];
    bool due = !sent->anything || host_now(rep->host) - sent->hists_at >= HOUR_MS;
    EACH_RESOURCE (r) {
        hists[r] = hist_now(rep, r);
        due |= hist_distance(&hists[r], &sent->hists[r]) > hist_drift;
    }
    if (!due)
        return 0;
    size_t n = 0;
    sent->hists_at = host_now(rep->host);
    EACH_RESOURCE (r) {
        sent->hists[r] = hists[r];
        if (rep->host->total.of[r])
            shapes[n++] = shape_of(&hists[r], r, LEVELS_PER_OCTAVE, arena);
    }
    return n;
}

static const struct expected *forecast_due(struct reporter *rep)
{
    struct reported *sent = &rep->sent;
    sent->has_forecast &= sent->anything;
    if (!rep->forecasting->method)
        return NULL;
    const struct expected *e = &rep->forecasting->latest;
    bool due = !sent->has_forecast;
    for (size_t span = 0; span < EXPECTED_SPANS; span++) {
        EACH_RESOURCE (r) {
            uint64_t now = e->free[span].of[r], before = sent->expected.free[span].of[r];
            due |= GREATER(now, before) - LESSER(now, before) > share_of_total(rep, r, forecast_drift);
        }
    }
    if (!due)
        return NULL;
    sent->expected = *e;
    sent->has_forecast = true;
    return &sent->expected;
}

static void note_every_lease(struct reporter *rep)
{
    rep->ledger->changed.n = 0;
    VEC_EACH (e, &rep->ledger->live)
        VEC_PUSH(&rep->ledger->changed, (*e)->grant.lease.ticket);
    VEC_EACH (e, &rep->ledger->ended)
        VEC_PUSH(&rep->ledger->changed, (*e)->grant.lease.ticket);
}

/* The rest of the report goes with the last leases, so that a host is never listed without them. */
static void send_report(struct reporter *rep, struct report report)
{
    SCOPED(vec_free) VEC(struct lease) leases = {0};
    VEC_EACH (ticket, &rep->ledger->changed) {
        if (leases.n == ROWS_PER_PART) {
            struct report part = {
                .leases_reset = report.leases_reset, .leases = leases.items, .n_leases = leases.n};
            node_send(rep->host->node, rep->gateway, &(struct message){.report = &part});
            report.leases_reset = false;
            leases.n = 0;
        }
        VEC_PUSH(&leases, ledger_view(rep->ledger, ticket));
    }
    report.leases = leases.items;
    report.n_leases = leases.n;
    node_send(rep->host->node, rep->gateway, &(struct message){.report = &report});
}

static void report_changes(struct reporter *rep)
{
    struct reported *sent = &rep->sent;
    bool first = !sent->anything;
    SCOPED(arena_free) struct arena arena = {0};
    struct shape shapes[RESOURCE_COUNT];
    struct report report = {
        .leases_reset = first, .shapes = shapes, .n_shapes = shapes_due(rep, shapes, &arena)};
    if (first)
        note_every_lease(rep);

    struct inventory inventory = rep->host->settings.inventory;
    struct hardware *hardware = &inventory.hardware;
    inventory.max_lease_ms = rep->host->settings.max_lease_ms;
    if (rep->host->fitted.watts_fitted)
        hardware_complete(hardware, &rep->host->fitted);
    if (first || !amounts_equal(sent->total, rep->host->total) || sent->idle_watts != hardware->idle_watts ||
        sent->peak_watts != hardware->peak_watts) {
        sent->idle_watts = hardware->idle_watts;
        sent->peak_watts = hardware->peak_watts;
        inventory.total = sent->total = rep->host->total;
        report.inventory = &inventory;
    }
    struct headroom headroom = headroom_now(rep);
    if (first || headroom_due(rep, &headroom)) {
        sent->headroom = headroom;
        sent->headroom_at = host_now(rep->host);
        report.headroom = &headroom;
    }
    SCOPED(error_table_free) struct error_table errors = {0};
    if (first || host_now(rep->host) - sent->errors_at >= HOUR_MS) {
        struct quote_host host = capacity_quote_host(rep->capacity);
        errors = quoter_errors(rep->capacity->quoter, &host);
        sent->errors_at = host_now(rep->host);
        report.errors = &errors;
    }
    struct tallies tallies, open;
    struct audit audit = {.confidence = rep->host->settings.confidence,
                          .tallies = tallies.items,
                          .open = open.items,
                          .id = rep->audit->id.id};
    if (first || rep->audit->changed || report.errors) {
        tallies = audit_total(rep->audit);
        open = shadows_open(rep->shadows);
        audit.n_tallies = tallies.n;
        audit.n_open = open.n;
        report.audit = &audit;
    }
    struct vitals vitals = node_vitals(rep->host->node);
    if (first || report.errors || vitals_due(&sent->vitals, &vitals)) {
        sent->vitals = vitals;
        report.vitals = &vitals;
    }
    report.expected = forecast_due(rep);
    struct usual_week week;
    struct usual_week_bytes week_bytes;
    if (report.errors) {
        week = usual_week_of(capacity_quote_host(rep->capacity).past, rep->host->total);
        week_bytes = (struct usual_week_bytes){{week.free[RESOURCE_CPU], WEEK_HOURS},
                                               {week.free[RESOURCE_MEMORY], WEEK_HOURS}};
        report.week = &week_bytes;
    }
    if (report.vitals || report.expected || report.inventory || report.headroom || report.n_shapes ||
        report.audit || rep->ledger->changed.n)
        send_report(rep, report);
    sent->anything = true;
}

void reporter_run(struct reporter *rep)
{
    if (rep->gateway && rep->host->sampled_at >= 0)
        report_changes(rep);
    rep->ledger->changed.n = 0;
    rep->audit->changed = false;
}
