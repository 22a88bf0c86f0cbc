/* The gateway's hosts: what each last reported, and whether it is still heard. */
#include <string.h>

#include "gnaggd/core/state.h"

enum { SWEEP_MS = 1000 };

static void host_free(struct index *x, struct host *h)
{
    leases_clear(x, h);
    audits_free(h);
    VEC_FREE(&h->leases);
    free((void *)h->inventory.labels);
    arena_free(&h->shape_arena);
    free((void *)h->errors.data);
    free(h);
}

void index_free(struct index *x)
{
    VEC_EACH (h, &x->hosts)
        host_free(x, *h);
    VEC_FREE(&x->hosts);
    types_free(x);
    ranking_free(&x->ranking);
    map_free(&x->by_name);
    map_free(&x->leases_by_id);
    map_free(&x->usage);
}

bool host_serves(const struct host *h)
{
    return h->state == HOST_UP && !h->headroom.closed[0];
}

struct policy_host host_view(const struct host *h)
{
    struct policy_host view = {.total = h->inventory.total,
                               .gpus = h->inventory.gpus,
                               .rating = h->rating,
                               .type = h->type,
                               .gpus_free = (uint32_t)less_or_zero(h->headroom.gpus_free, h->gpus_asked)};
    EACH_RESOURCE (r) {
        view.free.of[r] = less_or_zero(h->headroom.free.of[r], h->asked.of[r]);
        view.held.of[r] = h->headroom.held.of[r] + h->asked.of[r];
    }
    policy_expect(&view, h->foresees ? &h->expected : NULL);
    return view;
}

static void fall_silent(struct gateway *g, struct host *h)
{
    h->link = 0;
    h->asked = (struct amounts){0};
    h->gpus_asked = 0;
    if (h->state == HOST_UP || h->state == HOST_UNKNOWN)
        h->silent_since_ms = g->node->now_ms;
    if (h->state == HOST_UP) {
        audits_note_silence(h);
        h->state = HOST_SUSPECT;
        records_note(g, h, false);
        announcer_host_changed(g, h, "host-suspect");
    }
    types_update(&g->index, h);
    ranking_update(&g->index.ranking, h);
    g->sweep_at_ms = LESSER(g->sweep_at_ms, g->node->now_ms + SWEEP_MS);
}

void index_connect(struct gateway *g, struct link *link)
{
    struct host *h = map_get(&g->index.by_name, link->peer.name);
    if (!h) {
        h = alloc_array(1, sizeof *h);
        TEXT_COPY(h->name, link->peer.name);
        map_put(&g->index.by_name, h->name, h);
        VEC_PUSH(&g->index.hosts, h);
        ranking_add_host(&g->index.ranking, h);
    }
    if (h->link) {
        node_log(g->node, LOG_LEVEL_WARNING,
                 "host %s connected again before its old link ended; if this repeats, two machines share its "
                 "certificate",
                 h->name);
        node_close(g->node, h->link, "a newer connection has this name");
        fall_silent(g, h);
    }
    h->link = link->id;
    link->data = h;
    if (g->error_pool.pool.n_cells)
        node_send(g->node, link->id, &(struct message){.errors = &g->error_pool.pool});
}

void index_disconnect(struct gateway *g, struct link *link, const char *why)
{
    struct host *h = link->data;
    if (h->link != link->id)
        return;
    h->heard_ms = link->heard_ms;
    if (h->state == HOST_UP)
        node_log(g->node, LOG_LEVEL_WARNING,
                 "host %s is suspect (%s); it gets no requests, and is lost after %s", h->name, why,
                 format_duration(g->settings.lost_after_ms).text);
    fall_silent(g, h);
}

static void take_inventory(struct host *h, const struct inventory *inventory)
{
    if (!text_equal(h->inventory.gpu_type, inventory->gpu_type))
        h->group = 0;
    free((void *)h->inventory.labels);
    h->inventory = *inventory;
    h->rating = rating_of(inventory);
    h->inventory.labels = alloc_copy(inventory->labels, inventory->n_labels * sizeof *inventory->labels);
}

struct hist host_hist(const struct host *h, enum resource r)
{
    return shape_hist(&h->shapes[r]);
}

static void take_shapes(struct host *h, const struct shape *shapes, size_t n)
{
    memset(h->shapes, 0, sizeof h->shapes);
    memset(h->sustained, 0, sizeof h->sustained);
    arena_free(&h->shape_arena);
    EACH_RESOURCE (r) {
        const struct shape *shape = shape_find(shapes, n, r);
        struct hist hist = shape ? shape_hist(shape) : (struct hist){0};
        if (shape) /* By way of the histogram, so that a level that is listed twice takes no more room. */
            h->shapes[r] = shape_of(&hist, r, LEVELS_PER_OCTAVE, &h->shape_arena);
    }
}

static void take_errors(struct host *h, const struct error_table *errors)
{
    struct buf encoded = {0};
    if (errors->n_cells)
        wire_encode(&(struct message){.errors = errors}, &encoded);
    free((void *)h->errors.data);
    h->errors = (struct bytes){alloc_copy(encoded.data, encoded.size), encoded.size};
    TEXT_COPY(h->errors_method, errors->method);
    buf_free(&encoded);
}

void host_add_errors(const struct host *h, struct error_table *sum)
{
    struct error ignored;
    struct packet *packet = wire_decode(h->errors, &ignored);
    if (packet && packet->m.errors)
        error_table_add(sum, packet->m.errors);
    packet_drop(packet);
}

