/* federation.h: short ways to build a simulated federation and put requests to it. */
#pragma once

#include "sim/world/world.h"
#include "tests/support/test.h"

struct site {
    struct machine *scheduler, *gateway;
};

/* As the setup and teardown of a test, whose `*state` is then a world. */
int world_setup(void **state);
int world_teardown(void **state);
#define SCENARIO(name) static void name(void **state)
#define scenario(name) cmocka_unit_test_setup_teardown(name, world_setup, world_teardown)

struct site add_site(struct world *w, const char *name);
/* Idle, with 4 GiB a core, slots of five minutes and a week of history. */
struct machine *add_host(struct site site, const char *name, double cores);
/* A load_fn whose context points at the share of CPU in use. */
load_fn steady_load;
/* Starts all that are down, and runs until announcements have settled. */
void settle_world(struct world *w);

/* For one host, 95% of an hour. */
struct request cores(double amount);
struct identity person(enum role role, const char *name);

/* These ask as the user "u", and wait for the answer. */
const struct answer *ask(struct site via, struct query q);
const struct answer *match(struct site via, struct request r);
const struct answer *lease(struct site via, const char *id, struct request r);
const struct answer *renew(struct site via, const char *id, struct demand changes);
const struct answer *release(struct site via, const char *id);
const struct answer *ask_as(struct site via, struct identity user, struct query q);
/* Does not wait. */
struct exchange *send_lease(struct site via, const char *id, struct request r);

struct ticket ticket_named(const char *id);
size_t count_leases(struct site via);
/* On a scheduler's disk, but for its memory of who did and used what, and its records of hosts. */
size_t count_records(const struct machine *m);
struct host_row host_seen(struct site via, const char *name);
uint32_t reason_count(const struct answer *a, const char *name);
uint32_t reason_total(const struct answer *a);
size_t occurrences(const struct buf *text, const char *part);

#define assert_outcome(call, expected)                                                   \
    do {                                                                                 \
        const struct answer *got = (call);                                               \
        require(got->outcome == (expected), "outcome %d: %s%s", got->outcome, got->text, \
                got->placement.n_reasons ? got->placement.reasons[0].name : "");         \
    } while (0)
#define assert_done(call) assert_outcome(call, OUTCOME_DONE)
#define assert_refused(call, reason)                                              \
    do {                                                                          \
        const struct answer *turned_down = (call);                                \
        assert_outcome(turned_down, OUTCOME_REFUSED);                             \
        require(reason_count(turned_down, reason), "not refused for %s", reason); \
    } while (0)
#define assert_placed(call, name)                                    \
    do {                                                             \
        const struct answer *placed = (call);                        \
        assert_done(placed);                                         \
        assert_string_equal(placed->placement.places[0].host, name); \
    } while (0)
