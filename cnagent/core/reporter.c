/* Tells the gateway what has changed: at once when silence would hide or overstate room, else at leisure. */
#include "cnagent/core/state.h"
#include "common/daemon/node/health.h"
#include "common/model/ceiling.h"

#define DRIFT_GAP_MS (5 * SECOND_MS)
#define REFRESH_MS MINUTE_MS

/* Shares of the host's size. */
static const double drift = 0.03, plunge = 0.2, forecast_drift = 0.005;
static const double hist_drift = 0.02; /* K-S distance. */

static uint64_t share_of_total(const struct agent *a, enum resource r, double share)
{
    return (uint64_t)(share * (double)a->total.of[r]);
}

static struct headroom headroom_now(const struct agent *a)
{
    struct claims claims = capacity_claims(a, NULL, true);
    VEC_FREE(&claims.demands);
    const char *closed = capacity_closed(a);
    uint32_t gpus[GPU_STATE_COUNT];
    gpus_count(a, claims.gpu_mask, gpus);
    struct headroom h = {
        .free = amounts_less(a->background, claims.held),
        .held = claims.held,
        .gpus_free = gpus[GPU_FREE],
        .gpus_used = gpus[GPU_USED] + gpus[GPU_DISPLAY],
        .gpus_unmeasured = gpus[GPU_UNMEASURED],
        .observed_ms = a->past.observed_ms,
    };
    TEXT_COPY(h.closed, closed ? closed : "");
    if (agent_now(a) < a->quarantine.ends_at)
        TEXT_COPY(h.note, a->quarantine.note);
    else
        TEXT_COPY(h.note, a->drained ? a->drain.note : a->node->store_failure.text);
    h.ceiling = ceiling_of(a->total, h.free, h.held);
    return h;
}

static bool headroom_due(const struct agent *a, const struct headroom *now)
{
    const struct headroom *told = &a->told.headroom;
    int64_t since_ms = agent_now(a) - a->told.headroom_at;
    if (!amounts_cover(told->ceiling, now->free) || !amounts_equal(told->held, now->held) ||
        told->gpus_free != now->gpus_free || told->gpus_used != now->gpus_used ||
        told->gpus_unmeasured != now->gpus_unmeasured || !text_equal(told->closed, now->closed) ||
        !text_equal(told->note, now->note))
        return true;
    EACH_RESOURCE (r) {
        uint64_t fall = less_or_zero(told->free.of[r], now->free.of[r]);
        if (fall > share_of_total(a, r, since_ms >= DRIFT_GAP_MS ? drift : plunge))
            return true;
    }
    return since_ms >= REFRESH_MS &&
           (!amounts_equal(told->free, now->free) || told->observed_ms != now->observed_ms);
}

/* Free space counts once it has moved by a tenth. */
static bool vitals_due(const struct vitals *told, const struct vitals *now)
{
    uint64_t moved = GREATER(told->disk_free, now->disk_free) - LESSER(told->disk_free, now->disk_free);
    return told->certificate_wall_ms != now->certificate_wall_ms ||
           told->https_wall_ms != now->https_wall_ms || told->cannot_store != now->cannot_store ||
           !text_equal(told->damaged_file, now->damaged_file) || told->disk_size != now->disk_size ||
           moved > told->disk_free / 10;
}

/* Until its first slot closes, a host is described by what it has free now. */
static struct hist hist_now(const struct agent *a, enum resource r)
{
    const struct history *history = &a->past.history;
    int64_t week = 7 * DAY_MS / SECOND_MS / history->slot_s;
    struct hist h = hist_of(r, series_slice(history_series(history, r), history->end - week, history->end));
    if (!hist_total(&h) && a->measured && a->total.of[r])
        h.slots[level_of(r, a->background.of[r])] = 1;
    return h;
}

static size_t shapes_due(struct agent *a, struct shape shapes[RESOURCE_COUNT], struct arena *arena)
{
    struct told *told = &a->told;
    if (told->anything && agent_now(a) - told->hists_checked_at < MINUTE_MS)
        return 0;
    told->hists_checked_at = agent_now(a);
    struct hist hists[RESOURCE_COUNT];
    bool due = !told->anything || agent_now(a) - told->hists_at >= HOUR_MS;
    EACH_RESOURCE (r) {
        hists[r] = hist_now(a, r);
        due |= hist_distance(&hists[r], &told->hists[r]) > hist_drift;
    }
    if (!due)
        return 0;
    size_t n = 0;
    told->hists_at = agent_now(a);
    EACH_RESOURCE (r) {
        told->hists[r] = hists[r];
        if (a->total.of[r])
            shapes[n++] = shape_of(&hists[r], r, LEVELS_PER_OCTAVE, arena);
    }
    return n;
}

