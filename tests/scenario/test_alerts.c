/* The alerts of `ogive status`, and what the daemons say of their health. */
#include "common/api/host/alerts_json.h"
#include "common/daemon/node/health.h"
#include "tests/support/federation.h"

/* "name severity subject count", a line each. */
static const char *alerts_via(struct site site)
{
    static char text[2048];
    struct exchange *x =
        world_send(site.scheduler, person(ROLE_VIEWER, "v"), (struct query){.op = OP_STATUS});
    world_await(site.scheduler->world, x);
    struct reply r = {0};
    VEC_EACH (part, &x->parts)
        reply_join(&r, *part);
    reply_settle(&r);
    alert_list alerts = alerts_of(&r);
    struct buf lines = {0};
    VEC_EACH (a, &alerts)
        buf_printf(&lines, "%s %s %s %u\n", a->name, a->critical ? "critical" : "warning",
                   a->subject[0] ? a->subject : a->site, a->count);
    TEXT_COPY(text, buf_text(&lines));
    buf_free(&lines);
    VEC_FREE(&alerts);
    reply_free(&r);
    return text;
}

static bool has_sample(const struct machine *m, const char *family, const char *rest)
{
    struct metrics page = {.daemon = "d", .site = "s"};
    node_measure(m->node, &page);
    bool found =
        strstr(buf_text(&page.text), phrase_of("\nogive_%s{daemon=\"d\",site=\"s\"%s\n", family, rest).text);
    buf_free(&page.text);
    return found;
}

/* As its shell would. The next step of its core acts on it. */
static void set_vitals(struct machine *m, struct vitals v)
{
    m->node->vitals = v;
    m->node->wall_offset_ms = WORLD_EPOCH_MS - m->node->now_ms;
}

SCENARIO(silence_is_told_by_host_by_gateway_and_by_site)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b");
    struct machine *spare = world_add(*state, ROLE_GATEWAY, "b", "spare"), *host = add_host(b, "n", 4);
    world_connect(spare, b.scheduler);
    world_connect(a.scheduler, b.scheduler);
    settle_world(*state);
    assert_string_equal(alerts_via(a), "");
    machine_kill(spare);
    machine_kill(host);
    world_run(*state, MINUTE_MS);
    assert_contains(alerts_via(a), "gateway_silent warning gateway b/spare 1\nhosts_lost warning gateway b/");
    machine_kill(b.gateway);
    world_run(*state, SECOND_MS);
    assert_string_equal(alerts_via(a), "site_silent critical b 1\n");
    assert_true(has_sample(a.scheduler, "gateways", ",state=\"silent\"} 2"));
    settle_world(*state);
    world_run(*state, MINUTE_MS);
    assert_string_equal(alerts_via(a), "");
}

SCENARIO(promises_slip_when_a_load_that_nothing_foretold_breaks_them)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 16);
    double used = 0;
    host->plan.load = steady_load;
    host->plan.context = &used;
    settle_world(*state);
    for (int i = 0; i < 4; i++)
        assert_done(lease(a, phrase_of("l%d", i).text, cores(3)));
    assert_true(has_sample(a.gateway, "leases", "} 4") && has_sample(host, "leases", "} 4"));
    assert_true(has_sample(a.gateway, "cpu_cores", ",state=\"leased\"} 12"));
    assert_true(has_sample(a.scheduler, "requests_total", ",op=\"lease\",outcome=\"done\"} 4"));
    assert_true(has_sample(host, "request_duration_seconds_bucket", ",op=\"commit\",le=\"+Inf\"} 4"));
    assert_string_equal(alerts_via(a), "");
    used = 0.7;
    world_run(*state, 62 * MINUTE_MS);
    assert_contains(alerts_via(a), "promises_slipping warning a 1\n");
    assert_true(has_sample(a.gateway, "promises", ",kind=\"lease\",verdict=\"broken\"} 3"));
}

SCENARIO(bad_luck_and_a_hair_over_the_target_are_no_slip)
{
    (void)state;
    /* By the binomial at 5%: P(X >= 11 of 100) is 0.0115, and P(X >= 12) is 0.0043. */
    assert_false(promises_are_slipping(11, 100, 0.05));
    assert_true(promises_are_slipping(12, 100, 0.05));
    assert_false(promises_are_slipping(1, 1, 0.05));
    assert_true(promises_are_slipping(2, 2, 0.05));
    assert_false(promises_are_slipping(590000, 10000000, 0.05));
    assert_true(promises_are_slipping(610000, 10000000, 0.05));
}

SCENARIO(a_full_disk_warns_first_and_fails_the_health_check_once_writes_fail)
{
    struct site a = add_site(*state, "a");
    struct machine *host = add_host(a, "n", 4);
    struct error err;
    settle_world(*state);
    set_vitals(host, (struct vitals){.disk_free = 2 * GIB, .disk_size = 100 * GIB});
    set_vitals(a.gateway, (struct vitals){.disk_free = 20 * GIB, .disk_size = 1000 * GIB});
    set_vitals(a.scheduler, (struct vitals){.disk_free = GIB, .disk_size = 2 * GIB});
    world_run(*state, MINUTE_MS);
    assert_string_equal(alerts_via(a), "disk_full warning host a/n 1\n");
    assert_works(node_check_health(host->node, &err));
    host->disk_full = true;
    world_run(*state, 6 * MINUTE_MS);
    assert_string_equal(alerts_via(a), "disk_full critical host a/n 1\n");
    assert_fails(node_check_health(host->node, &err), "cannot write its state");
    host->disk_full = false;
    set_vitals(host, (struct vitals){.disk_free = 50 * GIB, .disk_size = 100 * GIB});
    world_run(*state, MINUTE_MS);
    assert_string_equal(alerts_via(a), "");
}

SCENARIO(certificates_of_many_hosts_fold_into_a_few_alerts)
{
    struct site a = add_site(*state, "a");
    struct machine *hosts[9];
    for (size_t i = 0; i < LENGTH(hosts); i++)
        hosts[i] = add_host(a, phrase_of("n%zu", i).text, 4);
    settle_world(*state);
    for (size_t i = 0; i < LENGTH(hosts); i++)
        set_vitals(hosts[i], (struct vitals){.certificate_wall_ms = WORLD_EPOCH_MS + (i ? 29 : 31) * DAY_MS});
    set_vitals(a.gateway, (struct vitals){0});
    set_vitals(a.scheduler, (struct vitals){.certificate_wall_ms = WORLD_EPOCH_MS + SECOND_MS});
    world_run(*state, MINUTE_MS);
    assert_string_equal(alerts_via(a), "certificate_expiring critical scheduler a/scheduler 1\n"
                                       "certificate_expiring warning host a/n1 1\n"
                                       "certificate_expiring warning host a/n2 1\n"
                                       "certificate_expiring warning host a/n3 1\n"
                                       "certificate_expiring warning host a/n4 1\n"
                                       "certificate_expiring warning host a/n5 1\n"
                                       "certificate_expiring warning a 3\n");
    assert_true(has_sample(a.gateway, "alerts", ",alert=\"certificate_expiring\",severity=\"warning\"} 8"));
    struct error err;
    assert_fails(node_check_health(a.scheduler->node, &err), "no longer valid");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(silence_is_told_by_host_by_gateway_and_by_site),
        scenario(promises_slip_when_a_load_that_nothing_foretold_breaks_them),
        scenario(bad_luck_and_a_hair_over_the_target_are_no_slip),
        scenario(a_full_disk_warns_first_and_fails_the_health_check_once_writes_fail),
        scenario(certificates_of_many_hosts_fold_into_a_few_alerts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
