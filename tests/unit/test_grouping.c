#include "common/method/group/grouping.h"

#include "common/base/alloc.h"
#include "common/base/rng.h"
#include "tests/support/test.h"

enum { SLOTS = 400 };

static struct hist steady(enum resource r, uint64_t amount, uint32_t slots)
{
    struct hist h = {0};
    h.slots[level_of(r, amount)] = slots;
    return h;
}

static struct grouping_host with_cores(uint64_t cores, uint32_t slots)
{
    return (struct grouping_host){.hists[RESOURCE_CPU] = steady(RESOURCE_CPU, cores * 1000, slots)};
}

/* Free amounts that wander about 10% around `amount`. */
static struct hist noisy(enum resource r, uint64_t amount, struct rng *rng)
{
    struct hist h = {0};
    for (int i = 0; i < SLOTS; i++)
        h.slots[level_of(r, (uint64_t)((double)amount * exp(0.1 * rng_normal(rng))))]++;
    return h;
}

/* Host i is of type i % types. Types 2t and 2t + 1 have the same CPU, and differ only in memory. */
static struct grouping_host *site(size_t n, size_t types, uint64_t seed)
{
    struct rng rng = {seed};
    struct grouping_host *hosts = alloc_array(n, sizeof *hosts);
    for (size_t i = 0; i < n; i++) {
        hosts[i].hists[RESOURCE_CPU] = noisy(RESOURCE_CPU, UINT64_C(2000) << (i % types / 2), &rng);
        hosts[i].hists[RESOURCE_MEMORY] = noisy(RESOURCE_MEMORY, 16 * GIB << (i % types % 2), &rng);
    }
    return hosts;
}

static void assert_grouped_by_type(const struct grouping_host *hosts, size_t n, size_t types)
{
    for (size_t i = 0; i < n; i++)
        for (size_t type = 0; type < types; type++)
            assert_int_equal(hosts[i].group == hosts[type].group, i % types == type);
}

TEST(no_hosts_make_no_groups)
{
    assert_int_equal(grouping_run(NULL, 0, 8, 1), 0);
    assert_near(grouping_loss(NULL, 0), 0, 0);
}

TEST(identical_hosts_are_one_group)
{
    struct rng rng = {1};
    const struct grouping_host samples[] = {
        {.kind = 0}, with_cores(8, 1), {.hists[RESOURCE_CPU] = noisy(RESOURCE_CPU, 8000, &rng)}};
    for (size_t s = 0; s < LENGTH(samples); s++) {
        for (size_t n = 1; n <= 5; n++) {
            struct grouping_host hosts[5];
            for (size_t i = 0; i < n; i++)
                hosts[i] = samples[s];
            assert_int_equal(grouping_run(hosts, n, 8, 1), 1);
            assert_int_equal(hosts[n - 1].group, 1);
            assert_near(grouping_loss(hosts, n), 0, 1e-12);
        }
    }
}

TEST(hosts_that_differ_only_by_chance_are_one_group)
{
    struct grouping_host *hosts = site(300, 1, 1);
    assert_int_equal(grouping_run(hosts, 300, 8, 1), 1);
    free(hosts);
}

TEST(two_large_hosts_stand_apart_from_ten_small_with_any_length_of_history)
{
    const uint32_t lengths[] = {1, 10080, UINT32_MAX};
    for (size_t l = 0; l < LENGTH(lengths); l++) {
        struct grouping_host hosts[12];
        for (size_t i = 0; i < LENGTH(hosts); i++)
            hosts[i] = with_cores(i < 2 ? 16 : 8, lengths[l]);
        assert_int_equal(grouping_run(hosts, LENGTH(hosts), 8, 1), 2);
        for (size_t i = 0; i < LENGTH(hosts); i++)
            assert_int_equal(hosts[i].group, i < 2 ? 1 : 2);
    }
}

TEST(very_different_hosts_get_a_group_each)
{
    for (size_t n = 2; n <= 8; n++) {
        struct grouping_host *hosts = site(n, n, n);
        assert_int_equal(grouping_run(hosts, n, 8, 1), n);
        free(hosts);
    }
}

TEST(groups_on_all_resources_together)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct grouping_host *hosts = site(120, 6, seed);
        assert_int_equal(grouping_run(hosts, 120, 16, seed), 6);
        assert_grouped_by_type(hosts, 120, 6);
        free(hosts);
    }
}

TEST(near_amounts_go_together_when_groups_are_scarce)
{
    const uint64_t cores[] = {4, 64, 5, 80};
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct grouping_host hosts[20];
        for (size_t i = 0; i < LENGTH(hosts); i++)
            hosts[i] = with_cores(cores[(i + seed) % 4], 100);
        assert_int_equal(grouping_run(hosts, LENGTH(hosts), 2, seed), 2);
        assert_grouped_by_type(hosts, LENGTH(hosts), 2);
    }
}

TEST(one_large_host_stands_out_among_thousands)
{
    struct grouping_host *hosts = site(2000, 2, 1);
    hosts[777].hists[RESOURCE_CPU] = steady(RESOURCE_CPU, 64000, SLOTS);
    assert_int_equal(grouping_run(hosts, 2000, 16, 1), 3);
    for (size_t i = 0; i < 2000; i++)
        assert_int_equal(hosts[i].group == hosts[777].group, i == 777);
    free(hosts);
}

TEST(a_host_without_history_is_not_hidden_among_free_ones)
{
    struct grouping_host hosts[] = {with_cores(8, 100), with_cores(8, 5), {.kind = 0}};
    assert_int_equal(grouping_run(hosts, LENGTH(hosts), 8, 1), 2);
    assert_int_equal(hosts[0].group, hosts[1].group);
}

