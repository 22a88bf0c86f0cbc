/* shares.h: what each user, and each site's users together, have had of late, set against their shares. Use
 * counts for half as much after a week. Zero is empty. */
#pragma once

#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/model/queueing.h"

struct share_account {
    char who[OWNER_SIZE];       /* USER@SITE, or SITE. */
    struct share_account *site; /* NULL for a site's own. */
    double share;
    double used_core_ms; /* As of `at_ms`. */
    double cores;        /* Held now. */
    int64_t at_ms;
};

struct shares {
    struct map accounts, sites; /* Apart, since a peer may name an owner that is also a site. */
};

/* It is opened with a share of 1 if need be, and lasts until shares_collect() forgets it. */
struct share_account *shares_account(struct shares *s, const char *owner, int64_t now_ms);
/* The user holds so many cores more from now on, or fewer. */
void share_hold(struct share_account *user, double cores, int64_t now_ms);
/* The lower goes first. What is held counts an hour ahead, so that room which comes free all at once is
 * shared out, and does not all go to whoever is a little behind. */
double share_standing(const struct share_account *a, int64_t now_ms);
/* The same without what is held. */
double share_used(const struct share_account *a, int64_t now_ms);
/* Negative if `a` goes before `b`: sites are compared first, and then users of one site. */
int share_compare(const struct share_account *a, const struct share_account *b, int64_t now_ms);
/* The use as it counts `age_ms` later. */
struct share_use share_use_aged(struct share_use use, int64_t age_ms);
/* Takes a use, unless the account has more already. */
void shares_restore(struct shares *s, const struct share_use *use, int64_t now_ms);
typedef VEC(struct share_use) share_use_list;
/* The uses that have grown since `since_ms`. A user who has next to no use left, and no `waiting` entry, is
 * forgotten, and listed with a use of 0. `waiting` may be NULL. The caller frees the list. */
share_use_list shares_collect(struct shares *s, const struct map *waiting, int64_t since_ms, int64_t now_ms);
void shares_free(struct shares *s);

/* What a demand counts as on a host of that size: the host's cores, times the largest part that it takes of
 * any resource. */
double share_dominant_cores(const struct demand *d, struct amounts total, uint32_t gpus);
