/* Keeps the Suitability Index of each hardware type, net of leases and of the holds that are on their way. */
#include "gnaggd/core/state.h"

/* The share of an announcement that types may take. */
enum { BUDGET_PARTS = 4 };

static void count(struct hardware_type *type, const struct totals *host, int times)
{
    type->hosts += (uint32_t)times;
    totals_add(&type->totals, host, times);
    type->totals.cores_free = LESSER(type->totals.cores_free, type->totals.cores);
    type->totals.gpus_free = LESSER(type->totals.gpus_free, type->totals.gpus);
    type->index = totals_index(&type->totals);
}

static bool is_of(const struct hardware_type *type, const struct host *h)
{
    return text_equal(type->name, h->inventory.hardware.type) &&
           text_equal(type->gpu_type, h->inventory.gpu_type);
}

static struct hardware_type *type_for(struct index *x, const struct host *h)
{
    VEC_EACH (type, &x->types)
        if (is_of(*type, h))
            return *type;
    struct hardware_type *type = alloc_array(1, sizeof *type);
    TEXT_COPY(type->name, h->inventory.hardware.type);
    TEXT_COPY(type->gpu_type, h->inventory.gpu_type);
    VEC_PUSH(&x->types, type);
    return type;
}

static void drop(struct index *x, struct hardware_type *type)
{
    size_t i = 0;
    while (x->types.items[i] != type)
        i++;
    VEC_REMOVE(&x->types, i);
    free(type);
}

void types_update(struct index *x, struct host *h)
{
    struct hardware_type *was = h->type;
    h->type = NULL;
    if (was)
        count(was, &h->totals, -1);
    if (host_serves(h) && h->rating.speed > 0) {
        struct policy_host v = host_view(h);
        h->totals =
            totals_of(&v.rating, v.total.of[RESOURCE_CPU], v.free.of[RESOURCE_CPU], v.gpus, v.gpus_free);
        h->type = was && is_of(was, h) ? was : type_for(x, h);
        count(h->type, &h->totals, 1);
    }
    if (was && !was->hosts)
        drop(x, was);
}

void types_free(struct index *x)
{
    VEC_EACH (type, &x->types)
        free(*type);
    VEC_FREE(&x->types);
}

static int commonest_first(const void *left, const void *right)
{
    const struct hardware_type *a = left, *b = right;
    if (a->hosts != b->hosts)
        return COMPARE(b->hosts, a->hosts);
    int order = text_compare_natural(a->name, b->name);
    return order ? order : text_compare_natural(a->gpu_type, b->gpu_type);
}

/* The rarest type that has a like one, by its accelerators, joins it. If there is none, the rarest goes. */
static void fold(struct hardware_type *types, size_t *n)
{
    for (size_t from = *n; from-- > 1;) {
        for (size_t to = from; to-- > 0;) {
            if (!text_equal(types[to].gpu_type, types[from].gpu_type))
                continue;
            types[to].name[0] = '\0';
            types[to].hosts += types[from].hosts;
            totals_add(&types[to].totals, &types[from].totals, 1);
            types[to].index = totals_index(&types[to].totals);
            vec_remove(types, n, from, sizeof *types);
            return;
        }
    }
    --*n;
}

size_t types_announce(const struct index *x, size_t max_bytes, struct announcement *a, struct arena *arena)
{
    if (!x->types.n)
        return 0;
    struct hardware_type *types = arena_array(arena, x->types.n, sizeof *types);
    struct announcement alone = {.types = types, .n_types = x->types.n};
    for (size_t i = 0; i < x->types.n; i++)
        types[i] = *x->types.items[i];
    sort(types, x->types.n, sizeof *types, commonest_first);
    while (alone.n_types > HARDWARE_TYPES_MAX ||
           (alone.n_types && announcement_bytes(&alone) > max_bytes / BUDGET_PARTS))
        fold(types, &alone.n_types);
    a->types = types;
    a->n_types = alone.n_types;
    return alone.n_types ? announcement_bytes(&alone) : 0;
}
