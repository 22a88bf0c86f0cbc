#include "client/commands/shared/nodelist.h"
#include "client/slurm/words.h"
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
    assert_int_equal(slurm_running_job("squeue: warning: 3 things\n4711\n"), 4711);
    assert_int_equal(slurm_running_job("\n"), 0);
    assert_true(slurm_declares_memory("64001\n1000\n"));
    assert_false(slurm_declares_memory("64000\n1\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_sorted_folded_and_listed_once),
        cmocka_unit_test(any_list_expands_to_its_names),
        cmocka_unit_test(the_cgroup_of_a_job_is_the_one_above_its_steps),
        cmocka_unit_test(answers_are_read_past_warnings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
