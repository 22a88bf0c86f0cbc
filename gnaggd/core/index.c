#include "gnaggd/core/index.h"

#include "common/daemon/summary/types.h"

static struct store_key id_key(const struct ticket *t)
{
    struct ticket any_attempt = *t;
    any_attempt.attempt = 0;
    return ticket_key("", &any_attempt);
}

const lease_list *index_leases_with_id(const struct index *x, const struct ticket *t)
{
    return map_get(&x->leases_by_id, id_key(t).text);
}

/* `sign` is 1 as a lease comes into the index, and -1 as it leaves. */
static void account(struct index *x, const struct known_lease *k, int sign)
{
    if (k->lease.state == LEASE_HELD)
        k->host->holds += (uint32_t)sign;
    struct usage usage = usage_of_lease(&k->lease);
    /* Its host reports it again when it starts. */
    bool booked = k->lease.demand.lead_ms;
    x->quotas->bookings += booked ? (size_t)sign : 0;
    if (!lease_has_ended(k->lease.state) && !booked)
        k->host->turn.counted_cpu += demand_taken_cpu(&k->lease.demand) * (uint64_t)sign;
    if (k->lease.state == LEASE_ACTIVE && !booked)
        share_hold(shares_account(&x->shares, k->lease.ticket.owner, x->node->now_ms), sign * k->weight,
                   x->node->now_ms);
    if (usage.leases)
        quota_charge(x->quotas, CHARGE_HELD, k->lease.ticket.owner, usage, sign);
    if (usage.leases && k->lease.idle_ms)
        quota_charge(x->quotas, CHARGE_IDLE, k->lease.ticket.owner, usage, sign);
}

static void forget(struct index *x, struct known_lease *k)
{
    struct store_key key = id_key(&k->lease.ticket);
    lease_list *same_id = map_get(&x->leases_by_id, key.text);
    account(x, k, -1);
    VEC_DROP(&k->host->leases, k);
    VEC_DROP(same_id, k);
    if (!same_id->n) {
        map_remove(&x->leases_by_id, key.text);
        VEC_FREE(same_id);
        free(same_id);
    }
    free(k);
}

void index_clear_leases(struct index *x, struct host *h)
{
    while (h->leases.n)
        forget(x, h->leases.items[h->leases.n - 1]);
}

static struct known_lease *find(const struct index *x, const struct host *h, const struct ticket *t)
{
    const lease_list *same_id = index_leases_with_id(x, t);
    for (size_t i = 0; same_id && i < same_id->n; i++)
        if (same_id->items[i]->host == h && same_id->items[i]->lease.ticket.attempt == t->attempt)
            return same_id->items[i];
    return NULL;
}

void index_update_lease(struct index *x, struct host *h, const struct lease *lease)
{
    enum { PER_HOST_MAX = 65536 };
    struct known_lease *k = find(x, h, &lease->ticket);
    if (k)
        forget(x, k);
    if (lease->state == LEASE_GONE || h->leases.n >= PER_HOST_MAX)
        return;
    k = alloc_array(1, sizeof *k);
    *k = (struct known_lease){*lease, x->node->now_ms + lease->left_ms, h, x->node->now_ms,
                              share_dominant_cores(&lease->demand, h->inventory.total, h->inventory.gpus)};
    /* A host speaks only for itself. */
    TEXT_COPY(k->lease.place.site, x->node->settings.self.site);
    TEXT_COPY(k->lease.place.host, h->name);
    struct store_key key = id_key(&lease->ticket);
    lease_list *same_id = map_get(&x->leases_by_id, key.text);
    if (!same_id)
        map_put(&x->leases_by_id, key.text, same_id = alloc_array(1, sizeof *same_id));
    VEC_PUSH(same_id, k);
    VEC_PUSH(&h->leases, k);
    account(x, k, 1);
}

bool index_age_leases(struct index *x, struct host *h)
{
    bool any = false;
    for (size_t i = h->leases.n; i-- > 0;) {
        struct known_lease *k = h->leases.items[i];
        if (k->until_ms > x->node->now_ms) {
            any |= !lease_has_ended(k->lease.state);
        } else if (k->lease.state != LEASE_ACTIVE) {
            forget(x, k);
        } else {
            account(x, k, -1);
            k->lease.state = LEASE_EXPIRED;
            k->until_ms += REMEMBER_MS;
            account(x, k, 1);
        }
    }
    return any;
}

