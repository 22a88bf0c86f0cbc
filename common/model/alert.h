/* alert.h: what an operator should know of, and the readings that it is told from. */
#pragma once

#include "common/base/vec.h"
#include "common/model/identity.h"

#define CERTIFICATE_NOTICE_MS (30 * DAY_MS)

/* What a daemon's shell measures about the daemon itself. Zero is unknown. */
struct vitals {
    int64_t certificate_wall_ms, https_wall_ms; /* When each chain expires. */
    uint64_t disk_free, disk_size;              /* Where it keeps its state, or else its log. */
    bool cannot_store;
    char damaged_file[NAME_SIZE]; /* A state file that was set aside, while it is there. */
};

struct alert {
    char name[NAME_SIZE];
    bool critical;
    char site[NAME_SIZE];
    char subject[160]; /* "host a/n1"; "" for the site as a whole. */
    char text[320];
    uint32_t count; /* Of the subjects that it stands for. */
};

typedef VEC(struct alert) alert_list;

/* With a count of 1. `who` may be NULL. */
struct alert alert_of(const char *name, bool critical, const char *site, const struct identity *who,
                      const char *format, ...) PRINTF_LIKE(5);
void alerts_from_vitals(const struct vitals *v, const struct identity *who, int64_t wall_ms, alert_list *out);
/* Whether so many broken promises are too many for bad luck, if a share of `allowed` may break. */
bool promises_are_slipping(uint64_t broken, uint64_t judged, double allowed);
/* Critical first, then by name, site and subject. */
void alerts_sort(alert_list *list);
/* Sorts one site's alerts, and folds those past `most` of a name and a severity into one. */
void alerts_fold(alert_list *list, size_t most);
