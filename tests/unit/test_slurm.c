#include "client/commands/shared/nodelist.h"
#include "client/slurm/nodes.h"
#include "common/api/host/hostlist.h"
#include "common/base/rng.h"
#include "tests/support/test.h"

TEST(names_are_sorted_folded_and_listed_once)
{
    static const char *const names[] = {"n10", "n9",   "n",    "r1n2", "n011", "n9",
                                        "7",   "r1n1", "n1.x", "n12",  "gpu3"};
    struct buf list = {0};
    assert_int_equal(nodelist_write(names, LENGTH(names), &list), LENGTH(names) - 1);
    assert_string_equal(list.data, "7,gpu3,n,n[9-10,12,011],n1.x,r1n[1-2]");
    buf_free(&list);
}

TEST(any_list_expands_to_its_names)
{
    struct rng rng = {1};
    for (int round = 0; round < 200; round++) {
        struct phrase texts[40];
        const char *names[LENGTH(texts)];
        for (size_t i = 0; i < LENGTH(texts); i++) {
            int width = (int)rng_below(&rng, 4), number = (int)rng_below(&rng, 14) + (round % 2 ? 92 : 0);
            texts[i] = phrase_of("%s%0*d", i % 5 ? "n" : "n1-", width, number);
            names[i] = texts[i].text;
        }
        struct buf list = {0};
        address_list back = {0};
        struct error err;
        size_t n = nodelist_write(names, LENGTH(names), &list);
        assert_works(hostlist_expand(list.data, &back, &err));
        assert_int_equal(back.n, n);
        for (size_t i = 0; i < LENGTH(names); i++) {
            size_t found = 0;
            VEC_EACH (a, &back)
                found += text_equal(a->host, names[i]);
            require(found == 1, "%s has %s %zu times", list.data, names[i], found);
        }
        VEC_FREE(&back);
        buf_free(&list);
    }
}

TEST(the_cgroup_of_a_job_is_the_one_above_its_steps)
{
    char cgroup[CGROUP_SIZE];
    struct error err;
    static const char v2[] =
        "srun: a warning\n 1: 0::/system.slice/slurmstepd.scope/job_7/step_1/user/task_1\n"
        " 0: 0::/system.slice/slurmstepd.scope/job_7/step_1/user/task_0\n";
    assert_works(slurm_job_cgroup(v2, 2, cgroup, &err));
    assert_string_equal(cgroup, "/system.slice/slurmstepd.scope/job_7");
    assert_fails(slurm_job_cgroup(v2, 3, cgroup, &err), "on some of its hosts");
    assert_works(
        slurm_job_cgroup("0: 3:cpu,cpuacct:/slurm/uid_5/job_7/step_1/task_0\n0: 0::/a", 1, cgroup, &err));
    assert_string_equal(cgroup, "/slurm/uid_5/job_7");
    assert_fails(slurm_job_cgroup("0: 6:freezer:/slurm/uid_5/job_7/step_1\n", 1, cgroup, &err), "meters CPU");
    assert_fails(slurm_job_cgroup("0: 0::/a/job_7/step_1\n1: 0::/b/job_7/step_1", 2, cgroup, &err),
                 "different paths");
    assert_fails(slurm_job_cgroup("0: 0::/step_1\n", 1, cgroup, &err), "below the top");
}

TEST(answers_are_read_past_warnings)
{
    struct slurm_progress p = slurm_progress_read("squeue: warning: 3 things\n4711|RUNNING|None\n");
    assert_true(p.number == 4711 && !p.is_pending);
    p = slurm_progress_read("12|PENDING|ReqNodeNotAvail, UnavailableNodes:n1\n");
    assert_true(p.number == 12 && p.is_pending);
    assert_string_equal(p.reason.text, "ReqNodeNotAvail, UnavailableNodes:n1");
    assert_int_equal(slurm_progress_read("\n").number, 0);

    SCOPED(slurm_trial_free) struct slurm_trial t = {0};
    struct error err;
    assert_fails(slurm_trial_read("srun: error: no such thing\nallocation failure: Invalid\n", &t, &err),
                 "srun says: error: no such thing; allocation failure: Invalid");
    assert_works(slurm_trial_read("srun: mind the partition\nsrun: Job 1 to start at 1798774893 using 2 "
                                  "processors on nodes n[08-09] in partition p\n",
                                  &t, &err));
    assert_true(t.start_s == 1798774893 && t.nodes.n == 2 && text_equal(t.partition, "p"));
    assert_string_equal(t.nodes.items[1], "n09");
}

TEST(a_node_needs_to_be_up_and_to_have_each_amount_left)
{
    static const char *const cases[][2] = {
        {"idle|0/8/0/8|9000|0|gpu:2|gpu:0", NULL},
        {"idle~|0/8/0/8|1|0|gpu:2(S:0-1)|gpu:(null):0(IDX:N/A)", NULL},
        {"mixed|4/4/0/8|9000|6952|gpu:2080:4,gpu:a100:1,mps:9|gpu:2080:3(IDX:0,2-3),gpu:a100:0(IDX:N/A)",
         NULL},
        {"mixed|4/4/0/8|9000|0|gpu:2080:4(S:0)|gpu:2080:3(IDX:0,2-3)", "with too few GPUs left"},
        {"idle|0/8/0/8|9000|0|(null)|(null)", "with too few GPUs left"},
        {"mixed|4/4/0/8|9000|6953|gpu:2|gpu:0", "with too little memory left"},
        {"mixed|5/3/0/8|9000|0|gpu:2|gpu:0", "with too few CPUs left"},
        {"allocated+|8/0/0/8|9000|0|gpu:2|gpu:0", "allocated"},
        {"draining|1/7/0/8|9000|0|gpu:2|gpu:0", "drained"},
        {"down*|0/0/8/8|9000|0|gpu:2|gpu:0", "down"},
        {"idle*|0/8/0/8|9000|0|gpu:2|gpu:0", "silent"},
        {"cut short", "not known to Slurm by name"},
    };
    const struct demand d = {.amounts = {{3500, 2 * GIB}}, .gpus = 2};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        SCOPED(slurm_nodes_free) struct slurm_nodes nodes = {0};
        slurm_nodes_read(phrase_of("sinfo: a warning\nn1|p|up|%s|\n", cases[i][0]).text, &nodes);
        const char *obstacle = slurm_obstacle(map_get(&nodes.by_name, "n1"), &d);
        require(obstacle && cases[i][1] ? text_equal(obstacle, cases[i][1]) : obstacle == cases[i][1],
                "%s: %s", cases[i][0], obstacle ? obstacle : "usable");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_sorted_folded_and_listed_once),
        cmocka_unit_test(any_list_expands_to_its_names),
        cmocka_unit_test(the_cgroup_of_a_job_is_the_one_above_its_steps),
        cmocka_unit_test(answers_are_read_past_warnings),
        cmocka_unit_test(a_node_needs_to_be_up_and_to_have_each_amount_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
