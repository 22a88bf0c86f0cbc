#include "snschedd/core/services/queries.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "snschedd/core/services/rollout.h"
#include "snschedd/core/services/scaling.h"
#include "snschedd/core/services/services.h"

enum { SERVICES_PER_USER_MAX = 200 };

static enum service_state judge(const struct scheduler *s, const struct service_entry *e, uint32_t ready,
                                struct buf *note)
{
    const struct service_record *record = &e->record;
    const struct replica *roomless = NULL;
    uint32_t old = 0, fresh = 0;
    VEC_EACH (each, &e->replicas) {
        const struct replica_row *r = &(*each)->row;
        roomless = r->state == REPLICA_QUEUED && r->note[0] ? *each : roomless;
        old += r->state != REPLICA_STOPPING && r->revision != record->row.revision;
        fresh += r->state == REPLICA_READY && r->revision == record->row.revision;
    }
    if (record->deleted)
        return SERVICE_DELETING;
    if (record->stall[0]) {
        buf_printf(note, "%s", record->stall);
        return SERVICE_STALLED;
    }
    if (roomless) {
        buf_printf(note, "no host has room for %s: %s", roomless->row.job, roomless->row.note);
        return SERVICE_WAITING;
    }
    if (e->failures > 1 && (old ? s->node->now_ms < e->start_ms : ready < record->row.wanted)) {
        buf_printf(note, "%s", e->failure);
        return SERVICE_FAILING;
    }
    if (old) {
        buf_printf(note, "%u of %u replicas are ready with revision %u", fresh, record->row.wanted,
                   record->row.revision);
        return SERVICE_ROLLING;
    }
    if (ready < record->row.wanted)
        return SERVICE_STARTING;
    buf_printf(note, "%s", record->row.wanted ? e->gap : "");
    return SERVICE_READY;
}

/* Their values may be secrets, which need not travel again. */
static void keep_names_of_variables(struct invocation *v, struct arena *arena)
{
    struct bytes *names = arena_array(arena, v->n_environment, sizeof *names);
    for (size_t i = 0; i < v->n_environment; i++) {
        const uint8_t *text = v->environment[i].data, *end = memchr(text, '=', v->environment[i].size);
        names[i] = (struct bytes){text, end ? (size_t)(end - text) : 0};
    }
    v->environment = names;
}

/* Why a scrape failed, which follows in brackets, may quote the replica's page. */
static void hide_scrape_failure(char *text)
{
    char *cause = strstr(text, " is missing (");
    if (cause)
        cause[strlen(" is missing")] = '\0';
}

/* Paths may hold keys, and why a replica failed may quote its command. */
static void hide_private(struct service_row *row, struct arena *arena)
{
    struct replica_row *replicas = arena_copy(arena, row->replicas, row->n_replicas * sizeof *replicas);
    struct service_event *events = arena_array(arena, row->n_events, sizeof *events);
    size_t kept = 0;
    for (size_t i = 0; i < row->n_replicas; i++)
        replicas[i].note[0] = '\0';
    for (size_t i = 0; i < row->n_events; i++)
        if (!text_equal(row->events[i].kind, "replace") && !text_equal(row->events[i].kind, "stall"))
            events[kept++] = row->events[i];
    for (size_t i = 0; i < kept; i++)
        hide_scrape_failure(events[i].reason);
    hide_scrape_failure(row->latest.reason);
    hide_scrape_failure(row->note);
    struct checks *checks = &row->spec.checks;
    checks->health_path[0] = checks->metrics_path[0] = checks->requests_metric[0] =
        checks->latency_metric[0] = '\0';
    row->replicas = replicas;
    row->events = events;
    row->n_events = kept;
    row->spec.invocation = (struct invocation){0};
    if (row->state == SERVICE_FAILING || row->state == SERVICE_STALLED)
        row->note[0] = '\0';
}

