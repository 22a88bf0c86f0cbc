#include "cnagent/core/agent.h"

#include <string.h>

#include "cnagent/core/runs.h"

/* Leases that were in a lost state file may hold anything, for as long as a lease can last. */
static void set_quarantine(struct agent *a, int64_t ends_at, const char *note)
{
    if (ends_at <= agent_now(a)) {
        journal_erase(&a->node->journal, "quarantine");
        return;
    }
    a->quarantine.ends_at = ends_at;
    TEXT_COPY(a->quarantine.note, note);
    journal_put(&a->node->journal, "quarantine", &(struct record){.quarantine = &a->quarantine});
    node_log(a->node, LOG_LEVEL_ERROR, "%s; granting nothing for %s, unless an admin runs 'ogive undrain %s'",
             note, format_duration(ends_at - agent_now(a)).text, a->node->settings.self.name);
}

/* Without any other record, a host only knows less of its past. */
static bool may_have_lost_promises(const struct saved *saved)
{
    static const char *const keys[] = {"lease/", "clock", "drain", "quarantine", "gpus"};
    VEC_EACH (lost, &saved->lost_keys)
        for (size_t i = 0; i < LENGTH(keys); i++)
            if (strncmp(*lost, keys[i], strlen(keys[i])) == 0)
                return true;
    return !saved->lost_only_those;
}

static void on_start(void *core, const struct boot *boot)
{
    struct agent *a = core;
    past_start(&a->past, a->settings.inventory.slot_s, boot, a->node->now_ms, &a->node->journal);
    if (a->settings.earlier)
        past_fill(&a->past, a->settings.earlier);
    VEC_EACH (item, &boot->saved->records) {
        const struct record *record = &item->record;
        if (record->grant)
            ledger_restore(a, record->grant);
        if (record->drain) {
            a->drained = true;
            a->drain = *record->drain;
        }
        if (record->quarantine)
            set_quarantine(a, record->quarantine->ends_at + a->past.skipped_ms, record->quarantine->note);
        if (record->run)
            runs_restore(a, record->run);
    }
    audit_start(a, boot->saved);
    gpus_start(a, boot->saved);
    runs_adopt(a);
    if (boot->damage && may_have_lost_promises(boot->saved))
        set_quarantine(a, agent_now(a) + a->settings.max_lease_ms, boot->damage);
    else if (boot->damage)
        node_log(a->node, LOG_LEVEL_ERROR, "%s; no lease was lost", boot->damage);
    node_log(a->node, LOG_LEVEL_INFO, "starting with %s of history and %zu lease%s%s",
             format_duration(a->past.observed_ms).text, a->live.n, plural(a->live.n),
             a->drained ? ", drained" : "");
}

static int admit(void *core, const struct link *link, struct error *err)
{
    const struct identity *self = &((struct agent *)core)->node->settings.self;
    if (link->peer.role != ROLE_GATEWAY || !text_equal(link->peer.site, self->site))
        return error_set(err, "%s needs a gateway of its own site, not %s", identity_describe(self).text,
                         identity_describe(&link->peer).text);
    return 0;
}

static void on_link_up(void *core, struct link *link)
{
    struct agent *a = core;
    a->gateway = link->id;
    a->told.anything = false;
    node_log(a->node, LOG_LEVEL_INFO, "connected to %s", identity_describe(&link->peer).text);
}

static void on_link_down(void *core, struct link *link, const char *why)
{
    struct agent *a = core;
    a->gateway = 0;
    node_log(a->node, LOG_LEVEL_WARNING, "lost %s: %s; leases and history go on",
             identity_describe(&link->peer).text, why);
}

static void close_slot(struct agent *a)
{
    int64_t slot_ms = a->past.history.slot_s * SECOND_MS, boundary_at = agent_now(a) / slot_ms * slot_ms;
    VEC_EACH (each, &a->live) {
        struct entry *e = *each;
        if (e->grant.lease.state == LEASE_ACTIVE) {
            audit_lease_until(a, e, LESSER(boundary_at, e->grant.ends_at));
            ledger_save(a, &e->grant.lease.ticket);
        }
    }
    past_close(&a->past, agent_now(a));
    gpus_close_slot(a);
    shadows_run(a);
}

/* Does all that time alone brings about. Returns when it next will. */
static int64_t catch_up(struct agent *a)
{
    if (agent_now(a) >= past_boundary_at(&a->past))
        close_slot(a);
    int64_t expiry_at = ledger_expire(a);
    return LESSER(expiry_at, past_boundary_at(&a->past));
}

static void on_receive(void *core, struct link *link, struct packet *packet)
{
    struct agent *a = core;
    catch_up(a);
    a->site_editions += packet->m.errors != NULL;
    if (packet->m.errors)
        packet_replace(&a->site_errors, packet);
    else if (packet->m.query)
        serve_query(a, link->id, packet);
}

/* Use beyond a lease stays in the background: it does take room from others, and a holder must not be able
 * to hide the host's own load by naming its cgroup. */
