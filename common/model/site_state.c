#include "common/model/site_state.h"

#include "common/base/alloc.h"

struct known_host *known_host_create(const struct host_record *r, int64_t now_ms)
{
    struct known_host k = {*r, now_ms - r->age_ms};
    k.record.holdings = alloc_copy(r->holdings, r->n_holdings * sizeof *r->holdings);
    return alloc_copy(&k, sizeof k);
}

void known_host_destroy(struct known_host *k)
{
    if (k)
        free((void *)k->record.holdings);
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
    return k->heard_ms <= now_ms - r->age_ms;
}

struct host_record known_host_record(const struct known_host *k, int64_t now_ms)
{
    struct host_record r = k->record;
    r.age_ms = LESSER(now_ms - k->heard_ms, 3650 * DAY_MS);
    return r;
}

struct phrase host_record_key(const struct host_record *r)
{
    return r->host[0] ? phrase_of("%s", r->host) : phrase_of("@%s", r->gateway);
}
