/* The Suitability Index, the two energy policies, and the simulator's searches. */
#include "common/method/policy/choice.h"
#include "sim/energy/day.h"
#include "sim/energy/farm.h"
#include "tests/support/test.h"

/* Ten hosts of 20 cores at speed 2, and 4 accelerators at speed 100. */
static struct hardware_type ten_hosts(uint64_t cpu_free, uint32_t gpus_free)
{
    struct inventory host = {
        .total = {{20000}}, .gpus = 4, .speed = 2, .hardware = {"", 100, 100, 300, 30, 250}};
    struct rating rating = rating_of(&host);
    struct totals one = totals_of(&rating, 20000, cpu_free, 4, gpus_free);
    struct hardware_type type = {"big", "a100", 10};
    totals_add(&type.totals, &one, 10);
    type.index = totals_index(&type.totals);
    return type;
}

TEST(the_index_is_speed_over_linear_power)
{
    assert_near(ten_hosts(20000, 4).index, 440.0 / (100 + 120), 1e-12);
    assert_near(ten_hosts(5000, 3).index, 440.0 / (100 + 150 + 120 + 220), 1e-12);
    assert_near(ten_hosts(0, 0).index, 440.0 / (300 + 1000), 1e-12);
}

TEST(a_passing_lease_moves_it_along_the_tangent)
{
    struct hardware_type type = ten_hosts(20000, 4);
    hardware_type_pass(&type, 4, 1);
    assert_near(type.index, 2 - 4400.0 / (2200 * 2200) * (4 * 10 + 220), 1e-12);
    assert_near(type.totals.gpus_free, 39, 0);
    hardware_type_pass(&type, 1000, 1000);
    assert_near(type.index, ten_hosts(0, 0).index, 1e-12);
}

TEST(psi_scales_an_accelerated_index)
{
    struct hardware_type type = ten_hosts(20000, 4);
    struct demand d = {.amounts = {{5000}}, .gpus = 1, .rho = 0.3};
    assert_near(policy_suitability.merit(&type, &d), 2 * (10 + 30.0) / (10 + 100), 1e-12);
    assert_near(policy_energy.merit(&type, &d), (10 + 30.0) / (50 + 0.3 * 220), 1e-12);
    d.gpus = 0;
    assert_near(policy_suitability.merit(&type, &d), 40.0 / 220, 1e-12);
}

TEST(a_type_suits_only_what_it_could_serve)
{
    struct hardware_type free = ten_hosts(20000, 4), taken = ten_hosts(20000, 0);
    struct label labels[] = {{"rack=r1"}, {"gpu_type=a100"}, {"hardware_type=small"}};
    struct request r = {.demand = {.gpus = 1}, .labels = labels, .n_labels = 2};
    assert_true(hardware_type_suits(&free, &r));
    assert_false(hardware_type_suits(&taken, &r));
    r.n_labels = 3;
    assert_false(hardware_type_suits(&free, &r));
    free.name[0] = '\0';
    assert_true(hardware_type_suits(&free, &r));
}

TEST(unknown_watts_rank_after_the_worst_that_are_known)
{
    const struct hardware known = {"", FIGURE_LEAST, 1, FIGURE_MOST, 1, FIGURE_MOST},
                          no_gpu_watts = {"", 9, 1, 2};
    const struct policy *policies[] = {&policy_energy, &policy_suitability};
    const struct demand d = {.amounts = {{1000}}, .gpus = 1};
    for (size_t p = 0; p < LENGTH(policies); p++) {
        double costs[3];
        const struct hardware all[] = {known, no_gpu_watts, {""}};
        for (size_t i = 0; i < LENGTH(all); i++) {
            struct inventory has = {.total = {{1000}}, .gpus = 1, .speed = FIGURE_LEAST, .hardware = all[i]};
            struct policy_host host = {has.total, has.total, .gpus = 1, .gpus_free = 1,
                                       .rating = rating_of(&has)};
            struct hardware_type type = {.hosts = 1, .totals = totals_of(&host.rating, 1000, 1000, 1, 1)};
            type.index = totals_index(&type.totals);
            host.type = &type;
            costs[i] = policies[p]->cost(&host, &d);
        }
        assert_true(costs[0] < costs[1] && costs[0] < costs[2]);
    }
}

static double cost_at(const struct farm *f, const struct policy *policy, uint32_t server,
                      const struct demand *d)
{
    struct policy_host view = f->kinds[f->servers[server].kind].empty;
    view.free = f->servers[server].free;
    view.gpus_free = f->servers[server].gpus_free;
    return policy ? policy->cost(&view, d) : server;
}

