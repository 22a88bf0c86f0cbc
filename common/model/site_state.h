/* site_state.h: what a site's gateways leave with its schedulers. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/map.h"
#include "common/model/lease.h"
#include "common/model/queueing.h"
#include "common/model/report.h"

enum { HOLDINGS_MAX = 2048 };

struct holding {
    char owner[OWNER_SIZE];
    struct amounts amounts;
    uint64_t gpus, leases;
    int64_t left_ms, lead_ms;
    int64_t lease_ms; /* For a hold, which lapses sooner: until its lease would end. */
};

struct host_record {
    char host[NAME_SIZE], gateway[NAME_SIZE];
    uint64_t incarnation, sequence;
    int64_t age_ms;
    const struct holding *holdings;
    size_t n_holdings;
    int64_t stored_wall_ms;
    struct audit audit;
    bool lost, forgotten;
    int64_t leased_ms;
};

struct site_state {
    const struct host_record *hosts;
    size_t n_hosts;
    const struct host_record *asked;
    const struct share_use *uses;
    size_t n_uses;
    const struct cpu_use *cpu_uses;
    size_t n_cpu_uses;
};

/* A record as a gateway or a scheduler keeps it. It owns the lists. */
struct known_host {
    struct host_record record;
    int64_t heard_ms; /* On the keeper's clock. */
};

struct known_host *known_host_create(const struct host_record *r, int64_t now_ms);
/* Takes NULL. */
void known_host_destroy(struct known_host *k);
void known_hosts_free(struct map *all);
/* Forgetting a host does not make its record younger, and ages differ by the time that they travel. So only
 * what is heard this much later replaces the record of a forgotten host. */
#define FORGOTTEN_LEAD_MS SECOND_MS
/* Whether `r`, which has just come, is to replace `k`. That may be NULL. */
bool known_host_is_older(const struct known_host *k, const struct host_record *r, int64_t now_ms);
/* With its present age. It borrows from `k`. */
struct host_record known_host_record(const struct known_host *k, int64_t now_ms);
/* Whether nothing in it counts any more. */
bool known_host_is_spent(const struct known_host *k, int64_t now_ms);
struct phrase host_key(const char *host, uint64_t audit_id);
/* That of its host, or for what a gateway has asked a key that is no host's. */
struct phrase host_record_key(const struct host_record *r);
