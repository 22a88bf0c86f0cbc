/* The site's verdicts. Hosts judge their own promises. Those of a host that is lost count as broken, until it
 * is back and says how they went. */
#include "gnaggd/core/state.h"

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

void audits_free(struct host *h)
{
    free((void *)h->audit.tallies);
    free((void *)h->audit.open);
}

bool audits_take(struct host *h, const struct audit *audit)
{
    bool more_broken = broken_in(audit) > broken_in(&h->audit);
    audits_free(h);
    h->audit = (struct audit){.confidence = audit->confidence,
                              .n_tallies = audit->n_tallies,
                              .n_open = audit->n_open,
                              .id = audit->id};
    h->audit.tallies = copy_of(audit->tallies, &h->audit.n_tallies);
    h->audit.open = copy_of(audit->open, &h->audit.n_open);
    return more_broken;
}

struct tallies audits_open(const struct host *h)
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

void audits_note_silence(struct host *h)
{
    struct tallies open = audits_open(h);
    free((void *)h->audit.open);
    h->audit.open = alloc_copy(open.items, open.n * sizeof *open.items);
    h->audit.n_open = open.n;
}

static void visit_one(const struct gateway *g, const char *host, const struct audit *stored, bool lost,
                      audit_fn *visit, void *context)
{
    struct tallies all = {0};
    tallies_add(&all, stored->tallies, stored->n_tallies);
    tallies_add(&all, stored->open, lost ? stored->n_open : 0);
    struct audit audit = {
        .confidence = stored->confidence, .tallies = all.items, .n_tallies = all.n, .id = stored->id};
    TEXT_COPY(audit.site, g->node->settings.self.site);
    TEXT_COPY(audit.host, host);
    visit(context, &audit);
}

void audits_each(const struct gateway *g, audit_fn *visit, void *context)
{
    VEC_EACH (h, &g->index.hosts)
        if ((*h)->state != HOST_UNKNOWN)
            visit_one(g, (*h)->name, &(*h)->audit, (*h)->state == HOST_LOST, visit, context);
    absent_list absent = site_state_absent(g);
    VEC_EACH (a, &absent)
        visit_one(g, a->known->record.host, &a->known->record.audit, a->state == HOST_LOST, visit, context);
    VEC_FREE(&absent);
}
