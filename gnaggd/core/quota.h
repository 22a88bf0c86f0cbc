/* quota.h: how much each user, and each site's users together, hold here and may hold. */
#pragma once

#include "gnaggd/core/gateway.h"

/* What leases take, in total. */
struct usage {
    struct amounts amounts;
    uint64_t gpus, leases;
};

/* What is idle is a part of what is held, and is only shown. */
enum charge { CHARGE_HELD, CHARGE_ASKED, CHARGE_ASKED_ELSEWHERE, CHARGE_IDLE, CHARGE_COUNT };

struct account {
    char who[OWNER_SIZE];
    struct usage of[CHARGE_COUNT];
};

struct quotas {
    const struct gateway_settings *settings;
    const char *site;
    struct map usage;   /* Of struct account, by owner and by site. */
    size_t bookings;    /* How many of the leases that are charged had yet to start. */
    bool asked_changed; /* The schedulers have yet to hear of a change to what is asked for. */
};

/* A job counts with the CPU that it asked for, and without any as a core. */
struct usage usage_of(const struct demand *d, bool for_job);
struct usage usage_add(struct usage a, struct usage b);
bool usage_is_zero(const struct usage *u);
/* With what a renewal that is being held would add. Without one, a lease that has ended takes nothing. */
struct usage usage_of_lease(const struct lease *lease);
/* That of a user, or of a site for all its users; NULL for none. */
const struct quota *quota_of(const struct quotas *q, const char *who);
/* Whether a quota limits the owner, alone or with the others of their site. */
bool quota_applies(const struct quotas *q, const char *owner);
/* Whether the user is of another organisation, and no quota lets them in. */
bool quota_is_guest(const struct quotas *q, const struct identity *user);
void quota_charge(struct quotas *q, enum charge kind, const char *owner, struct usage each, int64_t hosts);
/* On how many more hosts `who`, a user or a site, may have this, up to COUNT_MAX. `held` stands for what they
 * hold, unless it is NULL. */
uint32_t quota_hosts(const struct quotas *q, const char *who, const struct usage *held, struct usage each,
                     bool with_asked);
/* The same for `owner` and their site together, as if all that they hold were held at one time. */
uint32_t quota_allows(const struct quotas *q, const char *owner, struct usage each, bool with_asked);