static struct amounts holders_use(const struct agent *a, const struct sample *s, bool with_jobs)
{
    struct amounts used = {0};
    VEC_EACH (e, &a->live) {
        const struct grant *grant = &(*e)->grant;
        const struct amounts *use = grant->lease.state == LEASE_ACTIVE ? sample_use(s, grant->cgroup) : NULL;
        const struct hosted_run *r = grant->purpose && !s->recorded && grant->lease.state == LEASE_ACTIVE
                                         ? runs_find(a, &grant->lease.ticket)
                                         : NULL;
        use = r ? &r->used : use;
        if (use && (with_jobs || !r))
            used = amounts_add(used, amounts_min(*use, grant->lease.demand.amounts));
    }
    return used;
}

static struct amounts free_without(const struct agent *a, const struct sample *s, struct amounts used)
{
    return amounts_less(amounts_min(amounts_add(s->free, used), s->total), a->settings.reserve);
}

static void on_sample(void *core, const void *input)
{
    struct agent *a = core;
    const struct sample *s = input;
    catch_up(a);
    int64_t weight_ms = a->sampled_at < 0 ? a->settings.sample_ms : agent_now(a) - a->sampled_at;
    weight_ms = GREATER(LESSER(weight_ms, 3 * a->settings.sample_ms), 1);
    a->sampled_at = agent_now(a);
    a->past.skew_ms = s->wall_ms - agent_now(a);

    /* History leaves out all that jobs use, as none of it will be there once they have ended. */
    struct amounts by_jobs = upkeep_uses(a, s, weight_ms);
    struct amounts lasting = free_without(
        a, s, amounts_add(holders_use(a, s, false), s->recorded ? (struct amounts){0} : by_jobs));
    a->background = free_without(a, s, holders_use(a, s, true));
    a->measured = false;
    a->recorded = s->recorded;
    if (s->fitted)
        a->fitted = *s->fitted;
    EACH_RESOURCE (r) {
        if (s->total.of[r])
            a->total.of[r] = s->total.of[r];
        if (!s->known[r]) {
            a->background.of[r] = 0;
            continue;
        }
        a->measured |= r == RESOURCE_CPU || r == RESOURCE_MEMORY;
        gathering_add(&a->past.open, r, (double)lasting.of[r], weight_ms);
    }
    gpus_sample(a, s->gpus, weight_ms);
    audit_sample(a, s, lasting, weight_ms);
    upkeep_run(a, s);
    if (s->known[RESOURCE_CPU])
        spare_cpu_share(a, lasting.of[RESOURCE_CPU]);
    idle_sample(a, s);
}

static void on_news(void *core, const void *news)
{
    catch_up(core);
    runs_news(core, news);
}

static void on_reload(void *core, const void *settings)
{
    struct agent *a = core;
    a->settings = *(const struct agent_settings *)settings;
    a->settings.inventory.slot_s = a->past.history.slot_s;
    quoter_destroy(a->quoter);
    a->quoter = quoter_create(a->settings.method);
    gpus_reload(a);
    a->told.anything = false;
}

static void on_stored(void *core, uint64_t batch, const char *failure)
{
    serve_stored(core, batch, failure);
}

static int64_t on_tick(void *core)
{
    struct agent *a = core;
    int64_t next_at = catch_up(a);
    VEC_EACH (r, &a->runs.live) {
        int64_t due_at = tend_answer(a, *r);
        next_at = LESSER(next_at, due_at);
    }
    roster_run(a);
    reporter_run(a);
    return next_at - a->past.offset_ms;
}

static void destroy(void *core)
{
    struct agent *a = core;
    ledger_free(a);
    runs_free(a);
    gpus_free(a);
    history_free(&a->past.history);
    quoter_destroy(a->quoter);
    foresight_free(&a->foresight);
    packet_drop(a->site_errors);
    VEC_FREE(&a->pending);
    VEC_FREE(&a->days);
    VEC_FREE(&a->shadows);
    VEC_FREE(&a->changed);
    free(a);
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
        .reload = on_reload,
        .tick = on_tick,
        .destroy = destroy,
        .check_health = health_of_host,
        .measure = health_measure_host,
    };
    struct agent *a = alloc_array(1, sizeof *a);
    a->settings = *settings;
    a->sampled_at = -1;
    a->quoter = quoter_create(settings->method);
    a->node = node_create(node, &ops, a);
    a->node->settings.one_address = true;
    return a->node;
}

const char *agent_cgroup(const struct node *n, size_t index)
{
    const struct agent *a = n->core;
    VEC_EACH (e, &a->live)
        if ((*e)->grant.lease.state == LEASE_ACTIVE && (*e)->grant.cgroup[0] && index-- == 0)
            return (*e)->grant.cgroup;
    return NULL;
}

uint64_t agent_gpus_offered(const struct node *n)
{
    return ((const struct agent *)n->core)->settings.gpus.offered;
}

int64_t agent_time(const struct node *n, int64_t now_ms)
{
    return now_ms + ((const struct agent *)n->core)->past.offset_ms;
}