/* No server that was passed over fits and comes before one that was taken. */
static void check_search(const struct data_center *e, const struct farm *f, const struct policy *policy,
                         const struct request *r, const uint32_t *taken, bool found)
{
    size_t fitting = 0, matched = 0;
    double worst = -INFINITY, passed = INFINITY;
    for (uint32_t s = 0; s < data_center_servers(e); s++) {
        const struct inventory *has = &e->kinds.items[f->servers[s].kind].inventory;
        struct label labels[2];
        TEXT_COPY(labels[0].text, phrase_of("gpu_type=%s", has->gpu_type).text);
        TEXT_COPY(labels[1].text, phrase_of("hardware_type=%s", has->hardware.type).text);
        if (!farm_fits(f, s, &r->demand) || !request_selects(r, "", labels, 2))
            continue;
        bool is_taken = false;
        for (size_t i = 0; found && i < r->count; i++)
            is_taken |= taken[i] == s;
        fitting++;
        matched += is_taken;
        worst = is_taken ? fmax(worst, cost_at(f, policy, s, &r->demand)) : worst;
        passed = is_taken ? passed : fmin(passed, cost_at(f, policy, s, &r->demand));
    }
    assert_int_equal(found, fitting >= r->count);
    assert_int_equal(matched, found ? r->count : 0);
    assert_true(worst <= passed);
}

TEST(the_simulator_finds_what_a_scan_of_every_server_would)
{
    const struct policy *policies[] = {NULL, &policy_energy, &policy_suitability};
    struct data_center paper;
    data_center_of_paper(&paper);
    for (size_t round = 0; round < 2 * LENGTH(policies); round++) {
        const struct policy *policy = policies[round / 2];
        paper.spills = round % 2;
        struct data_center e = data_center_scaled(&paper, 203);
        struct farm f = farm_create(&e, !policy);
        struct rng rng = {round};
        size_t placed = 0, tasks = 400;
        for (size_t i = 0; i < tasks; i++) {
            struct energy_task task;
            paper_draw(&e, &rng, &task);
            struct request asked = {
                .count = task.hosts, .implementations = task.ways, .n_implementations = task.n_ways};
            struct request r = request_implemented(&asked, rng_below(&rng, task.n_ways));
            uint32_t taken[TASK_HOSTS_MAX];
            bool found = policy ? farm_best_fit(&f, policy, &r, taken) : farm_first_fit(&f, &r, taken);
            check_search(&e, &f, policy, &r, taken, found);
            for (size_t h = 0; found && h < r.count; h++) {
                farm_take(&f, taken[h], &r.demand);
                if (rng_below(&rng, 2))
                    farm_give(&f, taken[h], &r.demand);
            }
            placed += found;
        }
        assert_in_range(placed, tasks / 4, tasks - 20);
        farm_free(&f);
        VEC_FREE(&e.kinds);
    }
    data_center_free(&paper);
}

TEST(a_day_costs_its_idle_power_and_what_its_tasks_add)
{
    struct data_center e = {0};
    VEC_PUSH(&e.kinds, (struct server_kind){paper_server(4), 10});
    VEC_PUSH(&e.pods, (struct pod){{.amounts = {{2000}}, .gpus = 1, .rho = 0.5}, 0.01});
    for (size_t i = 0; i < ENERGY_METHODS; i++) {
        struct day_result r = day_run(&e, &energy_methods[i], (struct day){0.1, 3600, 1});
        assert_in_range(r.tasks, 300, 420);
        assert_int_equal(r.accepted, r.tasks);
        assert_near(r.idle_kwh, 10 * (0.1 + 4 * 0.03), 1e-12);
        assert_near(r.busy_kwh * 3.6e6, (double)r.tasks * 0.01 * (2 * 10 + 0.5 * 220), 1e-6);
    }
    data_center_free(&e);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_is_speed_over_linear_power),
        cmocka_unit_test(a_passing_lease_moves_it_along_the_tangent),
        cmocka_unit_test(psi_scales_an_accelerated_index),
        cmocka_unit_test(a_type_suits_only_what_it_could_serve),
        cmocka_unit_test(unknown_watts_rank_after_the_worst_that_are_known),
        cmocka_unit_test(the_simulator_finds_what_a_scan_of_every_server_would),
        cmocka_unit_test(a_day_costs_its_idle_power_and_what_its_tasks_add),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
