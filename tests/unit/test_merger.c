/* Which of EM's clusters a gateway announces as groups of their own. */
#include "common/base/rng.h"
#include "gnaggd/core/summary.h"
#include "tests/support/test.h"

enum { HOSTS_MOST = 300 };

static struct grouping_host hosts[HOSTS_MOST];
static struct member members[HOSTS_MOST];
static uint32_t clusters[HOSTS_MOST];
static const struct regrouping usual = {24, 1400, SUMMARY_GROUP_GAIN, 1};

/* It always has so much free. */
static void set_host(size_t i, double cores, double gib)
{
    members[i] = (struct member){.ceiling = {{(uint64_t)(cores * 1000), (uint64_t)(gib * (double)GIB)}}};
    hosts[i] = (struct grouping_host){0};
    clusters[i] = 0;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        hosts[i].hists[r].slots[level_of(r, members[i].ceiling.of[r])] = 100;
}

static void set_varied(size_t n, uint64_t seed)
{
    struct rng rng = {seed};
    for (size_t i = 0; i < n; i++) {
        double cores = pow(128, rng_uniform(&rng));
        set_host(i, cores, cores * pow(8, rng_uniform(&rng)));
    }
}

static struct announcement announce(struct regrouping how, size_t n, struct arena *arena)
{
    summary_regroup(&how, hosts, members, clusters, n);
    SCOPED(summary_free) struct summary s = {0};
    for (size_t i = 0; i < n; i++)
        summary_add(&s, &hosts[i], &members[i]);
    struct announcement a = {.hosts = (uint32_t)n};
    summary_finish(&s, how.max_bytes, &a, arena);
    return a;
}

TEST(three_hosts_that_serve_the_same_requests_are_one_group_unless_the_gain_is_0)
{
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < 3; i++) {
        set_host(i, 8, 32);
        /* Each has had more free at times, which no request can count on. */
        hosts[i].hists[RESOURCE_CPU].slots[level_of(RESOURCE_CPU, 16000 << i)] = 400;
    }
    assert_int_equal(announce((struct regrouping){24, 1400, 0, 1}, 3, &arena).n_groups, 3);
    assert_int_equal(announce(usual, 3, &arena).n_groups, 1);
}

TEST(hosts_whose_ceilings_together_would_invite_what_neither_has_stay_apart)
{
    SCOPED(arena_free) struct arena arena = {0};
    set_host(0, 64, 16);
    set_host(1, 4, 512);
    struct announcement a = announce(usual, 2, &arena);
    assert_false(announcement_covers(&a, (struct amounts){{32000, 128 * GIB}}, 0));
}

TEST(one_large_host_keeps_its_group_among_hundreds)
{
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < HOSTS_MOST; i++)
        set_host(i, i ? 2 + (double)(i % 7) : 64, i ? 8 : 256);
    struct announcement a = announce(usual, HOSTS_MOST, &arena);
    struct demand large = {.amounts = {{32000, 64 * GIB}}, .availability = 0.95};
    assert_near(announcement_prospect(&a, &large).likely, 1, 1e-9);
}

TEST(merging_saves_bytes_hides_no_host_and_keeps_to_any_budget)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        SCOPED(arena_free) struct arena arena = {0};
        set_varied(100, seed);
        struct announcement all = announce((struct regrouping){24, 4000, 0, 1}, 100, &arena);
        for (size_t max_bytes = 4000; max_bytes >= 250; max_bytes /= 4) {
            set_varied(100, seed);
            struct announcement a = announce((struct regrouping){24, max_bytes, usual.gain, 1}, 100, &arena);
            assert_true(a.n_groups < all.n_groups);
            assert_in_range(announcement_bytes(&a), 1, LESSER(max_bytes, announcement_bytes(&all) - 1));
            for (size_t i = 0; i < 100; i++)
                assert_true(group_covers(announcement_group(&a, hosts[i].group, ""), members[i].ceiling, 0));
        }
    }
}

TEST(gpu_types_and_free_gpus_are_not_merged_away)
{
    SCOPED(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < 3; i++) {
        set_host(i, 8, 32);
        hosts[i].kind = i;
        TEXT_COPY(members[i].gpu_type, phrase_of("type%zu", i).text);
    }
    announce((struct regrouping){24, 10, 1, 1}, 3, &arena);
    assert_true(hosts[0].group != hosts[1].group && hosts[1].group != hosts[2].group);
    set_host(0, 64, 256);
    set_host(1, 2, 8);
    members[1].gpus = 4;
    struct announcement a = announce(usual, 2, &arena);
    assert_false(announcement_covers(&a, (struct amounts){{32000, 0}}, 1));
}

TEST(groups_keep_their_members_and_numbers_while_hosts_stay_the_same)
{
    SCOPED(arena_free) struct arena arena = {0};
    set_varied(100, 1);
    announce(usual, 100, &arena);
    announce(usual, 100, &arena);
    uint32_t before[100];
    for (size_t i = 0; i < 100; i++)
        before[i] = hosts[i].group;
    for (uint64_t seed = 2; seed < 5; seed++)
        announce((struct regrouping){24, 1400, usual.gain, seed}, 100, &arena);
    for (size_t i = 0; i < 100; i++)
        assert_int_equal(hosts[i].group, before[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_hosts_that_serve_the_same_requests_are_one_group_unless_the_gain_is_0),
        cmocka_unit_test(hosts_whose_ceilings_together_would_invite_what_neither_has_stay_apart),
        cmocka_unit_test(one_large_host_keeps_its_group_among_hundreds),
        cmocka_unit_test(merging_saves_bytes_hides_no_host_and_keeps_to_any_budget),
        cmocka_unit_test(gpu_types_and_free_gpus_are_not_merged_away),
        cmocka_unit_test(groups_keep_their_members_and_numbers_while_hosts_stay_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
