/* Hosts' forecasts on their way to a gateway, and the placements made by them. */
#include "gnaggd/core/members.h"
#include "tests/support/federation.h"

/* Idle at midnight, when a world begins, and at 70% from 01:00 to 07:00. */
static double nightly_load(const void *context, enum resource r, int64_t at_ms)
{
    (void)context;
    int64_t hour = (at_ms % DAY_MS + DAY_MS) % DAY_MS / HOUR_MS;
    return r == RESOURCE_CPU && hour >= 1 && hour < 7 ? 0.7 : 0;
}

static struct site two_hosts(struct world *w, int64_t steady_history_ms)
{
    static const double share = 0.3;
    struct site a = add_site(w, "a");
    add_host(a, "nightly", 16)->plan.load = nightly_load;
    struct machine *steady = add_host(a, "steady", 16);
    steady->plan.load = steady_load;
    steady->plan.context = &share;
    steady->plan.history_ms = steady_history_ms;
    settle_world(w);
    return a;
}

static struct request by(const char *policy, double amount, int64_t duration_ms)
{
    struct request r = cores(amount);
    r.demand.duration_ms = duration_ms;
    TEXT_COPY(r.policy, policy);
    return r;
}

static double factor(struct site via, const char *host, struct request r, const char *name)
{
    struct query q = {.op = OP_EXPLAIN, .site = "a", .request = &r};
    TEXT_COPY(q.host, host);
    const struct reasoning *why = ask(via, q)->explain.reasoning;
    require(why, "no reasoning");
    for (const struct standing *s = why->standings; s < why->standings + why->n_standings; s++)
        for (size_t i = 0; text_equal(s->host, host) && i < s->n_factors; i++)
            if (text_equal(s->factors[i].name, name))
                return s->factors[i].value;
    require(false, "%s has no %s", host, name);
    return 0;
}

SCENARIO(it_avoids_a_host_that_is_about_to_be_busy_for_as_long_as_that_matters)
{
    struct site a = two_hosts(*state, 7 * DAY_MS);
    assert_placed(match(a, by("spread", 1, 4 * HOUR_MS)), "nightly");
    assert_placed(match(a, by("forecast", 1, 4 * HOUR_MS)), "steady");
    assert_placed(match(a, by("forecast", 1, HOUR_MS)), "nightly");
    assert_placed(match(a, by("forecast", 1, DAY_MS)), "nightly");
    assert_near(factor(a, "nightly", by("forecast", 1, 4 * HOUR_MS), "cpu_forecast"), 0.7 * 3 / 4, 0.02);
    assert_near(factor(a, "nightly", by("forecast", 1, 2 * HOUR_MS), "cpu_forecast"), 0.7 / 2, 0.02);
    assert_near(factor(a, "nightly", by("forecast", 1, DAY_MS), "cpu_forecast"), 0.7 / 4, 0.02);
    assert_near(factor(a, "steady", by("forecast", 1, HOUR_MS), "load_with_lease"), 0.3 + 1.0 / 16, 0.001);
}

SCENARIO(leases_count_as_load_and_the_forecast_moves_with_time)
{
    struct site a = two_hosts(*state, 7 * DAY_MS);
    assert_placed(lease(a, "x", by("forecast", 6, 4 * HOUR_MS)), "steady");
    assert_placed(match(a, by("forecast", 1, 4 * HOUR_MS)), "nightly");
    assert_done(release(a, "x"));
    world_run(*state, 45 * MINUTE_MS);
    assert_placed(match(a, by("forecast", 1, HOUR_MS)), "steady");
}

SCENARIO(a_host_that_sends_no_forecast_is_taken_to_stay_as_it_is)
{
    struct site a = two_hosts(*state, 0);
    assert_true(isnan(factor(a, "steady", by("forecast", 1, HOUR_MS), "cpu_forecast")));
    assert_near(factor(a, "steady", by("forecast", 1, HOUR_MS), "load_with_lease"), 0.3 + 1.0 / 16, 0.001);

    /* The first report of an older agent, on a host that had a newer one. */
    struct gateway *g = a.gateway->node->core;
    members_report(g, map_get(&g->index.by_name, "nightly"), &(struct report){.leases_reset = true});
    assert_near(factor(a, "nightly", by("forecast", 1, 4 * HOUR_MS), "load_with_lease"), 1.0 / 16, 0.001);
}

SCENARIO(a_restarted_gateway_hears_the_forecasts_again)
{
    struct site a = two_hosts(*state, 7 * DAY_MS);
    machine_kill(a.gateway);
    settle_world(*state);
    assert_placed(match(a, by("forecast", 1, 4 * HOUR_MS)), "steady");
}

SCENARIO(each_forecaster_can_be_chosen_while_the_agent_runs)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "nightly", 16);
    host->plan.load = nightly_load;
    settle_world(*state);
    static const struct {
        const struct forecaster *method;
        double load;
    } cases[] = {{&forecaster_last, 0}, {&forecaster_yesterday, 0.7 * 3 / 4}, {&forecaster_last, 0}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        host->agent.forecaster = cases[i].method;
        machine_reload(host);
        world_run(*state, 5 * SECOND_MS);
        assert_near(factor(a, "nightly", by("forecast", 1, 4 * HOUR_MS), "cpu_forecast"), cases[i].load,
                    0.02);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(it_avoids_a_host_that_is_about_to_be_busy_for_as_long_as_that_matters),
        scenario(leases_count_as_load_and_the_forecast_moves_with_time),
        scenario(a_host_that_sends_no_forecast_is_taken_to_stay_as_it_is),
        scenario(each_forecaster_can_be_chosen_while_the_agent_runs),
        scenario(a_restarted_gateway_hears_the_forecasts_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
