#include "cnagent/probe/cpu_list.h"
#include "cnagent/probe/mounts.h"
#include "cnagent/probe/procfs.h"
#include "common/base/quantity.h"
#include "tests/support/test.h"

static struct error err;

TEST(stat_takes_old_kernels_and_refuses_a_torn_line)
{
    cpu_table cpus = {0};
    assert_works(
        procfs_stat("cpu 9 9 9 9\ncpu0 1 2 3 4\ncpu7 1 2 3 4 5 6 7 8 9 10 11\nintr 3\n", &cpus, &err));
    assert_int_equal(cpus.n, 2);
    assert_int_equal(cpus.items[0].idle, 4);
    assert_int_equal(cpus.items[1].id, 7);
    assert_int_equal(cpus.items[1].idle, 9);
    assert_memory_equal(cpus.items[1].busy, ((uint64_t[]){1, 2, 3, 6, 7, 8}), sizeof cpus.items[1].busy);
    assert_fails(procfs_stat("cpu0 1 2 3 4 5\ncpu1 1 2 3 4 5", &cpus, &err), "line 2");
    assert_fails(procfs_stat("cpu0 1 2 3 4 x 6 7 8\n", &cpus, &err), "line 1");
    assert_fails(procfs_stat("cpu0 1 2 3 18446744073709551616\n", &cpus, &err), "line 1");
    assert_fails(procfs_stat("cpu1 1 2 3 4\ncpu1 1 2 3 4\n", &cpus, &err), "line 2");
    assert_fails(procfs_stat("cpu 1 2 3 4\n", &cpus, &err), "no CPU");
    VEC_FREE(&cpus);
}

static uint64_t available_kib(const char *lines)
{
    uint64_t total, available;
    assert_works(procfs_meminfo(phrase_of("MemTotal: 1000 kB\n%s", lines).text, &total, &available, &err));
    return available / 1024;
}

TEST(a_mem_available_of_zero_is_believed_only_when_little_else_is_free)
{
    assert_int_equal(available_kib("MemAvailable: 0 kB\nMemFree: 300 kB\nSwapCached: 7 kB\nCached: 100 kB\n"),
                     400);
    assert_int_equal(available_kib("MemAvailable: 0 kB\nMemFree: 20 kB\nCached: 10 kB\n"), 0);
    assert_int_equal(available_kib("MemFree: 20 kB\nCached: 10 kB\n"), 30);
    assert_int_equal(available_kib("MemFree: 20 kB\nShmem: 50 kB\n"), 0);
    assert_int_equal(available_kib("MemAvailable: 5000 kB\n"), 1000);
    uint64_t total, available;
    assert_fails(procfs_meminfo("MemFree: 1 kB\n", &total, &available, &err), "no MemTotal");
    assert_fails(procfs_meminfo("MemTotal: 1 kB\n", &total, &available, &err), "neither");
}

TEST(a_key_is_a_whole_word)
{
    uint64_t value = 0;
    assert_true(
        procfs_keyed("total_inactive_file 1\ninactive_file_x 2\ninactive_file 3\n", "inactive_file", &value));
    assert_int_equal(value, 3);
    assert_false(procfs_keyed("inactive_file 1\n", "active_file", &value));
}

TEST(cpu_lists_are_bounded)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    assert_works(cpu_list_parse("0-2,8,1023-1024\n", cpus, &err));
    assert_int_equal(hwloc_bitmap_weight(cpus), 6);
    assert_works(cpu_list_parse("\n", cpus, &err));
    assert_int_equal(hwloc_bitmap_weight(cpus), 0);
    static const char *const bad[] = {"0-", "0-4000000000", "-1", "1,,2", "all"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_fails(cpu_list_parse(bad[i], cpus, &err), "not a list of CPUs");
    hwloc_bitmap_free(cpus);
}

