/* matcher.h: a way of announcing a site's hosts and of matching requests to them. One file each. */
#pragma once

#include "sim/backtest/traffic.h"

/* What a request can be after, and how it finds the sites to ask. */
enum search_kind {
    SEARCH_ALL,       /* Every host that fits, as `ogive match --all`. */
    SEARCH_ONE,       /* One host: the own site, then the others by their announcements. */
    SEARCH_ONE_BLIND, /* The same without announcements: the others in a random order. */
    SEARCH_KINDS
};

struct trial {
    struct demand demand;
    size_t availability; /* The index of the demand's in the plan. */
    size_t home;         /* The site whose scheduler takes it. */
    uint64_t number;
};

struct matcher {
    const char *name;
    const char *sends, *matches; /* For the report. */
    void *(*create)(const struct scene *s);
    void (*destroy)(void *state);
    /* Called for each site in each round, before any match. Returns the bytes sent, unsigned. */
    size_t (*announce)(void *state, const struct scene *s, size_t site);
    /* Sets `matched[node]` for every host of the site that is up. */
    void (*match)(void *state, const struct scene *s, size_t site, const struct trial *t, bool *matched);
    /* Adds the messages that the request causes. NULL for a method that asks nobody. */
    void (*search)(void *state, const struct scene *s, const struct trial *t, enum search_kind kind,
                   struct query_traffic *traffic);
};

extern const struct matcher sirm_matcher, ahdm_matcher, rcdm_matcher, rrcdm_matcher, karmada_matcher,
    ogive_matcher;
