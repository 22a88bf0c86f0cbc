/* Samples from one node of a trace, in real time. */
#include <math.h>

#include "cnagent/source/source.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"
#include "common/os/trace/trace.h"

/* Only this node's part of the trace is kept. */
struct replay {
    struct arena arena;
    struct amounts size;
    struct track tracks[RESOURCE_COUNT];
    struct slots slots;
    int64_t end;
    char *labels;
    bool ended;
};

static void replay_close(void *state)
{
    SCOPED_FREE struct replay *r = state;
    arena_free(&r->arena);
    free(r->labels);
}

static struct replay *keep_node(const struct trace *t, const struct trace_node *node)
{
    struct replay *r = alloc_array(1, sizeof *r);
    r->size = node->size;
    r->slots = (struct slots){t->slot_s, t->first_slot, r->tracks, 0};
    r->end = t->first_slot + (int64_t)t->n_slots;
    r->labels = alloc_printf("replay=true,%s", node->labels);
    EACH_RESOURCE (each)
        if (node->free[each])
            r->tracks[r->slots.n_tracks++] = (struct track){
                each, arena_copy(&r->arena, node->free[each], t->n_slots * sizeof(float)), t->n_slots};
    return r;
}

static void *replay_open(const struct setup *setup, struct source_facts *facts, struct error *err)
{
    const struct agent_config *c = agent_config_of(setup);
    SCOPED(trace_free) struct trace t = {0};
    if (trace_read(c->replay.trace, &t, err) < 0) {
        config_blame(&setup->file, "replay.trace", err);
        return NULL;
    }
    struct suggestion near = {.typed = c->replay.node[0] ? c->replay.node : c->daemon.name};
    const struct trace_node *node = trace_find(&t, near.typed);
    struct replay *r = NULL;
    if (node) {
        r = keep_node(&t, node);
        *facts = (struct source_facts){.inventory = {.gpus = node->gpus, .slot_s = t.slot_s},
                                       .labels = r->labels,
                                       .earlier = &r->slots,
                                       .has_own_time = true,
                                       .start_ms = t.origin_s * SECOND_MS + c->replay.at_ms};
        TEXT_COPY(facts->inventory.gpu_type, node->gpu_type);
        facts->inventory.speed = node->speed;
        facts->inventory.hardware = node->hardware;
    } else {
        for (size_t i = 0; i < t.n_nodes; i++)
            suggestion_offer(&near, t.nodes[i].name);
        error_format(err, "%s has no node '%s'%s", c->replay.trace, near.typed, suggestion_hint(&near).text);
        config_blame(&setup->file, "replay.node", err);
    }
    return r;
}

static void replay_sample(void *state, const struct node *agent, struct sample *out)
{
    struct replay *r = state;
    out->wall_ms = agent_time(agent, clock_boot_ms());
    out->recorded = true;
    out->total = r->size;
    int64_t slot = out->wall_ms / SECOND_MS / r->slots.slot_s;
    if (slot >= r->end && !r->ended)
        log_line(LOG_LEVEL_WARNING, "the trace has ended; granting nothing from here on");
    r->ended = slot >= r->end;
    for (const struct track *track = r->tracks; track < r->tracks + r->slots.n_tracks; track++) {
        float value = series_at((struct series){track->free, track->n_free, r->end, r->slots.slot_s}, slot);
        out->known[track->resource] = !isnan(value);
        out->free.of[track->resource] = amount_from_slot(value);
    }
}

const struct source_kind replay_source = {0, replay_open, replay_close, replay_sample};
