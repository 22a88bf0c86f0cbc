#include "common/wire/reply.h"

#include <string.h>

void reply_free(struct reply *r)
{
    VEC_EACH (packet, &r->packets)
        packet_drop(*packet);
    VEC_FREE(&r->alerts);
    VEC_FREE(&r->hours);
    VEC_FREE(&r->edges);
    VEC_FREE(&r->choices);
    VEC_FREE(&r->templates);
    VEC_FREE(&r->accounts);
    VEC_FREE(&r->storage);
    VEC_FREE(&r->acts);
    VEC_FREE(&r->cpu_uses);
    VEC_FREE(&r->proposals);
    VEC_FREE(&r->services);
    void *lists[] = {r->places.items,   r->hosts.items,  r->leases.items,   r->audits.items,
                     r->slots.items,    r->sites.items,  r->censuses.items, r->schedulers.items,
                     r->packets.items,  r->jobs.items,   r->runs.items,     r->regions.items,
                     r->children.items, r->parents.items};
    for (size_t i = 0; i < LENGTH(lists); i++)
        free(lists[i]);
    *r = (struct reply){0};
}

#define JOIN(list, of, member)                    \
    for (size_t i = 0; i < a->of.n_##member; i++) \
    VEC_PUSH(&r->list, a->of.member[i])

static void add_hours(struct reply *r, const struct calendar_answer *part)
{
    for (size_t i = 0; i < part->n_hours; i++) {
        if (i == r->hours.n)
            VEC_PUSH(&r->hours, (struct calendar_hour){0});
        calendar_hour_add(&r->hours.items[i], &part->hours[i]);
    }
}

void reply_join(struct reply *r, struct packet *part)
{
    const struct answer *a = part->m.answer;
    VEC_PUSH(&r->packets, packet_hold(part));
    JOIN(places, placement, places);
    JOIN(hosts, hosts, rows);
    JOIN(leases, leases, rows);
    JOIN(audits, audit, rows);
    JOIN(slots, export, slots);
    JOIN(sites, groups, sites);
    JOIN(censuses, status, censuses);
    JOIN(alerts, status, alerts);
    JOIN(edges, status, edges);
    JOIN(schedulers, status, schedulers);
    JOIN(jobs, jobs, rows);
    JOIN(runs, jobs, runs);
    JOIN(choices, explain, choices);
    JOIN(templates, catalog, templates);
    JOIN(accounts, usage, accounts);
    JOIN(storage, usage, storage);
    JOIN(cpu_uses, usage, cpu_uses);
    JOIN(acts, activity, acts);
    JOIN(proposals, placement, proposals);
    JOIN(services, services, rows);
    r->reasoning = a->explain.reasoning ? a->explain.reasoning : r->reasoning;
    JOIN(regions, groups, regions);
    JOIN(children, status, children);
    JOIN(parents, status, parents);
    r->explanation = a->explain.explanation ? a->explain.explanation : r->explanation;
    add_hours(r, &a->calendar);
    r->finishes = a->audit.finishes ? a->audit.finishes : r->finishes;
    r->count += a->queue.count;
    r->last = *a;
}

void reply_keep_idle(struct reply *r)
{
    size_t kept = 0;
    VEC_EACH (l, &r->leases)
        if (l->idle_ms || l->cut)
            r->leases.items[kept++] = *l;
    r->leases.n = kept;
}

int compare_names(const char *site_a, const char *name_a, const char *site_b, const char *name_b)
{
    int order = text_compare_natural(site_a, site_b);
    return order ? order : text_compare_natural(name_a, name_b);
}

/* Each order puts the best of several rows for one thing first, and returns 1 or -1 only between those. */
static int host_order(const void *left, const void *right)
{
    const struct host_row *a = left, *b = right;
    int order = compare_names(a->site, a->name, b->site, b->name);
    return order ? 2 * COMPARE(order, 0) : COMPARE(a->state, b->state);
}

static int lease_order(const void *left, const void *right)
{
    const struct lease *a = left, *b = right;
    int order = compare_names(a->ticket.owner, a->ticket.id, b->ticket.owner, b->ticket.id);
    order = order ? order : compare_names(a->place.site, a->place.host, b->place.site, b->place.host);
    order = order ? order : COMPARE(a->ticket.attempt, b->ticket.attempt);
    return order ? 2 * COMPARE(order, 0) : COMPARE(a->silent, b->silent);
}

static uint64_t promises_in(const struct audit *audit)
{
    uint64_t count = 0;
    for (size_t i = 0; i < audit->n_tallies; i++)
        count += (uint64_t)audit->tallies[i].kept + audit->tallies[i].broken + audit->tallies[i].unknown;
    return count;
}

static int audit_order(const void *left, const void *right)
{
    const struct audit *a = left, *b = right;
    int order = compare_names(a->site, a->host, b->site, b->host);
    order = order ? order : COMPARE(a->id, b->id);
    return order ? 2 * COMPARE(order, 0) : COMPARE(promises_in(b), promises_in(a));
}

static int site_order(const void *left, const void *right)
{
    const struct site_row *a = left, *b = right;
    int order = compare_names(a->gateway.site, a->gateway.name, b->gateway.site, b->gateway.name);
    return order ? 2 * COMPARE(order, 0) : COMPARE(b->reachable, a->reachable);
}

static int run_order(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    if (a->index != b->index)
        return COMPARE(a->index, b->index);
    return a->round != b->round ? COMPARE(a->round, b->round) : COMPARE(a->rank, b->rank);
}

static int template_order(const void *left, const void *right)
{
    return text_compare_natural(((const struct template_row *)left)->name,
                                ((const struct template_row *)right)->name);
}

/* Each site's total stands before its users. */
static int account_order(const void *left, const void *right)
{
    const struct account_row *a = left, *b = right;
    int order = compare_names(a->gateway.site, a->gateway.name, b->gateway.site, b->gateway.name);
    const char *site_a = owner_site(a->who), *site_b = owner_site(b->who);
    return order ? order
                 : compare_names(site_a[0] ? site_a : a->who, site_a[0] ? a->who : "",
                                 site_b[0] ? site_b : b->who, site_b[0] ? b->who : "");
}

static void sort_unique(void *items, size_t *n, size_t size, int (*order)(const void *, const void *))
{
    char *bytes = items;
    size_t kept = LESSER(*n, 1);
    sort(items, *n, size, order);
    for (size_t i = 1; i < *n; i++)
        if (abs(order(bytes + (kept - 1) * size, bytes + i * size)) > 1)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    *n = kept;
}

#define SORT_UNIQUE(v, order) sort_unique((v)->items, &(v)->n, sizeof *(v)->items, order)

void reply_settle(struct reply *r)
{
    SORT_UNIQUE(&r->hosts, host_order);
    SORT_UNIQUE(&r->leases, lease_order);
    SORT_UNIQUE(&r->audits, audit_order);
    SORT_UNIQUE(&r->sites, site_order);
    SORT_UNIQUE(&r->regions, site_order);
    VEC_SORT(&r->runs, run_order);
    VEC_SORT(&r->templates, template_order);
    VEC_SORT(&r->accounts, account_order);
}
