#include "cnagent/core/agent.h"

#include <math.h>
#include <string.h>

#include "cnagent/core/bookings.h"
#include "cnagent/core/calendar.h"
#include "cnagent/core/grants.h"
#include "cnagent/core/idle.h"
#include "cnagent/core/lifecycle.h"
#include "cnagent/core/owner.h"
#include "cnagent/core/pressure.h"
#include "cnagent/core/queueing.h"
#include "cnagent/core/respond.h"
#include "cnagent/core/serve.h"
#include "cnagent/core/serve_runs.h"
#include "cnagent/core/staging.h"
#include "cnagent/core/usable.h"
#include "cnagent/core/yielding.h"

static int health_of_host(const void *core, struct error *err)
{
    const struct agent *a = core;
    const char *closed = capacity_closed(&a->capacity);
    if (!a->reporter.gateway)
        return error_set(err, "it is connected to no gateway");
    /* A drain was asked for, and so was giving way to the owner, so neither is a fault. */
    bool meant = !closed || text_equal(closed, "drained") || closed == yield_name(a->host.owner.yields);
    return meant ? 0 : error_set(err, "it grants nothing: %s", closed);
}

static void measure_each_gpu(const struct agent *a, struct metrics *m)
{
    struct gpu_status gpus[GPUS_MAX];
    size_t n = gpus_describe(&a->gpus, NULL, 0, gpus);
    metrics_family(m, "gpu_busy_ratio", "The share of time that a GPU works, for anyone.");
    for (size_t i = 0; i < n; i++)
        if (!isnan(gpus[i].busy))
            METRICS_PUT(m, gpus[i].busy, "gpu", phrase_of("%u", gpus[i].number).text);
    metrics_family(m, "gpu_memory_bytes", "A GPU's memory: in all, and used by anyone.");
    for (size_t i = 0; i < n; i++) {
        struct phrase number = phrase_of("%u", gpus[i].number);
        if (gpus[i].memory_total) {
            METRICS_PUT(m, gpus[i].memory_total, "gpu", number.text, "state", "all");
            METRICS_PUT(m, gpus[i].memory_used, "gpu", number.text, "state", "used");
        }
    }
}

static void health_measure_host(const void *core, struct metrics *m)
{
    const struct agent *a = core;
    struct supply supply = capacity_supply(&a->capacity);
    metrics_of_supply(m, &supply);
    measure_each_gpu(a, m);
    size_t leases = 0;
    VEC_EACH (e, &a->ledger.live)
        leases += (*e)->grant.lease.state == LEASE_ACTIVE;
    metrics_one(m, "leases", (double)leases, "Active leases, counted once on each of their hosts.");
    metrics_one(m, "runs", (double)a->runs.live.n, "Processes of jobs that are starting or running.");
    cache_measure(&a->cache, m);
    metrics_one(m, "hosts_closed", capacity_closed(&a->capacity) != NULL,
                "Hosts that are up, but grant nothing.");
    metrics_one(m, "history_seconds", (double)a->host.timeline.observed_ms / SECOND_MS,
                "Its history, less the gaps.");
    struct tallies tallies = audit_total(&a->audit);
    metrics_of_promises(m, &tallies, a->host.settings.confidence);
}

/* Leases that were in a lost state file may hold anything, for as long as a lease can last. */
static void set_quarantine(struct agent *a, int64_t ends_at, const char *note)
{
    if (ends_at <= agent_now(a)) {
        journal_erase(&a->host.node->journal, "quarantine");
        return;
    }
    a->host.quarantine.ends_at = ends_at;
    TEXT_COPY(a->host.quarantine.note, note);
    journal_put(&a->host.node->journal, "quarantine", &(struct record){.quarantine = &a->host.quarantine});
    node_log(a->host.node, LOG_LEVEL_ERROR,
             "%s; granting nothing for %s, unless an admin runs 'ogive undrain %s'", note,
             format_duration(ends_at - agent_now(a)).text, a->host.node->settings.self.name);
}

/* The loss of any other record costs only history or output. */
static bool may_have_lost_promises(const struct saved *saved)
{
    static const char *const keys[] = {"lease/", "clock", "drain", "pause", "quarantine", "gpus"};
    VEC_EACH (lost, &saved->lost_keys)
        for (size_t i = 0; i < LENGTH(keys); i++)
            if (strncmp(*lost, keys[i], strlen(keys[i])) == 0)
                return true;
    return !saved->lost_only_those;
}

