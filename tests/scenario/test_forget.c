/* Forgetting a host on an admin's word. */
#include "tests/support/federation.h"

static const struct answer *forget_as(struct site via, enum role role, const char *host)
{
    struct query q = {.op = OP_FORGET, .site = "a"};
    TEXT_COPY(q.host, host);
    return ask_as(via, person(role, "root"), q);
}

static size_t hosts_listed(struct site via)
{
    return ask(via, (struct query){.op = OP_HOSTS})->hosts.n_rows;
}

SCENARIO(a_silent_host_is_dropped_at_once_and_may_come_back)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n1", 16);
    add_host(a, "n2", 16);
    settle_world(*state);
    assert_outcome(forget_as(a, ROLE_ADMIN, "n1"), OUTCOME_REFUSED);
    machine_kill(host);
    world_run(*state, SECOND_MS);
    assert_int_equal(hosts_listed(a), 2);

    assert_done(forget_as(a, ROLE_ADMIN, "n1"));
    assert_int_equal(hosts_listed(a), 1);
    assert_int_equal(reason_total(match(a, cores(100))), 1);
    assert_outcome(forget_as(a, ROLE_ADMIN, "n1"), OUTCOME_INVALID);
    settle_world(*state);
    assert_int_equal(host_seen(a, "n1").state, HOST_UP);
}

SCENARIO(a_host_stays_until_its_leases_must_have_ended)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n1", 16);
    settle_world(*state);
    assert_done(lease(a, "x", cores(1)));
    machine_power_off(host);
    world_run(*state, 59 * MINUTE_MS);
    assert_outcome(forget_as(a, ROLE_ADMIN, "n1"), OUTCOME_REFUSED);
    assert_int_equal(count_leases(a), 1);
    world_run(*state, 2 * MINUTE_MS);
    assert_done(forget_as(a, ROLE_ADMIN, "n1"));
    assert_int_equal(hosts_listed(a), 0);
}

SCENARIO(only_an_admin_of_its_site_may)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    world_connect(a.scheduler, b.scheduler);
    struct machine *host = add_host(a, "n1", 16);
    settle_world(*state);
    machine_kill(host);
    world_run(*state, SECOND_MS);
    assert_outcome(forget_as(a, ROLE_USER, "n1"), OUTCOME_DENIED);
    assert_outcome(ask_as(b, identity_of(ROLE_ADMIN, "b", "root"),
                          (struct query){.op = OP_FORGET, .site = "a", .host = "n1"}),
                   OUTCOME_DENIED);
    assert_int_equal(hosts_listed(a), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_silent_host_is_dropped_at_once_and_may_come_back),
        scenario(a_host_stays_until_its_leases_must_have_ended),
        scenario(only_an_admin_of_its_site_may),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
