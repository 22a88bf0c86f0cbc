#include "gnaggd/core/host.h"

#include <string.h>

bool host_serves(const struct host *h)
{
    return h->state == HOST_UP && !h->headroom.closed[0];
}

const char *host_unfit(const struct host *h, const struct request *r)
{
    const struct inventory *inventory = &h->inventory;
    struct amounts least = r->demand.amounts;
    least.of[RESOURCE_CPU] = demand_least_cpu(&r->demand);
    if (!request_selects(r, h->name, inventory->labels, inventory->n_labels))
        return "label";
    if (!inventory->jobs)
        return "no_jobs";
    if (!amounts_cover(inventory->total, least) || inventory->gpus < r->demand.gpus)
        return "too_small";
    bool too_long = inventory->max_lease_ms && r->purpose == PURPOSE_JOB &&
                    r->demand.duration_ms > inventory->max_lease_ms;
    return too_long ? "duration" : NULL;
}

struct policy_host host_view(const struct host *h)
{
    struct policy_host view = {.total = h->inventory.total,
                               .gpus = h->inventory.gpus,
                               .rating = h->rating,
                               .type = h->type ? &h->type->type : NULL,
                               .gpus_free = (uint32_t)less_or_zero(h->headroom.gpus_free, h->gpus_asked)};
    EACH_RESOURCE (r) {
        view.free.of[r] = less_or_zero(h->headroom.free.of[r], h->asked.of[r]);
        view.held.of[r] = h->headroom.held.of[r] + h->asked.of[r];
    }
    policy_expect(&view, h->foresees ? &h->expected : NULL);
    return view;
}

struct amounts host_booked(const struct host *h, const struct demand *d, int64_t now_ms)
{
    SCOPED(vec_free) VEC(struct demand) all = {0};
    VEC_EACH (k, &h->leases) {
        if ((*k)->lease.state != LEASE_ACTIVE)
            continue;
        struct demand parts[PHASES_MAX];
        for (size_t i = demand_remainder(&(*k)->lease.demand, (*k)->until_ms - now_ms, parts); i-- > 0;)
            VEC_PUSH(&all, parts[i]);
    }
    return demands_peak(all.items, all.n, d);
}

struct amounts host_usual(const struct host *h, const struct demand *d, int64_t now_ms)
{
    return usual_week_during(&h->week, h->inventory.total, GREATER(now_ms - h->week_ms, 0) + d->lead_ms,
                             d->duration_ms);
}

struct hist host_hist(const struct host *h, enum resource r)
{
    return shape_hist(&h->shapes[r]);
}

static uint64_t sustained(struct host *h, enum resource r, double availability)
{
    struct sustained *kept = &h->likely.sustained[r][(size_t)(100 * availability + 0.5) % SUSTAINED_KEPT];
    if (kept->availability != availability) {
        struct hist hist = host_hist(h, r);
        *kept = (struct sustained){availability, hist_sustained(&hist, r, availability)};
    }
    return kept->amount;
}

void host_take_shortfall(struct host *h, const struct demand *d, struct amounts quote)
{
    struct shortfall *all = h->likely.shortfalls;
    EACH_RESOURCE (r)
        quote.of[r] = d->amounts.of[r] ? quote.of[r] : QUANTITY_MAX;
    memmove(all + 1, all, (SHORTFALLS_KEPT - 1) * sizeof *all);
    all[0] = (struct shortfall){d->duration_ms, d->availability, quote};
}

struct amounts host_likely_room(struct host *h, const struct demand *d)
{
    struct amounts quote = {0};
    EACH_RESOURCE (r)
        if (d->amounts.of[r])
            quote.of[r] = sustained(h, r, demand_availability(d, r));
    const struct shortfall *all = h->likely.shortfalls;
    for (const struct shortfall *s = all; s != all + SHORTFALLS_KEPT && s->duration_ms; s++)
        if (s->duration_ms <= d->duration_ms && s->availability <= d->availability)
            quote = amounts_min(quote, s->quote);
    return amounts_less(amounts_min(amounts_less(quote, h->headroom.held), h->headroom.free), h->asked);
}

