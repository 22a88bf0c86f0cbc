/* A service as it is told to people. */
#include <stdio.h>
#include <string.h>

#include "snschedd/core/services/entry.h"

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

struct service_row status_row(const struct task *t, const struct service_entry *e, struct arena *arena)
{
    const struct scheduler *s = t->scheduler;
    struct service_row row = directory_row(e, arena);
    struct buf note = {0};
    row.state = judge(s, e, row.ready, &note);
    TEXT_COPY(row.note, buf_text(&note));
    buf_free(&note);
    if (s->settings.endpoints_dir)
        snprintf(row.file, sizeof row.file, "%s/%s.%s", s->settings.endpoints_dir, row.spec.name, row.owner);
    keep_names_of_variables(&row.spec.invocation, arena);
    if (!desk_may_see(t, row.owner))
        hide_private(&row, arena);
    return row;
}