static struct service_row status_row(const struct task *t, const struct service_entry *e, struct arena *arena)
{
    const struct scheduler *s = t->scheduler;
    struct service_row row = directory_row(e, arena);
    SCOPED(buf_free) struct buf note = {0};
    row.state = judge(s, e, row.ready, &note);
    TEXT_COPY(row.note, buf_text(&note));
    if (s->settings.endpoints_dir)
        snprintf(row.file, sizeof row.file, "%s/%s.%s", s->settings.endpoints_dir, row.spec.name, row.owner);
    keep_names_of_variables(&row.spec.invocation, arena);
    if (!task_may_see(t, row.owner))
        hide_private(&row, arena);
    return row;
}

static void finish_with(struct task *t, const struct service_entry *e, const char *word)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct service_row row = e ? status_row(t, e, &arena) : (struct service_row){0};
    struct answer a = answer_of(OUTCOME_DONE, "%s", word);
    a.services.rows = &row;
    a.services.n_rows = e != NULL;
    task_finish(t, a);
}

void services_stored(struct scheduler *s, uint64_t transaction, const char *failure)
{
    size_t kept = 0;
    VEC_EACH (pending_change, &s->services->pending) {
        struct task *t = pending_change->task;
        if (failure)
            task_finish(t, answer_of(OUTCOME_FAILED, "%s has made the change, but cannot store it yet: %s",
                                     identity_describe(&s->node->settings.self).text, failure));
        else if (pending_change->transaction <= transaction)
            finish_with(t, directory_find(s, t->ticket.owner, t->ticket.id), pending_change->word);
        else
            s->services->pending.items[kept++] = *pending_change;
    }
    s->services->pending.n = kept;
}

static void carry_out(struct task *t, struct service_entry *e, const char *word)
{
    struct scheduler *s = t->scheduler;
    e->unsaved = true;
    services_reconcile(s, e);
    VEC_PUSH(&s->services->pending, (struct pending_change){t, s->node->journal.taken + 1, word});
}

/* These two finish the task when they fail. */
static bool can_store(struct task *t)
{
    bool works = !t->scheduler->node->store_failure.text[0];
    if (!works)
        task_finish(t, answer_unstorable(t->scheduler));
    return works;
}

static struct service_entry *service_named(struct task *t, bool even_deleted)
{
    struct service_entry *e = directory_find(t->scheduler, t->ticket.owner, t->ticket.id);
    if (e && (even_deleted || !e->record.deleted))
        return e;
    struct suggestion near = {.typed = t->ticket.id};
    VEC_EACH (other, &t->scheduler->services->all)
        if (!(*other)->record.deleted && text_equal((*other)->record.row.owner, t->ticket.owner))
            suggestion_offer(&near, (*other)->record.row.spec.name);
    task_finish(t,
                answer_blocked(OBSTACLE_UNKNOWN_NAME, "%s has no service %s%s", t->ticket.owner, t->ticket.id,
                               suggestion_hint(&near).text[0] ? suggestion_hint(&near).text
                                                              : "; 'ogive service list' lists them"));
    return NULL;
}

static size_t services_of(const struct scheduler *s, const char *owner)
{
    size_t n = 0;
    VEC_EACH (e, &s->services->all)
        n += text_equal((*e)->record.row.owner, owner);
    return n;
}

static struct service_entry *create(const struct task *t, const struct service_spec *spec)
{
    struct service_record record = {.user = t->user,
                                    .row = {.spec = *spec,
                                            .revision = 1,
                                            .cpu = spec->request.demand.amounts.of[RESOURCE_CPU],
                                            .created_wall_ms = scheduler_wall_ms(t->scheduler),
                                            .load = {NAN, NAN},
                                            .cpu_use = NAN},
                                    .last_revision = 1};
    TEXT_COPY(record.row.owner, t->ticket.owner);
    return services_add(t->scheduler, &record);
}

