#include "snschedd/core/services/scaling.h"

#include <stdio.h>

#include "snschedd/core/services/load.h"

#define SAVE_MODEL_EVERY_MS (5 * MINUTE_MS)
#define NO_ROOM_MS HOUR_MS

_Static_assert((int)SCALER_SAVED_MAX <= (int)LEARNT_BYTES_MAX, "what is stored must be read again");

void scaling_free(struct services *services, struct service_entry *e)
{
    if (services->study.service == e)
        services->study.service = NULL;
    if (e->scaler)
        scaler_destroy(e->scaler);
    e->scaler = NULL;
}

void scaling_forget(struct scheduler *s, struct service_entry *e)
{
    scaling_free(s->services, e);
    journal_erase(&s->node->journal, directory_key("learnt", e).text);
}

void scaling_prepare(struct scheduler *s, struct service_entry *e)
{
    struct service_row *row = &e->record.row;
    const struct service_spec *spec = &row->spec;
    const struct scaler_method *method = scaler_named(spec->scaler);
    int64_t next_ms = s->node->now_ms + spec->period_ms;
    if (!method) {
        node_log(s->node, LOG_LEVEL_WARNING,
                 "service %s of %s: this version has no scaler %s; using its default", spec->name, row->owner,
                 spec->scaler);
        method = scaler_named("ogive");
    }
    if (e->scaler && scaler_method_of(e->scaler) != method)
        scaling_forget(s, e);
    if (!e->scaler) {
        e->scaler = scaler_create(method, rng_next(&s->node->rng));
        e->decide_ms = next_ms;
        load_begin(s, e);
        e->save_model_ms = s->node->now_ms + SAVE_MODEL_EVERY_MS;
    }
    e->decide_ms = LESSER(e->decide_ms, next_ms);
    row->wanted =
        e->record.deleted ? 0 : LESSER(GREATER(row->wanted, spec->min_replicas), spec->max_replicas);
    row->cpu = LESSER(GREATER(row->cpu, spec->min_cpu), spec->max_cpu);
}

void scaling_recall(struct scheduler *s, struct service_entry *e, struct bytes saved)
{
    struct error err;
    if (scaler_restore(e->scaler, saved, &err) < 0)
        node_log(s->node, LOG_LEVEL_WARNING, "service %s of %s: its scaler starts anew: %s",
                 e->record.row.spec.name, e->record.row.owner, err.text);
}

static void save_model(struct scheduler *s, struct service_entry *e)
{
    SCOPED(buf_free) struct buf saved = {0};
    scaler_save(e->scaler, &saved);
    struct learnt_record record = {.saved = bytes_of(&saved)};
    TEXT_COPY(record.owner, e->record.row.owner);
    TEXT_COPY(record.name, e->record.row.spec.name);
    journal_put(&s->node->journal, directory_key("learnt", e).text, &(struct record){.learnt = &record});
    e->save_model_ms = s->node->now_ms + SAVE_MODEL_EVERY_MS;
}

static void run_study(struct work *work)
{
    scaler_study_run(((struct service_study *)work)->study);
}

/* Services with the same period decide at the same time, so their studies take turns. */
static void begin_study(struct scheduler *s)
{
    struct services *services = s->services;
    struct service_study *out = &services->study;
    for (size_t i = 0; i < services->all.n && !out->study; i++) {
        struct service_entry *e = services->all.items[out->turn++ % services->all.n];
        out->work.run = run_study;
        out->service = e;
        if ((out->study = scaler_study_begin(e->scaler)))
            node_work(s->node, &out->work);
    }
}

bool services_worked(struct scheduler *s, struct work *work)
{
    struct service_study *out = &s->services->study;
    if (work != &out->work)
        return false;
    if (out->service)
        scaler_study_end(out->service->scaler, out->study);
    else
        scaler_study_free(out->study);
    out->study = NULL;
    begin_study(s);
    return true;
}

/* A scaler sees only that a metric is missing altogether, and would then go by the others. */
static void limit_by_gap(struct service_event *choice, const struct service_row *row, const char *gap)
{
    if (!gap[0] || (choice->replicas >= row->wanted && choice->cpu >= row->cpu))
        return;
    choice->replicas = GREATER(choice->replicas, row->wanted);
    choice->cpu = GREATER(choice->cpu, row->cpu);
    snprintf(choice->reason, sizeof choice->reason, "not scaled down, as %s", gap);
}

static void decide(struct scheduler *s, struct service_entry *e)
{
    struct service_row *row = &e->record.row;
    struct reading reading = load_read(s, e);
    struct scaler_goal goal = service_spec_goal(&row->spec);
    goal.resize_first &= s->node->now_ms >= e->no_room_until_ms;
    struct scaler_decision wish = scaler_step(e->scaler, &goal, &reading.seen);
    struct service_event choice = {
        .wall_ms = scheduler_wall_ms(s), .replicas = wish.replicas, .cpu = wish.cpu};
    TEXT_COPY(choice.reason, wish.reason);
    limit_by_gap(&choice, row, reading.gap);
    bool changed = choice.replicas != row->wanted || choice.cpu != row->cpu;
    TEXT_COPY(choice.kind, !changed ? "hold" : choice.replicas != row->wanted ? "scale" : "resize");
    TEXT_COPY(row->source, reading.source);
    TEXT_COPY(e->gap, reading.gap);
    row->load = (struct service_load){reading.seen.rate, reading.seen.latency_s};
    row->cpu_use = reading.seen.cpu_use;
    row->wanted = choice.replicas;
    row->cpu = choice.cpu;
    row->latest = choice;
    if (changed)
        directory_note(s, e, choice.kind, "%s", choice.reason);
    else
        directory_log(s, e, &choice);
}

bool scaling_add_instead(struct scheduler *s, struct service_entry *e, const char *why)
{
    struct service_row *row = &e->record.row;
    struct scaler_goal goal = service_spec_goal(&row->spec);
    if (!goal.resize_first || row->cpu <= goal.usual_cpu || !row->wanted || row->wanted >= goal.max_replicas)
        return false;
    /* Those that are still starting add nothing to what was asked of the ready ones. */
    uint32_t ready = 0;
    VEC_EACH (r, &e->replicas)
        ready += (*r)->row.state == REPLICA_READY;
    uint64_t total = LESSER(ready, row->wanted) * row->cpu;
    row->wanted = (uint32_t)LESSER(GREATER(total / goal.usual_cpu, row->wanted), goal.max_replicas);
    row->cpu =
        row->wanted < goal.max_replicas ? goal.usual_cpu : GREATER(total / row->wanted, goal.usual_cpu);
    e->no_room_until_ms = s->node->now_ms + NO_ROOM_MS;
    directory_note(s, e, "scale", "%s, so for %s replicas are added and not resized", why,
                   format_duration(NO_ROOM_MS).text);
    return true;
}

void scaling_run(struct scheduler *s, struct service_entry *e)
{
    int64_t now_ms = s->node->now_ms, period_ms = e->record.row.spec.period_ms;
    if (now_ms < e->decide_ms)
        return;
    e->decide_ms = now_ms + period_ms - (now_ms - e->decide_ms) % period_ms;
    if (e->record.row.wanted)
        decide(s, e);
    load_begin(s, e);
    if (!e->record.row.wanted)
        return;
    begin_study(s);
    if (now_ms >= e->save_model_ms)
        save_model(s, e);
}
