/* upkeep.h: templates, accounts, and who did what. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/report.h"

enum { TEMPLATE_BYTES_MAX = 32768, TEMPLATES_MAX = 1000, ACTS_PER_PAGE = 50, ACTS_KEPT = 10000 };

enum template_kind { TEMPLATE_REQUEST, TEMPLATE_SERVICE, TEMPLATE_KIND_COUNT };

struct template_row {
    char name[NAME_SIZE];
    enum template_kind kind;
    char description[NOTE_SIZE];
    struct bytes text;
    char author[OWNER_SIZE];
    int64_t changed_wall_ms;
};

struct allowance {
    char resource[NAME_SIZE];
    uint64_t held, idle, limit;
    bool limited;
};

struct account_row {
    struct identity gateway;
    char who[OWNER_SIZE];
    const struct allowance *allowances;
    size_t n_allowances;
};

struct storage_row {
    struct identity scheduler;
    char owner[OWNER_SIZE];
    uint64_t bytes, quota;
};

struct act {
    uint64_t number;
    int64_t wall_ms;
    struct identity user;
    char action[NAME_SIZE];
    char subject[OWNER_SIZE + NAME_SIZE];
    char outcome[NAME_SIZE];
    char detail[NOTE_SIZE];
};

struct act_page {
    const struct act *acts;
    size_t n_acts;
};

const char *template_kind_name(enum template_kind kind);
/* Appends a line of the activity log, without its time. */
void act_describe(const struct act *a, struct buf *out);
