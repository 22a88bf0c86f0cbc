/* policy.h: in which order a gateway asks its hosts. A policy only orders; whether a host fits is decided
 * outside it, and in the end by the host. */
#pragma once

#include "common/model/hardware_type.h"
#include "common/model/reasoning.h"
#include "common/model/report.h"

/* A cost above that of any host whose watts are known. */
#define POLICY_UNRATED 1e30
/* The weight of a term that only breaks ties. */
#define POLICY_TIE 1e-7

struct factors {
    struct factor items[FACTORS_MAX];
    size_t n;
};

/* `name` is a name, such as "share_left". NAN is unknown. */
void factors_add(struct factors *f, const char *name, double value);

struct policy_host {
    struct amounts total, free, held;
    uint32_t gpus, gpus_free;
    /* Only in a range: the shares of CPU and of memory that are free, added up. Seldom is one host the
     * freest in both, so this bounds it more tightly than the two do. */
    double room;
    struct rating rating;
    const struct hardware_type *type; /* NULL while it counts in none. It is no part of a range. */
    /* From policy_expect(): the forecast of `free`, and whether the host made it, which is no part of a
     * range. */
    uint64_t expected[EXPECTED_SPANS][EXPECTED_RESOURCES];
    bool foresees;
};

struct policy {
    const char *name;
    /* Hosts are asked from the lowest cost up. */
    double (*cost)(const struct policy_host *host, const struct demand *d);
    /* At most the cost of any host whose figures all lie from `low` to `high`. With it a gateway passes over
     * whole branches of its index. It may be NULL, and then every host's cost is worked out. */
    double (*least_cost)(const struct policy_host *low, const struct policy_host *high,
                         const struct demand *d);
    /* For `ogive explain`, and either may be NULL: what goes first, as a phrase; and the figures behind a
     * host's cost, the same ones for every host. */
    const char *rule;
    void (*explain)(const struct policy_host *host, const struct demand *d, struct factors *out);
    /* Work units a joule on a type that suits the demand. With it, schedulers take sites and implementations
     * from the highest merit down. It may be NULL. */
    double (*merit)(const struct hardware_type *type, const struct demand *d);
};

extern const struct policy policy_energy, policy_forecast, policy_pack, policy_spread, policy_suitability;

/* NULL if there is none. */
const struct policy *policy_named(const char *name);
parse_fn parse_policy; /* const struct policy * */

/* After `free` and `held` are set. `e` is NULL for a host that has sent no forecast. */
void policy_expect(struct policy_host *host, const struct expected *e);
/* Makes it the two ends of a range that holds only itself. */
struct policy_host policy_range_of(struct policy_host host);
/* Widens a range of hosts to take in another. */
void policy_widen(struct policy_host *low, struct policy_host *high, const struct policy_host *other_low,
                  const struct policy_host *other_high);
/* Whether it has some of everything that is asked for. */
bool policy_has_all(const struct policy_host *host, const struct demand *d);
/* The share of the host that would stay free, averaged over what is asked for. */
double policy_share_left(const struct policy_host *host, const struct demand *d);