/* Its quotes change when a slot closes, and when its own load falls. */
static void take_headroom(struct host *h, const struct headroom *now)
{
    const struct headroom *was = &h->headroom;
    struct amounts bound = amounts_add(was->ceiling, was->held);
    if (now->observed_ms != was->observed_ms || !amounts_cover(bound, amounts_add(now->free, now->held)))
        memset(h->likely.shortfalls, 0, sizeof h->likely.shortfalls);
    h->headroom = *now;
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

static void take_shapes(struct host *h, const struct shape *shapes, size_t n)
{
    memset(h->shapes, 0, sizeof h->shapes);
    h->likely = (struct likely_quotes){0};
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
    SCOPED(buf_free) struct buf encoded = {0};
    if (errors->n_cells)
        wire_encode(&(struct message){.errors = errors}, &encoded);
    free((void *)h->errors.data);
    h->errors = (struct bytes){alloc_copy(encoded.data, encoded.size), encoded.size};
    TEXT_COPY(h->errors_method, errors->method);
}

void host_take_report(struct host *h, const struct report *r, int64_t now_ms)
{
    if (r->week)
        h->week = usual_week_read(r->week);
    h->week_ms = r->week ? GREATER(now_ms, 1) : r->leases_reset ? 0 : h->week_ms;
    if (r->n_shapes)
        take_shapes(h, r->shapes, r->n_shapes);
    if (r->errors)
        take_errors(h, r->errors);
    if (r->inventory)
        take_inventory(h, r->inventory);
    if (r->vitals)
        h->vitals = *r->vitals;
    if (r->headroom)
        take_headroom(h, r->headroom);
    h->foresees = r->expected || (h->foresees && !r->leases_reset);
    if (r->expected)
        h->expected = *r->expected;
}

static uint64_t broken_in(const struct audit *audit)
{
    uint64_t broken = 0;
    for (size_t i = 0; i < audit->n_tallies; i++)
        broken += audit->tallies[i].broken;
    return broken;
}

/* Merged by class, as a host may list one many times. */
static const struct tally *copy_of(const struct tally *items, size_t *n)
{
    struct tallies merged = {0};
    tallies_add(&merged, items, *n);
    *n = merged.n;
    return alloc_copy(merged.items, merged.n * sizeof *merged.items);
}

bool host_take_audit(struct host *h, const struct audit *audit)
{
    bool more_broken = broken_in(audit) > broken_in(&h->audit);
    free((void *)h->audit.tallies);
    free((void *)h->audit.open);
    h->audit = (struct audit){.confidence = audit->confidence,
                              .n_tallies = audit->n_tallies,
                              .n_open = audit->n_open,
                              .id = audit->id};
    h->audit.tallies = copy_of(audit->tallies, &h->audit.n_tallies);
    h->audit.open = copy_of(audit->open, &h->audit.n_open);
    return more_broken;
}

struct tallies host_open_promises(const struct host *h)
{
    struct tallies open = {0};
    tallies_add(&open, h->audit.open, h->audit.n_open);
    for (size_t i = 0; h->state == HOST_UP && i < h->leases.n; i++) {
        const struct lease *lease = &h->leases.items[i]->lease;
        if (lease->state != LEASE_ACTIVE)
            continue;
        struct tally one = tally_abandoned(&lease->demand, false);
        if (lease->verdict == VERDICT_UNKNOWN)
            one = (struct tally){.duration_ms = one.duration_ms, .unknown = 1};
        tallies_add(&open, &one, 1);
    }
    return open;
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

int64_t host_heard_ms(const struct node *node, const struct host *h)
{
    const struct link *link = node_link(node, h->link);
    return link ? link->heard_ms : h->heard_ms;
}

struct place host_place(const struct node *node, const struct host *h)
{
    struct place place = {0};
    TEXT_COPY(place.site, node->settings.self.site);
    TEXT_COPY(place.host, h->name);
    return place;
}

int64_t host_leases_end_ms(const struct host *h)
{
    int64_t end_ms = 0;
    VEC_EACH (k, &h->leases)
        if (!lease_has_ended((*k)->lease.state))
            end_ms = GREATER(end_ms, (*k)->until_ms);
    return end_ms;
}

void host_destroy(struct host *h)
{
    VEC_FREE(&h->leases);
    free((void *)h->audit.tallies);
    free((void *)h->audit.open);
    free((void *)h->inventory.labels);
    free((void *)h->errors.data);
    arena_free(&h->shape_arena);
    free(h);
}
