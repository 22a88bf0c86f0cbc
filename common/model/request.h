/* request.h: a demand, how many hosts must meet it, and which may. */
#pragma once

#include "common/model/bid.h"
#include "common/model/image.h"
#include "common/model/lease.h"

enum { LABELS_MAX = 64, COUNT_MAX = 1000, IMPLEMENTATIONS_MAX = 8 };

struct label {
    char text[2 * NAME_SIZE]; /* key=value */
};

enum purpose { PURPOSE_LEASE, PURPOSE_JOB, PURPOSE_OPEN_JOB, PURPOSE_COUNT };

struct implementation {
    char name[NAME_SIZE];
    struct demand demand;
    const struct label *labels;
    size_t n_labels;
};

struct request {
    struct demand demand;
    uint32_t count;
    const struct label *labels;
    size_t n_labels;
    bool proven;
    char policy[NAME_SIZE]; /* "" for the default. */
    enum purpose purpose;
    const struct implementation *implementations;
    size_t n_implementations;
    struct timing timing;
    const struct place *avoid;
    size_t n_avoid;
    enum image_format image;
    int64_t start_wall_ms; /* 0 for now. Hosts go by the demand's lead. */
    uint64_t start_key;    /* The same for each try of one request, while its lead shrinks. */
};

int label_check(const char *text, struct error *err);
parse_fn parse_label; /* struct label */

int request_check(const struct request *r, struct error *err);
/* The plain request for one of its implementations; or itself, if it has none of that number. */
struct request request_implemented(const struct request *r, size_t which);
/* Whether a host has every label asked for, and its name is not one to avoid. Each has the label host=NAME.
 */
bool request_selects(const struct request *r, const char *host, const struct label *labels, size_t n_labels);
/* Equal for requests that ask the same, whatever the order of their labels. Hosts store it. */
uint64_t request_digest(const struct request *r, const char *site);
