/* A replica goes to a host with as few of its fellows as will do: each search that fails lets in the next
 * most crowded hosts. A service places one replica at a time, so the counts are true. */
#include "snschedd/core/services/entry.h"

struct crowd {
    struct place place;
    uint32_t fellows;
};

static void count_on(struct map *crowds, const struct place *place)
{
    struct phrase key = phrase_of("%s/%s", place->site, place->host);
    struct crowd *c = map_get(crowds, key.text);
    if (!c)
        map_put(crowds, key.text, c = alloc_copy(&(struct crowd){*place, 0}, sizeof *c));
    c->fellows++;
}

void replica_spread(struct replica *r, struct query *q, struct arena *arena)
{
    const struct service_entry *e = r->service;
    struct map crowds = {0};
    VEC_EACH (other, &e->replicas) {
        const struct tracked_run *run = replica_run(*other);
        if (run && (steer_keeps(r) ? steer_keeps(*other) : (*other)->row.state <= REPLICA_READY))
            count_on(&crowds, &run->run.place);
    }
    /* The fault may have been the host's. */
    if (e->failures > 1 && e->shunned.host[0])
        count_on(&crowds, &e->shunned);
    struct request *request = arena_copy(arena, q->request, sizeof *request);
    struct place *avoid = arena_array(arena, crowds.n, sizeof *avoid);
    size_t cursor = 0;
    r->next_crowd = UINT32_MAX;
    for (const struct crowd *c; (c = map_next(&crowds, &cursor));) {
        if (c->fellows > r->crowd) {
            avoid[request->n_avoid++] = c->place;
            r->next_crowd = LESSER(r->next_crowd, c->fellows);
        }
    }
    map_free_all(&crowds);
    request->avoid = avoid;
    q->request = request;
    q->requires.known |= REQUIRES_SERVICES;
}

bool replica_spread_less(struct replica *r)
{
    r->crowd = r->next_crowd == UINT32_MAX ? 0 : r->next_crowd;
    return r->crowd;
}

void replica_refused(struct scheduler *s, struct replica *r, const char *why)
{
    if (r->row.state != REPLICA_QUEUED)
        return;
    if (!r->row.note[0])
        directory_note(s, r->service, "wait", "no host has room for %s: %s", r->row.job, why);
    TEXT_COPY(r->row.note, why);
    replica_wake(s, r);
}