TEST(the_default_route_is_the_usable_one_with_the_lowest_metric)
{
    char name[IF_NAMESIZE] = "";
    assert_true(procfs_default_route(
        "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n"
        "tun0\t00000000\t0100080A\t0003\t0\t0\t0\t00000080\t0\t0\t0\n"
        "wlan0\t00000000\t0100A8C0\t0003\t0\t0\t600\t00000000\t0\t0\t0\n"
        "eth1\t00000000\t0100A8C0\t0003\t0\t0\t100\t00000000\t0\t0\t0\n"
        "*\t00000000\t00000000\t0001\t0\t0\t1\t00000000\t0\t0\t0\n",
        false, name));
    assert_string_equal(name, "eth1");
    assert_false(procfs_default_route("0 00 0 00 0 ffffffff 1 0 00200200 lo\n", true, name));
    assert_false(procfs_default_route("0 00 0 00 0 00000001 1 0 00000003 too-long-for-a-name\n", true, name));
    assert_true(procfs_default_route("fe80 40 0 00 0 00000001 1 0 00000001 eth0\n"
                                     "0 00 0 00 fe80 00000400 1 0 00000003     ib0\n",
                                     true, name));
    assert_string_equal(name, "ib0");
}

TEST(mounts_are_found_by_whole_controller_names)
{
    mount_table mounts = mounts_parse("1 0 0:1 / /a rw - cgroup none rw,cpuset,cpuacct\n"
                                      "2 0 0:2 /x/y /narrow rw - cgroup none rw,cpu\n"
                                      "3 0 0:2 /x /wide rw shared:1 master:2 - cgroup none rw,cpu\n"
                                      "4 0 0:2 /other/z /z rw - cgroup none rw,cpu\n"
                                      "5 0 0:3 / /my\\040cgroups rw - cgroup2 none rw\n"
                                      "6 0 0:3 /a\\134b /my\\040cgroups rw - cgroup2 none rw\n"
                                      "7 0 0:4 / /memory rw - tmpfs cgroup rw,memory\n"
                                      "8 - cgroup2\n");
    assert_string_equal(mounts_find(&mounts, "cpu", "/x/y/job")->point, "/wide");
    assert_string_equal(mounts_find(&mounts, "cpu", "/other/z")->point, "/z");
    assert_string_equal(mounts_find(&mounts, NULL, NULL)->point, "/my cgroups");
    assert_string_equal(mounts_find(&mounts, NULL, NULL)->root, "/a\\b");
    assert_null(mounts_find(&mounts, "memory", NULL));
    mounts_free(&mounts);
}

TEST(a_cgroup_path_may_hold_colons)
{
    static const char text[] = "3:cpuset:/\n2:cpu,cpuacct:/pod.slice:cri:abc\n0::/unified\n";
    char *v1 = mounts_membership(text, "cpu"), *v2 = mounts_membership(text, NULL);
    assert_string_equal(v1, "/pod.slice:cri:abc");
    assert_string_equal(v2, "/unified");
    assert_null(mounts_membership(text, "memory"));
    free(v1);
    free(v2);
}

TEST(a_cgroup_is_below_another_only_by_whole_names)
{
    assert_string_equal(cgroup_path_below("/", "/a/b"), "/a/b");
    assert_string_equal(cgroup_path_below("/a", "/a/b"), "/b");
    assert_string_equal(cgroup_path_below("/", "/"), "");
    assert_null(cgroup_path_below("/a", "/ab"));
    assert_null(cgroup_path_below("/a/b", "/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_takes_old_kernels_and_refuses_a_torn_line),
        cmocka_unit_test(a_mem_available_of_zero_is_believed_only_when_little_else_is_free),
        cmocka_unit_test(a_key_is_a_whole_word),
        cmocka_unit_test(cpu_lists_are_bounded),
        cmocka_unit_test(the_default_route_is_the_usable_one_with_the_lowest_metric),
        cmocka_unit_test(mounts_are_found_by_whole_controller_names),
        cmocka_unit_test(a_cgroup_path_may_hold_colons),
        cmocka_unit_test(a_cgroup_is_below_another_only_by_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
