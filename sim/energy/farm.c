#include "sim/energy/farm.h"

static uint32_t *bucket_of(struct farm *f, const struct farm_server *s)
{
    const struct farm_kind *kind = &f->kinds[s->kind];
    return &kind->buckets[s->gpus_free * kind->buckets_per_gpu + s->free.of[RESOURCE_CPU] / 1000];
}

static void unlist(struct farm *f, uint32_t server)
{
    struct farm_server *s = &f->servers[server];
    if (f->tree)
        return;
    *(s->previous == NO_SERVER ? bucket_of(f, s) : &f->servers[s->previous].next) = s->next;
    if (s->next != NO_SERVER)
        f->servers[s->next].previous = s->previous;
}

static void refit(struct farm *f, uint32_t server)
{
    const struct farm_server *s = &f->servers[server];
    uint64_t cpu = s->free.of[RESOURCE_CPU];
    size_t at = f->leaves + server;
    f->tree[at] = (struct farm_most){cpu, s->gpus_free ? cpu : 0, s->free.of[RESOURCE_MEMORY], s->gpus_free};
    while (at /= 2) {
        const struct farm_most *a = &f->tree[2 * at], *b = a + 1;
        f->tree[at] =
            (struct farm_most){GREATER(a->cpu, b->cpu), GREATER(a->cpu_beside_gpu, b->cpu_beside_gpu),
                               GREATER(a->memory, b->memory), GREATER(a->gpus, b->gpus)};
    }
}

static void list(struct farm *f, uint32_t server)
{
    if (f->tree) {
        refit(f, server);
        return;
    }
    struct farm_server *s = &f->servers[server];
    s->previous = NO_SERVER;
    s->next = *bucket_of(f, s);
    if (s->next != NO_SERVER)
        f->servers[s->next].previous = server;
    *bucket_of(f, s) = server;
}

static void add_kind(struct farm *f, const struct server_kind *from)
{
    const struct inventory *has = &from->inventory;
    uint32_t number = (uint32_t)f->n_kinds++, first = number ? f->kinds[number - 1].end : 0;
    uint64_t cpu = has->total.of[RESOURCE_CPU];
    struct farm_kind *kind = &f->kinds[number];
    struct hardware_type *type = &f->types[number];
    *kind = (struct farm_kind){
        .empty = {.total = has->total, .gpus = has->gpus, .rating = rating_of(has), .type = type},
        .first = first,
        .end = first + (uint32_t)from->servers,
        .buckets_per_gpu = cpu / 1000 + 1};
    size_t buckets = kind->buckets_per_gpu * (has->gpus + 1);
    kind->buckets = alloc_array(buckets, sizeof *kind->buckets);
    for (size_t i = 0; i < buckets; i++)
        kind->buckets[i] = NO_SERVER;
    for (uint32_t i = kind->end; i-- > first;) {
        f->servers[i] = (struct farm_server){.free = has->total, .gpus_free = has->gpus, .kind = number};
        list(f, i);
    }
    struct totals one = totals_of(&kind->empty.rating, cpu, cpu, has->gpus, has->gpus);
    TEXT_COPY(type->name, has->hardware.type);
    TEXT_COPY(type->gpu_type, has->gpu_type);
    type->hosts = (uint32_t)from->servers;
    totals_add(&type->totals, &one, type->hosts);
}

struct farm farm_create(const struct data_center *e, bool first_fit)
{
    struct farm f = {.leaves = 1,
                     .kinds = alloc_array(e->kinds.n, sizeof *f.kinds),
                     .types = alloc_array(e->kinds.n, sizeof *f.types),
                     .servers = alloc_array(data_center_servers(e), sizeof *f.servers)};
    while (f.leaves < data_center_servers(e))
        f.leaves *= 2;
    f.tree = first_fit ? alloc_array(2 * f.leaves, sizeof *f.tree) : NULL;
    VEC_EACH (kind, &e->kinds)
        add_kind(&f, kind);
    farm_assess(&f);
    return f;
}

void farm_free(struct farm *f)
{
    for (size_t i = 0; i < f->n_kinds; i++)
        free(f->kinds[i].buckets);
    free(f->kinds);
    free(f->types);
    free(f->servers);
    free(f->tree);
    VEC_FREE(&f->leads);
}

bool farm_fits(const struct farm *f, uint32_t server, const struct demand *d)
{
    return f->servers[server].gpus_free >= d->gpus && amounts_cover(f->servers[server].free, d->amounts);
}

void farm_take(struct farm *f, uint32_t server, const struct demand *d)
{
    struct farm_server *s = &f->servers[server];
    unlist(f, server);
    s->free = amounts_less(s->free, d->amounts);
    s->gpus_free -= d->gpus;
    list(f, server);
    hardware_type_pass(&f->types[s->kind], (double)d->amounts.of[RESOURCE_CPU] / 1000, d->gpus);
}

void farm_give(struct farm *f, uint32_t server, const struct demand *d)
{
    struct farm_server *s = &f->servers[server];
    unlist(f, server);
    s->free = amounts_add(s->free, d->amounts);
    s->gpus_free += d->gpus;
    list(f, server);
    f->types[s->kind].totals.cores_free += (double)d->amounts.of[RESOURCE_CPU] / 1000;
    f->types[s->kind].totals.gpus_free += d->gpus;
}

void farm_assess(struct farm *f)
{
    for (size_t i = 0; i < f->n_kinds; i++)
        f->types[i].index = totals_index(&f->types[i].totals);
}