void apply_start(struct task *t)
{
    struct scheduler *s = t->scheduler;
    const struct service_spec *spec = t->q->apply.spec;
    struct service_entry *e = directory_find(s, t->ticket.owner, t->ticket.id);
    struct error err;
    if (service_spec_vet(spec, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
    } else if (!text_equal(spec->name, t->ticket.id)) {
        task_finish(t,
                    answer_of(OUTCOME_INVALID, "the spec is that of %s, not %s", spec->name, t->ticket.id));
    } else if (!e && services_of(s, t->ticket.owner) >= SERVICES_PER_USER_MAX) {
        task_finish(t, answer_blocked(OBSTACLE_LIMIT, "%s has %d services, which is the limit",
                                      t->ticket.owner, SERVICES_PER_USER_MAX));
    } else if (can_store(t)) {
        bool is_new = !e || e->record.deleted, changed = !e || rollout_apply(s, e, spec);
        e = e ? e : create(t, spec);
        e->record.user = t->user;
        if (changed)
            directory_note(s, e, "apply", "revision %u, by %s", e->record.row.revision, t->ticket.owner);
        carry_out(t, e, is_new ? "created" : changed ? "changed" : "unchanged");
    }
}

void scale_start(struct task *t)
{
    struct service_entry *e = service_named(t, false);
    if (!e || !can_store(t))
        return;
    struct service_spec spec = e->record.row.spec;
    struct error err;
    service_spec_rescale(&spec, t->q->scale.rescaling);
    if (service_spec_vet(&spec, &err) < 0) {
        task_finish(t, answer_of(OUTCOME_INVALID, "%s", err.text));
        return;
    }
    e->record.row.spec = spec;
    scaling_prepare(t->scheduler, e);
    directory_note(t->scheduler, e, "bounds", "%u to %u replicas of %s to %s cores, by %s", spec.min_replicas,
                   spec.max_replicas, format_cpu(spec.min_cpu).text, format_cpu(spec.max_cpu).text,
                   identity_owner(&t->user).text);
    carry_out(t, e, "changed");
}

void delete_start(struct task *t)
{
    struct service_entry *e = service_named(t, true);
    if (!e || !can_store(t))
        return;
    services_delete(t->scheduler, e, phrase_of("by %s", identity_owner(&t->user).text).text);
    carry_out(t, e, "deleted");
}

static bool is_figure(double value)
{
    return isnan(value) || (isfinite(value) && value >= 0);
}

/* Only the first report causes a write. That there are reports must outlast a restart, but their figures need
 * not. */
void report_start(struct task *t)
{
    const struct service_load *load = t->q->report.load;
    if (!is_figure(load->rate) || !is_figure(load->latency_s) ||
        (isnan(load->rate) && isnan(load->latency_s))) {
        task_finish(t,
                    answer_of(OUTCOME_INVALID, "a report has a rate or a latency, and neither is below 0"));
        return;
    }
    struct service_entry *e = service_named(t, false);
    if (!e)
        return;
    bool first = !e->record.reported;
    e->report = *load;
    e->report_ms = GREATER(t->scheduler->node->now_ms, 1);
    e->record.reported = true;
    if (first)
        carry_out(t, e, "reported");
    else
        finish_with(t, e, "reported");
}

void services_list_start(struct task *t)
{
    if (t->q->ticket) {
        const struct service_entry *e = service_named(t, true);
        if (e)
            finish_with(t, e, "");
        return;
    }
    struct phrase owner = identity_owner(&t->user);
    VEC_EACH (e, &t->scheduler->services->all) {
        if (!t->q->services.everyones && !text_equal(owner.text, (*e)->record.row.owner))
            continue;
        SCOPED(arena_free) struct arena arena = {0};
        struct service_row row = status_row(t, *e, &arena);
        row.n_replicas = row.n_events = 0;
        task_reply(t, (struct answer){.more = true, .services.rows = &row, .services.n_rows = 1});
    }
    finish_with(t, NULL, "");
}
