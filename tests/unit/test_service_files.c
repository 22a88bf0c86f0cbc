/* A service's spec, and its replicas' metrics. */
#include <math.h>

#include "common/api/service/spec.h"
#include "common/model/exposition.h"
#include "common/wire/wire.h"
#include "tests/support/test.h"

#define LEAST "name: web\ncommand: [./serve, $(PORT)]\ncpu: 500m\n"

static struct error err;
static struct config file;

static int parse(const char *text, struct service_spec *spec)
{
    config_free(&file);
    return service_spec_parse("web.yaml", text, &file, spec, &err);
}

static uint64_t digest_of(const char *text)
{
    struct service_spec spec;
    assert_works(parse(text, &spec));
    return service_spec_digest(&spec);
}

TEST(a_name_a_command_and_a_size_are_enough)
{
    struct service_spec spec;
    assert_works(parse(LEAST, &spec));
    assert_true(spec.min_replicas == 1 && spec.max_replicas == 1 && spec.min_cpu == 500 &&
                spec.max_cpu == 500);
    assert_int_equal(spec.request.demand.amounts.of[RESOURCE_MEMORY], 256 * MIB);
    assert_true(spec.checks.kind == CHECK_TCP && !spec.checks.metrics_path[0]);
    assert_string_equal(spec.scaler, "ogive");
    assert_works(parse(
        "{\"name\": \"w\", \"command\": [\"a\"], \"cpu\": 2, \"replicas\": {\"max\": 9}, \"period\": \"2s\","
        "\"health\": {\"path\": \"/ok\"}, \"metrics\": {\"requests\": \"hits\"}}",
        &spec));
    assert_true(spec.min_replicas == 1 && spec.max_replicas == 9 && spec.checks.kind == CHECK_HTTP);
    assert_int_equal(spec.checks.every_ms, 2000);
    assert_string_equal(spec.checks.metrics_path, "/metrics");
}

TEST(a_forecasting_scaler_resizes_first_when_replicas_may_double)
{
    static const struct {
        const char *text;
        bool resizes;
    } cases[] = {{LEAST, false},
                 {LEAST "max_cpu: 1", true},
                 {LEAST "max_cpu: 900m", false},
                 {LEAST "max_cpu: 900m\nresize_first: true", true},
                 {LEAST "max_cpu: 1\nresize_first: false", false},
                 {LEAST "max_cpu: 1\nscaler: predictive", true},
                 {LEAST "max_cpu: 1\nscaler: hpa", false}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct service_spec spec;
        assert_works(parse(cases[i].text, &spec));
        require(spec.resize_first == cases[i].resizes, "%s", cases[i].text);
    }
}

TEST(a_bad_spec_is_refused_with_its_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "the key 'name' is missing"},
        {"name: a.b", "web.yaml:1: name: a service's name has at most 28 characters, and no dot"},
        {"name: a\ncpu: 1\ncommand: ./serve --fast", "web.yaml:3: command: write a list of words"},
        {LEAST "replica: 2", "did you mean 'replicas'?"},
        {LEAST "replicas: [1, 2]", "web.yaml:4: replicas: write a number, or {min: 2, max: 10}"},
        {LEAST "replicas: {min: 3, max: 2}", "the least number of replicas, 3, is above the most, 2"},
        {LEAST "replicas: {min: 0, max: 2}", "from 0 replicas"},
        {LEAST "replicas: 1001", "at most 1000 replicas"},
        {LEAST "resize_first: true", "it needs a max_cpu above cpu"},
        {LEAST "max_cpu: 250m", "must lie between min_cpu, 0.5, and max_cpu, 0.25"},
        {LEAST "scaler: hap", "web.yaml:4: scaler: "},
        {LEAST "period: 10ms", "the period is 250ms to 1d"},
        {LEAST "health: {path: 'http://other/'}", "is not a path on the replica's own port"},
        {LEAST "health: {path: '@other/'}", "is not a path on the replica's own port"},
        {LEAST "health: {check: tcp, path: /}", "takes no path"},
        {LEAST "metrics: {path: '/a b'}", "has a character that a URL cannot"},
        {LEAST "metrics: {requests: 'hits{code=\"200\"}'}", "give it without labels"},
        {LEAST "workdir: srv", "an absolute path"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_fails(parse(cases[i][0], &(struct service_spec){.surge = 0}), cases[i][1]);
}