static void take_history(struct host *h, const struct report *r)
{
    if (r->n_shapes)
        take_shapes(h, r->shapes, r->n_shapes);
    if (r->errors)
        take_errors(h, r->errors);
}

void index_report(struct gateway *g, struct host *h, const struct report *r)
{
    bool served = host_serves(h), was_up = h->state == HOST_UP;
    if (r->audit && r->audit->id != h->audit.id)
        site_state_host_gone(g, h);
    bool more_broken = r->audit && audits_take(h, r->audit);
    if (r->leases_reset)
        leases_clear(&g->index, h);
    for (size_t i = 0; i < r->n_leases; i++)
        leases_update(g, h, &r->leases[i]);
    take_history(h, r);
    if (r->inventory)
        take_inventory(h, r->inventory);
    g->regrouper.wanted |= r->n_shapes || r->errors || r->n_leases;
    if (r->vitals)
        h->vitals = *r->vitals;
    if (r->headroom)
        h->headroom = *r->headroom;
    h->foresees = r->expected || (h->foresees && !r->leases_reset);
    if (r->expected)
        h->expected = *r->expected;

    const char *why = NULL;
    if (r->inventory && r->headroom && h->state != HOST_UP) {
        node_log(g->node, LOG_LEVEL_INFO, "host %s %s", h->name,
                 h->state == HOST_UNKNOWN ? "joined" : "is back");
        why = h->state == HOST_UNKNOWN ? "host-joined" : "host-back";
        h->state = HOST_UP;
    } else if (served != host_serves(h)) {
        node_log(g->node, LOG_LEVEL_INFO, "host %s %s%s", h->name,
                 served ? "grants nothing: " : "grants again", h->headroom.closed);
        why = served ? "host-closed" : "host-opened";
    }
    if (r->inventory || r->headroom || r->expected) {
        types_update(&g->index, h);
        ranking_update(&g->index.ranking, h);
    }
    if (!was_up && h->state == HOST_UP)
        site_state_host_joined(g, h);
    if (r->audit || r->leases_reset || r->n_leases)
        records_note(g, h, more_broken);
    announcer_host_changed(g, h, why);
}

/* Returns whether to forget it. */
static bool age_host(struct gateway *g, struct host *h)
{
    int64_t silent_ms = g->node->now_ms - h->silent_since_ms;
    bool holds_leases = leases_age(g, h);
    if (h->state == HOST_SUSPECT && silent_ms >= g->settings.lost_after_ms) {
        h->state = HOST_LOST;
        records_note(g, h, true);
        node_log(g->node, LOG_LEVEL_WARNING, "host %s is lost: not heard for %s", h->name,
                 format_duration(g->node->now_ms - h->heard_ms).text);
    }
    if (h->link || holds_leases)
        return false;
    return h->state == HOST_UNKNOWN || silent_ms >= g->settings.lost_after_ms + g->settings.forget_after_ms;
}

void index_forget(struct gateway *g, struct host *h, const char *why)
{
    size_t i = 0;
    while (g->index.hosts.items[i] != h)
        i++;
    announcer_host_gone(g, h, why);
    site_state_host_gone(g, h);
    records_drop(g, h);
    ranking_remove_host(&g->index.ranking, h);
    map_remove(&g->index.by_name, h->name);
    VEC_REMOVE(&g->index.hosts, i);
    host_free(&g->index, h);
}

int64_t index_sweep(struct gateway *g)
{
    if (g->node->now_ms < g->sweep_at_ms)
        return g->sweep_at_ms;
    g->sweep_at_ms = NEVER;
    for (size_t i = g->index.hosts.n; i-- > 0;) {
        struct host *h = g->index.hosts.items[i];
        if (h->state == HOST_UP)
            continue;
        g->sweep_at_ms = g->node->now_ms + SWEEP_MS;
        if (age_host(g, h))
            index_forget(g, h, "host-forgotten");
    }
    return g->sweep_at_ms;
}

void host_summarise(const struct host *h, struct grouping_host *hists, struct member *member)
{
    EACH_RESOURCE (r) {
        struct hist whole = host_hist(h, r);
        hists->hists[r] = hist_less(&whole, r, h->headroom.held.of[r]);
    }
    hists->kind = hash_text(0, h->inventory.gpu_type);
    hists->group = h->group;
    *member = (struct member){.gpus = h->headroom.gpus_free, .ceiling = h->headroom.ceiling};
    TEXT_COPY(member->gpu_type, h->inventory.gpu_type);
}

int64_t host_heard_ms(const struct gateway *g, const struct host *h)
{
    const struct link *link = node_link(g->node, h->link);
    return link ? link->heard_ms : h->heard_ms;
}

struct place host_place(const struct gateway *g, const struct host *h)
{
    struct place place = {0};
    TEXT_COPY(place.site, g->node->settings.self.site);
    TEXT_COPY(place.host, h->name);
    return place;
}

struct host_row host_row(const struct gateway *g, const struct host *h)
{
    struct host_row row = {
        .state = h->state,
        .inventory = h->inventory,
        .headroom = h->headroom,
        .group = host_serves(h) ? h->group : 0,
        .age_ms = g->node->now_ms - host_heard_ms(g, h),
    };
    TEXT_COPY(row.site, g->node->settings.self.site);
    TEXT_COPY(row.name, h->name);
    return row;
}