static void on_start(void *core, const struct boot *boot)
{
    struct agent *a = core;
    timeline_start(&a->host.timeline, a->host.settings.inventory.slot_s, boot, a->host.node->now_ms,
                   &a->host.node->journal);
    if (a->host.settings.earlier)
        timeline_fill(&a->host.timeline, a->host.settings.earlier);
    VEC_EACH (item, &boot->saved->records) {
        const struct record *record = &item->record;
        if (record->grant) {
            ledger_restore(&a->ledger, record->grant);
            schedule_restore(&a->schedule, record->grant);
        }
        if (record->shadows)
            shadows_restore(&a->shadows, record->shadows);
        if (record->drain) {
            a->host.drained = agent_now(a) >= record->drain->starts_at;
            a->host.drain = *record->drain;
        }
        if (record->pause)
            a->host.owner.pause = *record->pause;
        if (record->quarantine)
            set_quarantine(a, record->quarantine->ends_at + a->host.timeline.skipped_ms,
                           record->quarantine->note);
        if (record->run)
            runs_restore(&a->runs, record->run);
    }
    audit_start(&a->audit, boot->saved);
    accounting_start(&a->accounting, boot->saved);
    gpus_start(&a->gpus, boot->saved);
    runs_adopt(&a->runs);
    if (boot->damage && may_have_lost_promises(boot->saved))
        set_quarantine(a, agent_now(a) + a->host.settings.max_lease_ms, boot->damage);
    else if (boot->damage)
        node_log(a->host.node, LOG_LEVEL_ERROR, "%s; no lease was lost", boot->damage);
    node_log(a->host.node, LOG_LEVEL_INFO, "starting with %s of history and %zu lease%s%s",
             format_duration(a->host.timeline.observed_ms).text, a->ledger.live.n, plural(a->ledger.live.n),
             a->host.drained ? ", drained" : "");
}

static int admit(void *core, const struct link *link, struct error *err)
{
    const struct identity *self = &((struct agent *)core)->host.node->settings.self;
    if (link->peer.role != ROLE_GATEWAY || !text_equal(link->peer.site, self->site))
        return error_set(err, "%s needs a gateway of its own site, not %s", identity_describe(self).text,
                         identity_describe(&link->peer).text);
    return 0;
}

static void on_link_up(void *core, struct link *link)
{
    struct agent *a = core;
    a->reporter.gateway = link->id;
    a->reporter.sent.anything = false;
    node_log(a->host.node, LOG_LEVEL_INFO, "connected to %s", identity_describe(&link->peer).text);
}

static void on_link_down(void *core, struct link *link, const char *why)
{
    struct agent *a = core;
    a->reporter.gateway = 0;
    node_log(a->host.node, LOG_LEVEL_WARNING, "lost %s: %s; leases and history go on",
             identity_describe(&link->peer).text, why);
}

/* Does all that time alone brings about. Returns when it next will. */
static int64_t catch_up(struct agent *a)
{
    if (agent_now(a) >= timeline_boundary_at(&a->host.timeline)) {
        audit_close_slot(&a->audit);
        timeline_close(&a->host.timeline, agent_now(a));
        gpus_close_slot(&a->gpus);
        shadows_close_slot(&a->shadows);
    }
    int64_t expiry_at = grants_expire(a), change_at = owner_catch_up(&a->host);
    a->shadows.yielded |= a->host.owner.yields && !owner_has_machine(&a->host);
    return LESSER(LESSER(expiry_at, change_at), timeline_boundary_at(&a->host.timeline));
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct agent *a = core;
    catch_up(a);
    a->capacity.site_editions += packet->m.errors != NULL;
    if (packet->m.errors)
        packet_replace(&a->capacity.site_errors, packet);
    else if (packet->m.query)
        serve_query(a, link->id, packet);
}

/* Use beyond a lease stays in the background: it does take room from others, and a holder must not be able
 * to hide the host's own load by naming its cgroup. */
static struct amounts holders_use(const struct agent *a, const struct sample *s, bool with_jobs)
{
    struct amounts used = {0};
    VEC_EACH (e, &a->ledger.live) {
        const struct grant *grant = &(*e)->grant;
        if (!ledger_is_in_force(&a->ledger, *e))
            continue;
        const struct cgroup_use *cgroup = sample_cgroup(s, grant->cgroup);
        const struct hosted_run *r =
            grant->purpose && !s->recorded ? runs_find(&a->runs, &grant->lease.ticket) : NULL;
        const struct amounts *use = r ? &r->used : cgroup ? &cgroup->used : NULL;
        if (use && (with_jobs || !r))
            used = amounts_add(used, amounts_min(*use, grant->lease.demand.n_phases
                                                           ? schedule_amounts(&a->schedule, *e)
                                                           : grant->lease.demand.amounts));
    }
    return used;
}

