#include "common/model/site_state.h"

#include <inttypes.h>

#include "common/base/alloc.h"

struct known_host *known_host_create(const struct host_record *r, int64_t now_ms)
{
    struct known_host k = {*r, now_ms - r->age_ms};
    k.record.holdings = alloc_copy(r->holdings, r->n_holdings * sizeof *r->holdings);
    k.record.audit.tallies = alloc_copy(r->audit.tallies, r->audit.n_tallies * sizeof *r->audit.tallies);
    k.record.audit.open = alloc_copy(r->audit.open, r->audit.n_open * sizeof *r->audit.open);
    return alloc_copy(&k, sizeof k);
}

void known_host_destroy(struct known_host *k)
{
    if (!k)
        return;
    free((void *)k->record.holdings);
    free((void *)k->record.audit.tallies);
    free((void *)k->record.audit.open);
    free(k);
}

void known_hosts_free(struct map *all)
{
    size_t cursor = 0;
    for (struct known_host *k; (k = map_next(all, &cursor));)
        known_host_destroy(k);
    map_free(all);
}

bool known_host_is_older(const struct known_host *k, const struct host_record *r, int64_t now_ms)
{
    if (!k)
        return true;
    if (text_equal(k->record.gateway, r->gateway) && k->record.incarnation == r->incarnation)
        return k->record.sequence < r->sequence;
    int64_t lead_ms = (r->forgotten - k->record.forgotten) * FORGOTTEN_LEAD_MS;
    return k->heard_ms <= now_ms - r->age_ms + lead_ms;
}

bool known_host_is_spent(const struct known_host *k, int64_t now_ms)
{
    for (size_t i = 0; i < k->record.n_holdings; i++)
        if (k->heard_ms + k->record.holdings[i].left_ms > now_ms)
            return false;
    return now_ms - k->heard_ms > AUDIT_DAYS * DAY_MS;
}

struct phrase host_key(const char *host, uint64_t audit_id)
{
    return phrase_of("%s/%" PRIx64, host, audit_id);
}

struct host_record known_host_record(const struct known_host *k, int64_t now_ms)
{
    struct host_record r = k->record;
    r.age_ms = LESSER(now_ms - k->heard_ms, 3650 * DAY_MS);
    return r;
}

struct phrase host_record_key(const struct host_record *r)
{
    return r->host[0] ? host_key(r->host, r->audit.id) : phrase_of("@%s", r->gateway);
}
