/* message.h: one frame's content. proto/ogive.proto explains each field. */
#pragma once

#include "common/model/query.h"
#include "common/model/site_state.h"

enum { PROTOCOL_VERSION = 1, ROUTE_MAX = 32, PARENTS_MAX = 16, NOTICE_LINKS_MAX = 1024 };

enum feature { FEATURE_DELTAS = 1, FEATURE_REGIONS = 2, FEATURE_CHILD = 4, FEATURE_SITE_STATE = 8 };

struct hello {
    uint32_t version;
    const struct name *features;
    size_t n_features;
    struct identity self;
    int64_t heartbeat_ms;
    char software[NAME_SIZE];
    uint64_t wall_ms;
    char region[NAME_SIZE];
};

struct bye {
    char reason[NOTE_SIZE];
};

struct notice {
    struct identity origin;
    uint64_t incarnation, sequence;
    int64_t lifetime_ms;
    const struct announcement *announcement;
    const struct identity *links;
    size_t n_links;
    const struct parent *parents;
    size_t n_parents;
    const struct site_link *site_links;
    size_t n_site_links;
    bool signs_answers;
};

struct sealed {
    struct bytes payload, signature, certificates;
    int64_t age_ms;
};

struct delta {
    struct identity origin;
    uint64_t incarnation, sequence, earlier;
    struct bytes patch, signature;
    int64_t age_ms;
};

struct signed_answer {
    struct bytes answer, signature, certificates;
};

struct relay {
    const struct identity *route;
    size_t n_route;
    uint32_t at;
    uint64_t call;
    const struct sealed *query;
    struct bytes answer;
};

/* At most one is set. With none it is a heartbeat. */
struct message {
    const struct hello *hello;
    const struct bye *bye;
    const struct report *report;
    const struct error_table *errors;
    const struct sealed *flood;
    const struct query *query;
    const struct answer *answer;
    const struct relay *relay;
    const struct notice *notice;
    const struct delta *delta;
    const struct signed_answer *signed_answer;
    const struct site_state *site_state;
};

/* Positive when `a` is the later of two notices from one origin. */
static inline int notice_compare(const struct notice *a, const struct notice *b)
{
    return a->incarnation != b->incarnation ? COMPARE(a->incarnation, b->incarnation)
                                            : COMPARE(a->sequence, b->sequence);
}
