/* lease.h: a granted request on one host, as it is told to others. Plain values. */
#pragma once

#include "common/model/demand.h"
#include "common/model/identity.h"

#define HOLD_MS (10 * SECOND_MS)
#define REMEMBER_MS DAY_MS
/* By then every host that is running has had time to find a restarted gateway. */
#define REBUILD_MS (20 * SECOND_MS)

enum { CGROUP_SIZE = 256, TERM_MAX = INT32_MAX };

enum lease_state { LEASE_GONE, LEASE_HELD, LEASE_ACTIVE, LEASE_EXPIRED, LEASE_RELEASED, LEASE_STATE_COUNT };
enum cut { CUT_NONE, CUT_SHRUNK, CUT_RECLAIMED, CUT_DRAINED = 310, CUT_COUNT };
enum verdict { VERDICT_PENDING, VERDICT_KEPT, VERDICT_BROKEN, VERDICT_UNKNOWN, VERDICT_COUNT };

struct place {
    char site[NAME_SIZE];
    char host[NAME_SIZE];
    bool proven;
    uint64_t gpu_mask;
};

struct ticket {
    char id[NAME_SIZE];
    char owner[OWNER_SIZE];
    uint64_t attempt;
    uint32_t term;
    uint64_t digest;
    uint32_t count;
};

struct lease {
    struct ticket ticket;
    struct place place;
    enum lease_state state;
    struct demand demand;
    int64_t left_ms;
    enum verdict verdict;
    double delivered;
    bool silent;
    struct amounts growth;
    uint32_t gpu_growth;
    int64_t idle_ms;
    enum cut cut;
    bool for_job;          /* Releasing it stops the job or the replica that runs under it. */
    char doubt[NAME_SIZE]; /* Before it starts: why its promise has become unlikely, or "". */
};

struct store_key {
    char text[256];
};

const char *lease_state_name(enum lease_state state);
const char *verdict_name(enum verdict verdict);
/* NULL for none. */
const char *cut_name(enum cut cut);
bool lease_has_ended(enum lease_state state);
bool place_equal(const struct place *a, const struct place *b);
bool ticket_same_id(const struct ticket *a, const struct ticket *b);
/* Whatever their terms. */
bool ticket_same_grant(const struct ticket *a, const struct ticket *b);
/* KIND/OWNER/ID/ATTEMPT */
struct store_key ticket_key(const char *kind, const struct ticket *t);

int cgroup_check(const char *path, struct error *err);