static struct amounts free_without(const struct agent *a, const struct sample *s, struct amounts used)
{
    return amounts_less(amounts_min(amounts_add(s->free, used), s->total), a->host.settings.reserve);
}

static void on_sample(void *core, const void *input)
{
    struct agent *a = core;
    const struct sample *s = input;
    catch_up(a);
    int64_t weight_ms =
        a->host.sampled_at < 0 ? a->host.settings.sample_ms : agent_now(a) - a->host.sampled_at;
    weight_ms = GREATER(LESSER(weight_ms, 3 * a->host.settings.sample_ms), 1);
    a->host.sampled_at = agent_now(a);
    a->host.timeline.skew_ms = s->wall_ms - agent_now(a);
    a->host.timeline.change =
        (struct clock_change){s->change.at_s - a->host.timeline.skew_ms / SECOND_MS, s->change.by_s};
    bool out_of_reach = timeline_is_out_of_reach(&a->host.timeline, a->reporter.gateway, agent_now(a));
    owner_sample(&a->host, &s->owner);

    /* History leaves out all that jobs use, as none of it will be there once they have ended. */
    struct amounts by_jobs = runs_sample(&a->runs, s, weight_ms);
    struct amounts lasting = free_without(
        a, s, amounts_add(holders_use(a, s, false), s->recorded ? (struct amounts){0} : by_jobs));
    a->host.background = free_without(a, s, holders_use(a, s, true));
    queueing_sample(&a->host, lasting, s->total, weight_ms);
    a->host.measured = false;
    a->host.recorded = s->recorded;
    if (s->fitted)
        a->host.fitted = *s->fitted;
    EACH_RESOURCE (r) {
        if (s->total.of[r])
            a->host.total.of[r] = s->total.of[r];
        if (!s->known[r]) {
            a->host.background.of[r] = 0;
            continue;
        }
        a->host.measured |= r == RESOURCE_CPU || r == RESOURCE_MEMORY;
        bool taken = r == RESOURCE_CPU && (out_of_reach || owner_has_machine(&a->host));
        accumulator_add(&a->host.timeline.open, r, taken ? 0 : (double)lasting.of[r], weight_ms);
    }
    gpus_sample(&a->gpus, s->gpus, weight_ms);
    audit_sample(&a->audit, s, lasting, weight_ms);
    accounting_sample(&a->accounting, s, lasting.of[RESOURCE_CPU], weight_ms);
    if (s->known[RESOURCE_MEMORY])
        pressure_evict(a, s);
    yielding_sample(a, weight_ms);
    idle_release_unused(a);
    runs_clean_up(&a->runs);
    if (s->known[RESOURCE_CPU])
        pressure_share_cpu(a, lasting.of[RESOURCE_CPU]);
    idle_sample(a, s);
}

static void on_news(void *core, const void *news)
{
    catch_up(core);
    lifecycle_news(core, news);
}

static void on_command(void *core, const void *command)
{
    catch_up(core);
    yielding_command(core, command);
    bookings_review_soon(core);
}

static void on_reload(void *core, const void *settings)
{
    struct agent *a = core;
    a->host.settings = *(const struct agent_settings *)settings;
    a->host.settings.inventory.slot_s = a->host.timeline.history.slot_s;
    quoter_destroy(a->capacity.quoter);
    a->capacity.quoter = quoter_create(a->host.settings.method);
    gpus_reload(&a->gpus);
    bookings_review_soon(a);
    a->reporter.sent.anything = false;
}

static void on_stored(void *core, uint64_t transaction, const char *failure)
{
    grants_stored(core, transaction, !failure);
    lifecycle_stored(core, transaction, failure);
    serve_stored(core, transaction, failure);
}

