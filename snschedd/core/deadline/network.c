/* Schedulers announce the links that they own. A link that several claim is booked with each of them, and has
 * the least that any has free, so declaring it twice cannot double it. */
#include "snschedd/core/deadline/deadline.h"

static uint32_t number_of(struct network *n, const char *key, size_t next)
{
    const uint32_t *known = map_get(&n->numbers, key);
    uint32_t number = known ? *known : (uint32_t)next;
    if (!known)
        map_put(&n->numbers, key, alloc_copy(&number, sizeof number));
    return number;
}

static uint32_t site_number(struct network *n, const char *site)
{
    struct name name;
    TEXT_COPY(name.text, site);
    uint32_t number = number_of(n, site, n->sites.n);
    if (number == n->sites.n)
        VEC_PUSH(&n->sites, name);
    return number;
}

static void add_claims(struct network *n, const struct identity *owner, const struct site_link *site_links,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t near = site_number(n, owner->site), far = site_number(n, site_links[i].site);
        struct claim claim = {
            *owner,
            .edge = number_of(n, phrase_of("%u %u", LESSER(near, far), GREATER(near, far)).text, n->edges.n)};
        TEXT_COPY(claim.far, site_links[i].site);
        VEC_PUSH(&n->claims, claim);
        if (claim.edge == n->edges.n)
            VEC_PUSH(&n->edges, (struct edge){{near, far}, WIDTH_UNLIMITED});
    }
}

/* Where the claims of the next owner start. */
static size_t owner_end(const struct network *n, size_t first)
{
    size_t end = first;
    while (end < n->claims.n && identity_equal(&n->claims.items[end].owner, &n->claims.items[first].owner))
        end++;
    return end;
}

static void hear_free(struct task *t, size_t first, const struct answer *a)
{
    struct network *n = &t->hunt->network;
    if (!a || a->outcome != OUTCOME_DONE) {
        task_note_unreachable(t, n->claims.items[first].owner.site);
        return;
    }
    t->contended |= a->placement.contended;
    for (size_t i = first, end = owner_end(n, first); i < end; i++)
        for (size_t k = 0; k < a->links.n_site_links; k++)
            if (text_equal(a->links.site_links[k].site, n->claims.items[i].far))
                n->claims.items[i].free = a->links.site_links[k].bandwidth;
}

static void find_paths(struct task *t)
{
    struct network *n = &t->hunt->network;
    /* First with every link unlimited, to tell a site that is cut off for now from one that no link joins. */
    n->paths = paths_create(n->sites.n, n->edges.items, n->edges.n);
    paths_search(&n->paths, 0);
    for (size_t i = 0; i < n->sites.n; i++) {
        if (!n->paths.to[i].width) {
            free(map_get(&n->numbers, n->sites.items[i].text));
            map_remove(&n->numbers, n->sites.items[i].text);
        }
    }
    VEC_EACH (claim, &n->claims)
        n->edges.items[claim->edge].free = LESSER(n->edges.items[claim->edge].free, claim->free);
    paths_search(&n->paths, 0);
    t->hunt->surveyed(t);
}

void network_survey(struct task *t, step_fn *then)
{
    struct scheduler *s = t->scheduler;
    struct network *n = &t->hunt->network;
    const struct timing *timing = &t->request.timing;
    if (!timing->input_bytes) {
        then(t);
        return;
    }
    site_number(n, timing->input_site[0] ? timing->input_site : s->node->settings.self.site);
    add_claims(n, &s->node->settings.self, s->settings.site_links, s->settings.n_site_links);
    VEC_EACH (e, &s->table.entries)
        if (!entry_is_gateway(*e))
            add_claims(n, &(*e)->notice->origin, (*e)->notice->site_links, (*e)->notice->n_site_links);
    t->hunt->surveyed = then;
    task_round(t, hear_free, find_paths);
    for (size_t i = 0; i < n->claims.n; i = owner_end(n, i))
        bookings_ask(t, &n->claims.items[i].owner, (struct query){.op = OP_LINKS}, i);
    task_wait(t);
}

const char *network_route(struct task *t, struct proposal *p)
{
    const struct network *n = &t->hunt->network;
    const uint32_t *site = map_get(&n->numbers, p->place.site);
    p->bandwidth = p->n_path = 0;
    if (!t->request.timing.input_bytes || (site && *site == 0))
        return NULL;
    const struct reach *to = n->paths.to;
    if (!site || to[*site].hops >= PATH_SITES_MAX)
        return "no_link";
    if (!to[*site].width)
        return "bandwidth";
    p->bandwidth = to[*site].width;
    p->n_path = to[*site].hops + 1;
    struct name *path = arena_array(&t->hunt->arena, p->n_path, sizeof *path);
    for (size_t i = p->n_path, at = *site; i-- > 0; at = to[at].previous)
        path[i] = n->sites.items[at];
    p->path = path;
    return NULL;
}

void network_take(struct network *n, const char *site)
{
    const uint32_t *number = map_get(&n->numbers, site);
    for (uint32_t at = number ? *number : 0; at; at = n->paths.to[at].previous)
        VEC_EACH (claim, &n->claims)
            claim->taken |= claim->edge == n->paths.to[at].edge;
}

void network_tell(struct task *t, enum op op)
{
    const struct hunt *h = t->hunt;
    const struct network *n = &h->network;
    for (size_t first = 0, end; first < n->claims.n; first = end) {
        VEC(struct site_link) site_links = {0};
        end = owner_end(n, first);
        for (const struct claim *claim = n->claims.items + first; claim != n->claims.items + end; claim++) {
            if (!claim->taken)
                continue;
            VEC_PUSH(&site_links, (struct site_link){.bandwidth = h->chosen->bandwidth});
            TEXT_COPY(site_links.items[site_links.n - 1].site, claim->far);
        }
        if (site_links.n)
            bookings_ask(t, &n->claims.items[first].owner,
                         (struct query){.op = op,
                                        .request = &h->request,
                                        .ticket = &t->ticket,
                                        .link_hold.members = &h->chosen->place,
                                        .link_hold.n_members = 1,
                                        .link_hold.site_links = site_links.items,
                                        .link_hold.n_site_links = site_links.n},
                         first);
        VEC_FREE(&site_links);
    }
}

void network_hear(struct task *t, size_t index, const struct answer *a)
{
    (void)index;
    task_note_trouble(t, a);
    t->hunt->network.failed |= !a || a->outcome != OUTCOME_DONE;
}

void network_clear(struct network *n)
{
    VEC_FREE(&n->sites);
    VEC_FREE(&n->claims);
    VEC_FREE(&n->edges);
    paths_free(&n->paths);
    map_free_all(&n->numbers);
}