static void count(const struct host *h, int times)
{
    struct hardware_type *type = &h->type->type;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        h->type->hosts_at[r][h->room_levels[r]] += (uint32_t)times;
    type->hosts += (uint32_t)times;
    totals_add(&type->totals, &h->totals, times);
    type->totals.cores_free = LESSER(type->totals.cores_free, type->totals.cores);
    type->totals.gpus_free = LESSER(type->totals.gpus_free, type->totals.gpus);
    type->index = totals_index(&type->totals);
}

static bool is_of(const struct hardware_type *type, const struct host *h)
{
    return text_equal(type->name, h->inventory.hardware.type) &&
           text_equal(type->gpu_type, h->inventory.gpu_type);
}

static struct counted_type *type_for(struct index *x, const struct host *h)
{
    VEC_EACH (type, &x->types)
        if (is_of(&(*type)->type, h))
            return *type;
    struct counted_type *counted = alloc_array(1, sizeof *counted);
    TEXT_COPY(counted->type.name, h->inventory.hardware.type);
    TEXT_COPY(counted->type.gpu_type, h->inventory.gpu_type);
    VEC_PUSH(&x->types, counted);
    return counted;
}

/* What it would likely grant on the usual terms. Without a histogram, that is what it has free. */
static void set_room(struct host *h, struct amounts free)
{
    static const struct demand usual = {.amounts = {{1, 1}}, .availability = 0.95, .duration_ms = HOUR_MS};
    struct amounts likely = host_likely_room(h, &usual);
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        h->room_levels[r] = (uint16_t)level_of(r, h->shapes[r].n_steps ? likely.of[r] : free.of[r]);
}

void index_update(struct index *x, struct host *h)
{
    struct counted_type *was = h->type;
    if (was)
        count(h, -1);
    h->type = NULL;
    if (host_serves(h) && h->rating.speed > 0) {
        struct policy_host v = host_view(h);
        h->totals =
            totals_of(&v.rating, v.total.of[RESOURCE_CPU], v.free.of[RESOURCE_CPU], v.gpus, v.gpus_free);
        h->type = was && is_of(&was->type, h) ? was : type_for(x, h);
        set_room(h, v.free);
        count(h, 1);
    }
    if (was && !was->type.hosts) {
        VEC_DROP(&x->types, was);
        free(was);
    }
    ranking_update(&x->ranking, h);
}

static double most_room(const struct counted_type *type, enum resource r)
{
    size_t above = LEVEL_COUNT - 1;
    while (above > 1 && !type->hosts_at[r][above - 1])
        above--;
    return (double)level_edge(r, above);
}

size_t index_announce_types(const struct index *x, size_t max_bytes, struct announcement *a,
                            struct arena *arena)
{
    SCOPED(vec_free) VEC(struct hardware_type) types = {0};
    VEC_EACH (type, &x->types) {
        struct hardware_type told = (*type)->type;
        told.most_cores = most_room(*type, RESOURCE_CPU) / 1000;
        told.most_memory = most_room(*type, RESOURCE_MEMORY);
        VEC_PUSH(&types, told);
    }
    return types_announce(types.items, types.n, max_bytes, a, arena);
}

struct host *index_add(struct index *x, const char *name)
{
    struct host *h = alloc_array(1, sizeof *h);
    TEXT_COPY(h->name, name);
    map_put(&x->by_name, h->name, h);
    VEC_PUSH(&x->hosts, h);
    ranking_add_host(&x->ranking, h);
    return h;
}

void index_remove(struct index *x, struct host *h)
{
    VEC_DROP(&x->hosts, h);
    ranking_remove_host(&x->ranking, h);
    map_remove(&x->by_name, h->name);
    index_clear_leases(x, h);
    host_destroy(h);
}

void index_free(struct index *x)
{
    while (x->hosts.n)
        index_remove(x, x->hosts.items[x->hosts.n - 1]);
    VEC_EACH (type, &x->types)
        free(*type);
    VEC_FREE(&x->types);
    VEC_FREE(&x->hosts);
    ranking_free(&x->ranking);
    map_free(&x->by_name);
    map_free(&x->leases_by_id);
    shares_free(&x->shares);
}