static int64_t on_tick(void *core)
{
    struct agent *a = core;
    int64_t next_at = catch_up(a), move_at = yielding_run(a);
    lifecycle_run(a);
    int64_t save_at = staging_run(a);
    next_at = LESSER(next_at, LESSER(move_at, save_at));
    int64_t review_at = bookings_run(a), calendar_at = calendar_run(a);
    next_at = LESSER(next_at, LESSER(review_at, calendar_at));
    VEC_EACH (r, &a->runs.live) {
        serve_begin_term(a, *r);
        int64_t due_at = respond_to_polls(a, *r);
        next_at = LESSER(next_at, due_at);
    }
    schedule_flush(&a->schedule);
    forecasting_run(&a->forecasting);
    bool is_new_link = !a->reporter.sent.anything;
    reporter_run(&a->reporter);
    if (a->reporter.gateway && a->reporter.sent.anything)
        accounting_send(&a->accounting, a->reporter.gateway, is_new_link);
    return next_at - a->host.timeline.offset_ms;
}

static void destroy(void *core)
{
    SCOPED_FREE struct agent *a = core;
    ledger_free(&a->ledger);
    runs_free(&a->runs);
    cache_free(&a->cache);
    gpus_free(&a->gpus);
    usable_free(a);
    accounting_free(&a->accounting);
    history_free(&a->host.timeline.history);
    quoter_destroy(a->capacity.quoter);
    foresight_free(&a->forecasting.foresight);
    packet_drop(a->capacity.site_errors);
    VEC_FREE(&a->pending);
    calendar_free(a);
    VEC_FREE(&a->audit.days);
    VEC_FREE(&a->shadows.pending);
    map_free_all(&a->readers);
}

struct node *agent_create(const struct node_settings *node, const struct agent_settings *settings)
{
    static const struct core_ops ops = {
        .start = on_start,
        .admit = admit,
        .link_up = on_link_up,
        .link_down = on_link_down,
        .receive = on_receive,
        .stored = on_stored,
        .input = on_sample,
        .news = on_news,
        .command = on_command,
        .reload = on_reload,
        .tick = on_tick,
        .destroy = destroy,
        .check_health = health_of_host,
        .measure = health_measure_host,
    };
    struct agent *a = alloc_array(1, sizeof *a);
    a->host = (struct local_host){.settings = *settings, .sampled_at = -1};
    a->ledger = (struct ledger){.host = &a->host};
    a->runs = (struct runs){.host = &a->host, .ledger = &a->ledger, .cache = &a->cache};
    a->gpus = (struct gpu_set){.host = &a->host, .ledger = &a->ledger};
    a->schedule = (struct schedule){.host = &a->host, .ledger = &a->ledger, .runs = &a->runs};
    a->audit =
        (struct auditor){.host = &a->host, .ledger = &a->ledger, .runs = &a->runs, .schedule = &a->schedule};
    a->capacity = (struct capacity){.host = &a->host,
                                    .ledger = &a->ledger,
                                    .schedule = &a->schedule,
                                    .gpus = &a->gpus,
                                    .quoter = quoter_create(settings->method)};
    a->shadows = (struct shadow_quotes){.host = &a->host, .capacity = &a->capacity, .audit = &a->audit};
    a->forecasting = (struct forecasting){.host = &a->host, .capacity = &a->capacity};
    a->reporter = (struct reporter){.host = &a->host,
                                    .ledger = &a->ledger,
                                    .gpus = &a->gpus,
                                    .capacity = &a->capacity,
                                    .audit = &a->audit,
                                    .shadows = &a->shadows,
                                    .forecasting = &a->forecasting};
    a->accounting = (struct accounting){.host = &a->host,
                                        .capacity = &a->capacity,
                                        .ledger = &a->ledger,
                                        .runs = &a->runs,
                                        .id = &a->audit.id};
    a->host.node = node_create(node, &ops, a);
    a->cache =
        (struct cache){.node = a->host.node, .settings = &a->host.settings.jobs.cache, .disk_parts = 10};
    a->host.node->settings.one_address = true;
    return a->host.node;
}

const char *agent_cgroup(const struct node *n, size_t index)
{
    const struct agent *a = n->core;
    VEC_EACH (e, &a->ledger.live)
        if ((*e)->grant.lease.state == LEASE_ACTIVE && (*e)->grant.cgroup[0] && index-- == 0)
            return (*e)->grant.cgroup;
    return NULL;
}

uint64_t agent_gpus_offered(const struct node *n)
{
    return ((const struct agent *)n->core)->host.settings.gpus.offered;
}

int64_t agent_time(const struct node *n, int64_t now_ms)
{
    return now_ms + ((const struct agent *)n->core)->host.timeline.offset_ms;
}
