#include "snschedd/core/services/rollout.h"

#include <stdio.h>

#include "common/wire/wire.h"
#include "snschedd/core/services/scaling.h"

#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS (5 * MINUTE_MS)
/* A failure after this long without one does not count as part of a crash loop. */
#define CALM_MS MINUTE_MS

enum { ROLLOUT_FAILURES_MAX = 3 };

static uint64_t whole_digest(const struct service_spec *spec)
{
    SCOPED(buf_free) struct buf bytes = {0};
    wire_encode(&(struct message){.query = &(struct query){.op = OP_APPLY, .apply.spec = spec}}, &bytes);
    return hash_bytes(0, bytes.data, bytes.size);
}

static bool has_worked(const struct service_entry *e)
{
    bool any_ready = false;
    VEC_EACH (r, &e->replicas)
        any_ready |= (*r)->row.state == REPLICA_READY && (*r)->row.revision == e->record.row.revision;
    return e->record.proven || (!e->record.fallback && any_ready);
}

static void take_revision(struct service_entry *e, const struct service_spec *spec)
{
    struct service_record *record = &e->record;
    const struct service_spec *fallback = record->fallback;
    if (has_worked(e)) {
        fallback = &record->row.spec;
        record->fallback_revision = record->row.revision;
    }
    record->proven = fallback && service_spec_digest(fallback) == service_spec_digest(spec);
    record->row.revision = record->proven ? record->fallback_revision : ++record->last_revision;
    directory_set_specs(e, spec, record->proven ? NULL : fallback);
}

bool rollout_apply(struct scheduler *s, struct service_entry *e, const struct service_spec *spec)
{
    struct service_record *record = &e->record;
    const struct service_spec *old = &record->row.spec;
    bool changed = record->deleted || record->stall[0] || whole_digest(spec) != whole_digest(old);
    uint64_t cpu = spec->request.demand.amounts.of[RESOURCE_CPU];
    if (record->deleted || cpu != old->request.demand.amounts.of[RESOURCE_CPU])
        record->row.cpu = cpu;
    /* What was deleted is nothing to fall back on, or to have learnt from. */
    if (record->deleted) {
        record->proven = false;
        record->fallback = NULL;
        scaling_forget(s, e);
    }
    /* Its scaler would go on waiting for a rate that is no longer to come. */
    if (!spec->checks.metrics_path[0] && (old->checks.metrics_path[0] || (record->reported && e->gap[0])))
        scaling_forget(s, e);
    if (service_spec_digest(spec) != service_spec_digest(old))
        take_revision(e, spec);
    else
        directory_set_specs(e, spec, record->fallback);
    record->deleted = record->reported = false;
    record->stall[0] = '\0';
    e->failures = e->rollout_failures = 0;
    e->start_ms = e->report_ms = 0;
    e->unsaved = true;
    scaling_prepare(s, e);
    return changed;
}

static void stall(struct scheduler *s, struct service_entry *e)
{
    struct service_record *record = &e->record;
    snprintf(record->stall, sizeof record->stall, "revision %u is stopped, and %u goes on: %.240s",
             record->row.revision, record->fallback_revision, e->failure);
    e->failures = 0;
    e->start_ms = 0;
    directory_note(s, e, "stall", "%s", record->stall);
}

/* Replicas that were started together and fail together count once. */
static int64_t back_off(struct scheduler *s, const struct replica *r)
{
    struct service_entry *e = r->service;
    int64_t now_ms = s->node->now_ms;
    if (r->row.state == REPLICA_READY && now_ms - r->since_ms >= CALM_MS && now_ms >= e->start_ms)
        e->failures = 0;
    if (!e->failures || r->born_ms >= e->failed_ms) {
        e->failed_ms = now_ms;
        e->start_ms =
            now_ms +
            (e->failures ? LESSER(FIRST_PAUSE_MS << LESSER(e->failures - 1, 16), LONGEST_PAUSE_MS) : 0);
        e->failures++;
    }
    return GREATER(e->start_ms - now_ms, 0);
}

void rollout_note_failure(struct scheduler *s, struct replica *r, enum blame blame, const char *why)
{
    struct service_entry *e = r->service;
    const struct service_record *record = &e->record;
    struct buf text = {0};
    buf_printf(&text, "%s%s%s%s%s %s", r->row.job, r->row.host[0] ? " on " : "", r->row.site,
               r->row.host[0] ? "/" : "", r->row.host, why);
    TEXT_COPY(e->failure, buf_text(&text));
    buf_free(&text);
    TEXT_COPY(e->last_failed.site, r->row.site);
    TEXT_COPY(e->last_failed.host, r->row.host);
    if (blame && record->fallback && !record->stall[0] && r->row.revision == record->row.revision &&
        (++e->rollout_failures >= ROLLOUT_FAILURES_MAX || blame == BLAME_ALL)) {
        stall(s, e);
        return;
    }
    int64_t pause_ms = back_off(s, r);
    directory_note(s, e, "replace", "%s%s%s", e->failure, pause_ms ? "; the next starts in " : "",
                   pause_ms ? format_duration(pause_ms).text : "");
}

void rollout_note_progress(struct scheduler *s, struct service_entry *e, uint32_t steady)
{
    struct service_record *record = &e->record;
    if (steady >= record->row.wanted && s->node->now_ms - e->failed_ms >= CALM_MS)
        e->failures = 0;
    if (record->proven || record->stall[0] || !steady)
        return;
    VEC_EACH (r, &e->replicas)
        if ((*r)->row.revision != record->row.revision && (*r)->row.state != REPLICA_STOPPING)
            return;
    if (record->row.revision > 1)
        directory_note(s, e, "rollout", "revision %u has replaced the others", record->row.revision);
    record->proven = e->unsaved = true;
    record->fallback = NULL;
}
