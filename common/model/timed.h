/* timed.h: what is said and stored about tasks with deadlines, beyond bids. The .proto files explain each
 * field. */
#pragma once

#include "common/model/bid.h"
#include "common/model/identity.h"
#include "common/model/lease.h"

/* The name that a query about such a task has in `requires`. */

enum { SITE_LINKS_MAX = 256, PATH_SITES_MAX = 64 };

/* A link from the site that owns it. */
struct site_link {
    char site[NAME_SIZE];
    uint64_t bandwidth;
};

struct proposal {
    struct place place;
    struct candidate_bid candidate_bid;
    char refusal[NAME_SIZE];
    bool candidate, chosen;
    double site_score, score;
    uint64_t bandwidth;
    const struct name *path;
    size_t n_path;
};

/* A lease's part in its host's schedule. `due_at` is 0 for a lease without a deadline. */
struct schedule_entry {
    int64_t ready_at, due_at, left_ms, settled_at;
    uint64_t capacity;
    struct load_sum added;
};

struct booking {
    struct ticket ticket;
    struct place place;
    const struct site_link *site_links;
    size_t n_site_links;
    int64_t transfer_ms;
};