TEST(only_what_a_running_replica_cannot_take_up_makes_a_new_revision)
{
    uint64_t first = digest_of(LEAST);
    assert_int_equal(
        digest_of("name: web\ncommand: [./serve, $(PORT)]\ncpu: 2\nreplicas: 5\nscaler: hpa\nlatency: 1s"),
        first);
    static const char *const changes[] = {LEAST "env: {A: b}", LEAST "memory: 1Gi", LEAST "labels: {a: b}",
                                          LEAST "health: {path: /}", LEAST "metrics: {path: /}"};
    for (size_t i = 0; i < LENGTH(changes); i++)
        assert_int_not_equal(digest_of(changes[i]), first);
}

static int scrape(const char *text, struct scrape *out)
{
    return exposition_read(text, "hits_total", "wait", out, &err);
}

TEST(counters_and_buckets_are_summed_over_their_labels)
{
    struct scrape s;
    assert_works(scrape(
        "# HELP hits_total Hits {so far}\n"
        "hits_total{code=\"200\",path=\"a \\\" } le=\\\"9\\\" 7\"} 1.5e2 1700000000000\r\n"
        "hits_total{code=\"500\",} 3\n"
        "hits_total_other 99\nunrelated{broken 1\n\n"
        "wait_bucket{m=\"get\",le=\"+Inf\"} 10\nwait_bucket{m=\"get\",le=\"0.1\"} 4 # {id=\"x\"} 0.05\n"
        "wait_bucket{le=\"0.1\",m=\"put\"} 1\nwait_bucket{le=\"+Inf\",m=\"put\"} 2\nwait_count 12",
        &s));
    assert_true(s.requests == 153 && isnan(s.p95_s));
    assert_int_equal(s.n_bins, 2);
    assert_true(s.bins[0].up_to_s == 0.1 && s.bins[0].count == 5 && isinf(s.bins[1].up_to_s) &&
                s.bins[1].count == 12);
}

TEST(a_summary_and_its_count_will_do)
{
    struct scrape s;
    assert_works(
        scrape("wait{quantile=\"0.99\"} 9\nwait{quantile=\"0.5\"} 1\nwait{quantile=\"0.95\",m=\"a\"} 2\n"
               "wait{quantile=\"0.95\",m=\"b\"} 3\nwait{quantile=\"0.95\",m=\"c\"} NaN\nwait_count 7\n",
               &s));
    assert_true(s.requests == 7 && s.p95_s == 3);
}

TEST(no_samples_are_zero_only_for_a_metric_that_is_declared)
{
    struct scrape s;
    assert_works(scrape("# TYPE hits counter\n", &s));
    assert_true(s.requests == 0);
    assert_fails(scrape("<html>Not found</html>", &s), "there is no hits_total or wait_count");
    assert_fails(scrape("\nhits_total\n5\n", &s), "line 2: it is not NAME{LABELS} VALUE");
    assert_fails(scrape("hits_total{a=\"1} 5", &s), "line 1");
    assert_fails(scrape("hits_total -5", &s), "it is no count");
}

TEST(a_quantile_is_interpolated_within_its_bucket)
{
    struct latency_bin bins[] = {{0.5, 4}, {INFINITY, 2}, {0.1, 90}, {0.5, 4}};
    assert_true(fabs(latency_quantile(bins, 4, 0.95) - (0.1 + 0.4 * 5 / 8)) < 1e-12);
    assert_true(latency_quantile(bins, 4, 0.99) == 0.5);
    assert_true(isnan(latency_quantile(&(struct latency_bin){1, 0}, 1, 0.95)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_a_command_and_a_size_are_enough),
        cmocka_unit_test(a_forecasting_scaler_resizes_first_when_replicas_may_double),
        cmocka_unit_test(a_bad_spec_is_refused_with_its_line_and_cause),
        cmocka_unit_test(only_what_a_running_replica_cannot_take_up_makes_a_new_revision),
        cmocka_unit_test(counters_and_buckets_are_summed_over_their_labels),
        cmocka_unit_test(a_summary_and_its_count_will_do),
        cmocka_unit_test(no_samples_are_zero_only_for_a_metric_that_is_declared),
        cmocka_unit_test(a_quantile_is_interpolated_within_its_bucket),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_free(&file);
    return failed;
}