/* Until its first slot closes, a host has nothing to say that its headroom does not. */
static const struct expected *forecast_due(struct agent *a)
{
    struct told *told = &a->told;
    told->foresees &= told->anything;
    if (!a->past.observed_ms || (told->foresees && agent_now(a) - told->foreseen_at < FORESIGHT_EVERY_MS))
        return NULL;
    told->foreseen_at = agent_now(a);
    struct expected e = foresight_look(&a->foresight, capacity_quote_host(a).past, a->total, a->background);
    bool due = !told->foresees;
    for (size_t span = 0; span < EXPECTED_SPANS; span++) {
        EACH_RESOURCE (r) {
            uint64_t now = e.free[span].of[r], before = told->expected.free[span].of[r];
            due |= GREATER(now, before) - LESSER(now, before) > share_of_total(a, r, forecast_drift);
        }
    }
    if (!due)
        return NULL;
    told->expected = e;
    told->foresees = true;
    return &told->expected;
}

static void note_every_lease(struct agent *a)
{
    a->changed.n = 0;
    VEC_EACH (e, &a->live)
        VEC_PUSH(&a->changed, (*e)->grant.lease.ticket);
    VEC_EACH (e, &a->ended)
        VEC_PUSH(&a->changed, (*e)->grant.lease.ticket);
}

/* The rest of the report goes with the last leases, so that a host is never listed without them. */
static void send_report(struct agent *a, struct report report)
{
    VEC(struct lease) leases = {0};
    VEC_EACH (ticket, &a->changed) {
        if (leases.n == ROWS_PER_PART) {
            struct report part = {
                .leases_reset = report.leases_reset, .leases = leases.items, .n_leases = leases.n};
            node_send(a->node, a->gateway, &(struct message){.report = &part});
            report.leases_reset = false;
            leases.n = 0;
        }
        VEC_PUSH(&leases, ledger_view(a, ticket));
    }
    report.leases = leases.items;
    report.n_leases = leases.n;
    node_send(a->node, a->gateway, &(struct message){.report = &report});
    VEC_FREE(&leases);
}

static void report_changes(struct agent *a)
{
    struct told *told = &a->told;
    bool first = !told->anything;
    struct arena arena = {0};
    struct shape shapes[RESOURCE_COUNT];
    struct report report = {
        .leases_reset = first, .shapes = shapes, .n_shapes = shapes_due(a, shapes, &arena)};
    if (first)
        note_every_lease(a);

    struct inventory inventory = a->settings.inventory;
    struct hardware *hardware = &inventory.hardware;
    if (a->fitted.watts_fitted)
        hardware_complete(hardware, &a->fitted);
    if (first || !amounts_equal(told->total, a->total) || told->idle_watts != hardware->idle_watts ||
        told->peak_watts != hardware->peak_watts) {
        told->idle_watts = hardware->idle_watts;
        told->peak_watts = hardware->peak_watts;
        inventory.total = told->total = a->total;
        report.inventory = &inventory;
    }
    struct headroom headroom = headroom_now(a);
    if (first || headroom_due(a, &headroom)) {
        told->headroom = headroom;
        told->headroom_at = agent_now(a);
        report.headroom = &headroom;
    }
    struct error_table errors = {0};
    if (first || agent_now(a) - told->errors_at >= HOUR_MS) {
        struct quote_host host = capacity_quote_host(a);
        errors = quoter_errors(a->quoter, &host);
        told->errors_at = agent_now(a);
        report.errors = &errors;
    }
    struct tallies tallies, open;
    struct audit audit = {.confidence = a->settings.confidence,
                          .tallies = tallies.items,
                          .open = open.items,
                          .id = a->audit_id.id};
    if (first || a->audit_changed || report.errors) {
        tallies = audit_total(a);
        open = shadows_open(a);
        audit.n_tallies = tallies.n;
        audit.n_open = open.n;
        report.audit = &audit;
    }
    struct vitals vitals = node_vitals(a->node);
    if (first || report.errors || vitals_due(&told->vitals, &vitals)) {
        told->vitals = vitals;
        report.vitals = &vitals;
    }
    report.expected = forecast_due(a);
    if (report.vitals || report.expected || report.inventory || report.headroom || report.n_shapes ||
        report.audit || a->changed.n)
        send_report(a, report);
    told->anything = true;
    error_table_free(&errors);
    arena_free(&arena);
}

void reporter_run(struct agent *a)
{
    if (a->gateway && a->sampled_at >= 0)
        report_changes(a);
    a->changed.n = 0;
    a->audit_changed = false;
}