TEST(keeps_to_the_limit_but_never_mixes_kinds)
{
    enum { N = 90, KINDS = 3 };
    for (size_t limit = 0; limit <= 14; limit++) {
        struct grouping_host *hosts = site(N, 4, limit);
        for (size_t i = 0; i < N; i++)
            hosts[i].kind = i % KINDS * 1000;
        for (int run = 0; run < 2; run++) {
            size_t groups = grouping_run(hosts, N, limit, 1);
            assert_int_equal(groups, limit < KINDS ? KINDS : LESSER(limit, 12));
            for (size_t i = 0; i < N; i++) {
                assert_in_range(hosts[i].group, 1, groups);
                for (size_t j = 0; j < i; j++)
                    assert_true(hosts[i].kind == hosts[j].kind || hosts[i].group != hosts[j].group);
            }
        }
        free(hosts);
    }
}

TEST(spare_groups_go_to_the_kind_that_needs_them)
{
    struct grouping_host hosts[12];
    for (size_t i = 0; i < LENGTH(hosts); i++) {
        hosts[i] = with_cores(i < 6 ? 8 : UINT64_C(4) << i % 3, 100);
        hosts[i].kind = i < 6;
    }
    assert_int_equal(grouping_run(hosts, LENGTH(hosts), 4, 1), 4);
    assert_near(grouping_loss(hosts, LENGTH(hosts)), 0, 1e-12);
}

TEST(numbers_survive_fresh_histograms_and_a_new_type_takes_the_lowest_free_one)
{
    const uint32_t numbers[] = {7, 1, UINT32_MAX, 3, 0};
    const uint32_t expected[] = {7, 1, UINT32_MAX, 3, 2};
    struct grouping_host *hosts = site(100, 5, 2);
    for (size_t i = 0; i < 100; i++)
        hosts[i].group = i < 90 ? numbers[i % 5] : 0;
    hosts[0].group = 1; /* It has changed since. */
    assert_int_equal(grouping_run(hosts, 100, 16, 3), 5);
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(hosts[i].group, expected[i % 5]);
    free(hosts);
}

TEST(groups_that_became_alike_merge_under_the_larger_ones_number)
{
    struct grouping_host *hosts = site(30, 1, 1);
    for (size_t i = 0; i < 30; i++)
        hosts[i].group = i < 5 ? 1 : i < 20 ? 2 : 3;
    assert_int_equal(grouping_run(hosts, 30, 8, 1), 1);
    assert_int_equal(hosts[0].group, 2);
    free(hosts);
}

TEST(a_useless_warm_start_is_overcome_even_at_the_limit)
{
    for (uint32_t old_groups = 1; old_groups <= 120; old_groups += old_groups < 8 ? 1 : 56) {
        struct grouping_host *hosts = site(120, 6, old_groups);
        for (uint32_t i = 0; i < 120; i++)
            hosts[i].group = 1 + i * old_groups / 120;
        assert_int_equal(grouping_run(hosts, 120, 6, 1), 6);
        assert_grouped_by_type(hosts, 120, 6);
        free(hosts);
    }
}

TEST(loss_is_the_mean_distance_to_the_groups_mean)
{
    enum { N = 20 };
    struct grouping_host *hosts = site(N, 4, 1);
    for (size_t i = 0; i < N; i++)
        hosts[i].group = 1 + i % 3;
    double expected = 0;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        for (size_t i = 0; i < N; i++) {
            struct hist sum = {0};
            for (size_t j = i % 3; j < N; j += 3)
                for (size_t level = 0; level < LEVEL_COUNT; level++)
                    sum.slots[level] += hosts[j].hists[r].slots[level];
            expected += hist_distance(&hosts[i].hists[r], &sum) / (2 * N);
        }
    }
    assert_true(expected > 0.3);
    assert_near(grouping_loss(hosts, N), expected, 1e-12);
    free(hosts);
}

TEST(a_long_history_weighs_no_more_in_the_mean)
{
    const struct grouping_host hosts[] = {with_cores(8, 1), with_cores(16, 9999), with_cores(16, 1)};
    assert_near(grouping_loss(hosts, 3), (2.0 / 3 + 1.0 / 3 + 1.0 / 3) / 3, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_hosts_make_no_groups),
        cmocka_unit_test(identical_hosts_are_one_group),
        cmocka_unit_test(hosts_that_differ_only_by_chance_are_one_group),
        cmocka_unit_test(two_large_hosts_stand_apart_from_ten_small_with_any_length_of_history),
        cmocka_unit_test(very_different_hosts_get_a_group_each),
        cmocka_unit_test(groups_on_all_resources_together),
        cmocka_unit_test(near_amounts_go_together_when_groups_are_scarce),
        cmocka_unit_test(one_large_host_stands_out_among_thousands),
        cmocka_unit_test(a_host_without_history_is_not_hidden_among_free_ones),
        cmocka_unit_test(keeps_to_the_limit_but_never_mixes_kinds),
        cmocka_unit_test(spare_groups_go_to_the_kind_that_needs_them),
        cmocka_unit_test(numbers_survive_fresh_histograms_and_a_new_type_takes_the_lowest_free_one),
        cmocka_unit_test(groups_that_became_alike_merge_under_the_larger_ones_number),
        cmocka_unit_test(a_useless_warm_start_is_overcome_even_at_the_limit),
        cmocka_unit_test(loss_is_the_mean_distance_to_the_groups_mean),
        cmocka_unit_test(a_long_history_weighs_no_more_in_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
