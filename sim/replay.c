#include "sim/replay.h"

#include <math.h>

#include "common/base/alloc.h"
#include "common/base/map.h"
#include "common/method/quote/total.h"
#include "common/os/times.h"

static void assign_sites(struct replay *r)
{
    SCOPED(map_free) struct map first_of_site = {0};
    for (size_t i = 0; i < r->trace->n_nodes; i++) {
        const char *name = r->trace->nodes[i].site;
        const struct replay_host *first = map_get(&first_of_site, name);
        if (!first)
            map_put(&first_of_site, name, &r->hosts[i]);
        r->hosts[i].site = r->options.sites ? i % r->options.sites : first ? first->site : r->n_sites;
        r->n_sites = GREATER(r->n_sites, r->hosts[i].site + 1);
    }
}

struct replay *replay_create(const struct trace *t, const struct replay_options *options)
{
    struct replay *r = alloc_array(1, sizeof *r);
    *r = (struct replay){t, *options, alloc_array(t->n_nodes, sizeof *r->hosts), .pooled_slot = NEVER};
    assign_sites(r);
    r->errors = alloc_array(r->n_sites, sizeof *r->errors);
    for (size_t i = 0; i < t->n_nodes; i++) {
        r->hosts[i].quoter = quoter_create(options->method);
        r->hosts[i].errors = &r->errors[r->hosts[i].site];
    }
    return r;
}

void replay_destroy(struct replay *r)
{
    for (size_t i = 0; i < r->trace->n_nodes; i++)
        quoter_destroy(r->hosts[i].quoter);
    for (size_t site = 0; site < r->n_sites; site++)
        error_table_free(&r->errors[site]);
    free(r->errors);
    free(r->hosts);
    free(r);
}

static struct quote_host host_before(const struct trace *t, const struct trace_node *node, int64_t slot)
{
    struct quote_host host = {.size = node->size, .change = clock_change_near(slot * t->slot_s * SECOND_MS)};
    EACH_RESOURCE (r) {
        host.past[r] =
            series_slice(trace_series(t, node, r), slot - HISTORY_MS / SECOND_MS / t->slot_s, slot);
        host.now.of[r] = amount_from_slot(series_at(host.past[r], slot - 1));
    }
    return host;
}

static void pool(struct replay *r, int64_t slot)
{
    for (size_t site = 0; site < r->n_sites; site++)
        error_table_free(&r->errors[site]);
    for (size_t i = 0; i < r->trace->n_nodes; i++) {
        struct quote_host host = host_before(r->trace, &r->trace->nodes[i], slot);
        struct error_table part =
            quoter_errors_for(r->hosts[i].quoter, &host, r->options.terms, r->options.n_terms);
        error_table_add(&r->errors[r->hosts[i].site], &part);
        error_table_free(&part);
    }
    r->pooled_slot = slot;
}

void replay_seek(struct replay *r, int64_t time_s)
{
    int64_t hour_slot = (time_s - time_s % (HOUR_MS / SECOND_MS)) / r->trace->slot_s;
    if (hour_slot != r->pooled_slot)
        pool(r, hour_slot);
    r->slot = time_s / r->trace->slot_s;
    for (size_t i = 0; i < r->trace->n_nodes; i++)
        r->hosts[i].host = host_before(r->trace, &r->trace->nodes[i], r->slot);
}

struct quote replay_quote(const struct replay *r, size_t host, const struct quote_terms *terms)
{
    const struct replay_host *h = &r->hosts[host];
    return quoter_quote(h->quoter, &h->host, h->errors, terms);
}

uint64_t replay_quote_pool(const struct replay *r, enum resource resource, const struct quote_terms *terms)
{
    SCOPED(total_free) struct total total = {0};
    struct quote_host pool = {0};
    for (const struct replay_host *h = r->hosts; h < r->hosts + r->trace->n_nodes; h++) {
        if (isnan(series_at(h->host.past[resource], r->slot - 1)))
            continue;
        total_add(&total, h->host.past[resource]);
        pool.size = amounts_add(pool.size, h->host.size);
        pool.change = h->host.change;
    }
    pool.past[resource] = total.series;
    struct quoter *quoter = quoter_create(r->options.method);
    uint64_t mean = total.series.n ? quoter_mean(quoter, &pool, resource, terms) : 0;
    quoter_destroy(quoter);
    return mean;
}
