#include "common/base/rng.h"
#include "common/model/announcement.h"
#include "tests/support/test.h"

/* The levels of 4 and 8 cores, at one level an octave. */
static const uint32_t four_and_eight[] = {8, 1};

static struct shape cpu_shape(const uint32_t thousandths[2], uint64_t ceiling)
{
    return (struct shape){RESOURCE_CPU, 1, four_and_eight, 2, thousandths, 2, ceiling};
}

TEST(a_site_is_ruled_out_only_when_each_ceiling_is_too_low)
{
    enum { GROUPS = 3 };
    struct rng rng = {1};
    int possible = 0;
    for (int round = 0; round < 2000; round++) {
        struct demand d = {.availability = 0.95, .gpus = (uint32_t)rng_below(&rng, 2)};
        EACH_RESOURCE (r)
            d.amounts.of[r] = rng_below(&rng, 3);
        struct shape shapes[GROUPS][RESOURCE_COUNT];
        struct group groups[GROUPS];
        bool fits = false;
        for (size_t g = 0; g < GROUPS; g++) {
            groups[g] = (struct group){.hosts = 1, .gpus = (uint32_t)rng_below(&rng, 2), .shapes = shapes[g]};
            bool covers = groups[g].gpus >= d.gpus;
            /* The distributions are empty, and so say that nothing fits. */
            EACH_RESOURCE (r) {
                uint64_t ceiling = rng_below(&rng, 4);
                covers &= ceiling >= d.amounts.of[r];
                if (ceiling)
                    shapes[g][groups[g].n_shapes++] = (struct shape){r, 1, .ceiling = ceiling};
            }
            fits |= covers;
        }
        struct prospect p =
            announcement_prospect(&(struct announcement){.groups = groups, .n_groups = GROUPS}, &d);
        assert_int_equal(p.possible, fits);
        assert_int_equal(p.closeness == 1, fits);
        possible += fits;
    }
    assert_in_range(possible, 400, 1600);
}

TEST(hosts_are_likely_where_their_distribution_meets_the_availability)
{
    const struct shape steady = cpu_shape((uint32_t[]){40, 960}, 9000),
                       busy = cpu_shape((uint32_t[]){500, 500}, 12000);
    const struct group groups[] = {{.hosts = 10, .shapes = &steady, .n_shapes = 1},
                                   {.hosts = 20, .shapes = &busy, .n_shapes = 1}};
    const struct announcement a = {.groups = groups, .n_groups = LENGTH(groups)};
    assert_near(announcement_prospect(&a, &(struct demand){{{4000}}, .availability = 1}).likely, 30, 0);
    assert_near(announcement_prospect(&a, &(struct demand){{{8000}}, .availability = 0.5}).likely, 30, 0);
    double likely = announcement_prospect(&a, &(struct demand){{{8000}}, .availability = 0.95}).likely;
    assert_true(likely > 10 && likely < 11);
    struct prospect too_much = announcement_prospect(&a, &(struct demand){{{16000}}, .availability = 0.5});
    assert_near(too_much.likely, 0, 0);
    assert_near(too_much.closeness, 0.75, 0);
}

TEST(the_log_says_what_changed)
{
    const struct shape was = {RESOURCE_CPU, .ceiling = 8000}, is[] = {{RESOURCE_CPU, .ceiling = 6500},
                                                                      {RESOURCE_MEMORY, .ceiling = 2 * GIB},
                                                                      {RESOURCE_COUNT, .ceiling = 5}};
    const struct announcement before = {4,   60, &(struct group){.hosts = 4, .shapes = &was, .n_shapes = 1},
                                        1,   0,  "",
                                        NULL},
                              after = {5,   60,    &(struct group){.hosts = 3, .shapes = is, .n_shapes = 3},
                                       1,   0.125, "refresh",
                                       NULL};
    struct buf line = {0};
    announcement_describe(&after, &before, 99, &line);
    assert_string_equal(line.data,
                        " why=refresh changed=hosts+1,serving-1,cpu-1.5,memory+2GiB groups=1 hosts=5"
                        " serving=3 max_cpu=6.5 max_memory=2GiB bytes=99 ks_loss=0.125"
                        " says=1-more-host-is-known,1-fewer-host-grants-leases,"
                        "most-cpu-on-a-host-fell-from-8-to-6.5,most-memory-on-a-host-rose-from-0B-to-2GiB");
    announcement_describe(&after, &after, 99, &line);
    assert_contains(line.data, " changed=none ");
    announcement_describe(&after, NULL, 99, &line);
    assert_contains(line.data, " changed=new ");
    buf_free(&line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_is_ruled_out_only_when_each_ceiling_is_too_low),
        cmocka_unit_test(hosts_are_likely_where_their_distribution_meets_the_availability),
        cmocka_unit_test(the_log_says_what_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
