/* What a host's history makes of the times at which it was away. */
#include <math.h>

#include "tests/support/federation.h"

struct laptop {
    struct world *world;
    struct site site;
    struct machine *host;
};

static struct laptop laptop_of(void **state)
{
    struct laptop l = {.world = *state, .site = add_site(*state, "a")};
    l.host = add_host(l.site, "n", 4);
    l.host->agent.sample_ms = MINUTE_MS;
    l.host->heartbeat_ms = l.site.gateway->heartbeat_ms = l.site.scheduler->heartbeat_ms = MINUTE_MS;
    settle_world(l.world);
    return l;
}

/* The cores that it had free at that time, or NAN. */
static double had_free(const struct laptop *l, int64_t at_ms)
{
    const struct answer *a = ask(l->site, (struct query){.op = OP_EXPORT, .site = "a", .host = "n"});
    assert_done(a);
    SCOPED(history_free) struct history h = history_join(a->export.slots, a->export.n_slots);
    return series_at(history_series(&h, RESOURCE_CPU), (WORLD_EPOCH_MS + at_ms) / SECOND_MS / h.slot_s) /
           1000;
}

/* It is away for the first three hours of each of two days. Sets what its history has for the middle of each.
 */
static void two_nights(const struct laptop *l, void (*leave)(const struct laptop *),
                       void (*come_back)(const struct laptop *), double free[2])
{
    for (int64_t day = 0; day < 2; day++) {
        world_run(l->world, GREATER(day * DAY_MS - l->world->now_ms, 0));
        leave(l);
        world_run(l->world, 3 * HOUR_MS);
        come_back(l);
        world_run(l->world, 10 * MINUTE_MS);
    }
    for (int64_t day = 0; day < 2; day++)
        free[day] = had_free(l, day * DAY_MS + 90 * MINUTE_MS);
}

static void power_off(const struct laptop *l)
{
    machine_power_off(l->host);
}

static void stop_agent(const struct laptop *l)
{
    machine_kill(l->host);
}

static void start(const struct laptop *l)
{
    machine_start(l->host);
}

static void power_on(const struct laptop *l)
{
    l->host->booted_ms = l->world->now_ms - MINUTE_MS;
    start(l);
}

static void suspend(const struct laptop *l)
{
    machine_freeze(l->host, 3 * HOUR_MS);
}

static void unplug(const struct laptop *l)
{
    world_cut(l->world, l->host, l->site.gateway, true);
}

static void plug_in(const struct laptop *l)
{
    world_heal(l->world);
}

SCENARIO(a_second_night_off_has_nothing_free)
{
    struct laptop l = laptop_of(state);
    double free[2];
    two_nights(&l, power_off, power_on, free);
    assert_true(isnan(free[0]) && free[1] == 0);
}

SCENARIO(so_has_a_second_night_asleep)
{
    struct laptop l = laptop_of(state);
    double free[2];
    two_nights(&l, suspend, plug_in, free);
    assert_true(isnan(free[0]) && free[1] == 0);
}

SCENARIO(so_has_a_second_night_out_of_reach)
{
    struct laptop l = laptop_of(state);
    double free[2];
    two_nights(&l, unplug, plug_in, free);
    assert_true(free[0] > 3 && free[1] == 0);
}

SCENARIO(a_stopped_agent_leaves_only_missing_data)
{
    struct laptop l = laptop_of(state);
    double free[2];
    two_nights(&l, stop_agent, start, free);
    assert_true(isnan(free[0]) && isnan(free[1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_second_night_off_has_nothing_free),
        scenario(so_has_a_second_night_asleep),
        scenario(so_has_a_second_night_out_of_reach),
        scenario(a_stopped_agent_leaves_only_missing_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
