/* The parsers of the kernel's files, each given every input. */
#include <math.h>
#include <string.h>

#include "cnagent/probe/cpu_list.h"
#include "cnagent/probe/mounts.h"
#include "cnagent/probe/procfs.h"
#include "tests/fuzz/target.h"

static bool try_cpus(const char *text)
{
    struct error err;
    cpu_table cpus = {0};
    bool is_stat = procfs_stat(text, &cpus, &err) == 0;
    promise(!is_stat || cpus.n > 0, "there is a CPU");
    for (size_t i = 1; is_stat && i < cpus.n; i++)
        promise(cpus.items[i - 1].id < cpus.items[i].id, "CPUs are in order");
    VEC_FREE(&cpus);
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    bool is_list = cpu_list_parse(text, set, &err) == 0;
    promise(!is_list || hwloc_bitmap_weight(set) >= 0, "the set is finite");
    hwloc_bitmap_free(set);
    return is_stat || is_list;
}

static bool try_numbers(const char *text)
{
    struct error err;
    uint64_t total, available;
    double seconds;
    bool is_meminfo = procfs_meminfo(text, &total, &available, &err) == 0;
    bool is_uptime = procfs_uptime(text, &seconds, &err) == 0;
    promise(!is_meminfo || (available <= total && total <= QUANTITY_MAX), "%s", text);
    promise(!is_uptime || (isfinite(seconds) && seconds >= 0), "%s", text);
    return procfs_keyed(text, "inactive_file", &total) || is_meminfo || is_uptime;
}

static bool try_route(const char *text, bool ipv6)
{
    char name[IF_NAMESIZE];
    bool found = procfs_default_route(text, ipv6, name);
    promise(!found || (name[0] && strlen(name) < IF_NAMESIZE), "%s", text);
    return found;
}

static bool try_mounts(const char *text, const char *controller)
{
    struct error err;
    mount_table mounts = mounts_parse(text);
    char *member = mounts_membership(text, controller);
    char *clean = cgroup_path_clean(&mounts, member ? member : text, &err);
    if (clean)
        promise(clean[0] == '/' && !strstr(clean, "/../") && !strstr(clean, "//"), "%s", clean);
    bool accepted = mounts_find(&mounts, controller, clean) || member;
    free(clean);
    free(member);
    mounts_free(&mounts);
    return accepted;
}

static bool run(struct bytes input)
{
    char *text = input_text(input);
    bool accepted = try_cpus(text);
    accepted |= try_numbers(text);
    accepted |= try_route(text, false);
    accepted |= try_route(text, true);
    accepted |= try_mounts(text, NULL);
    accepted |= try_mounts(text, "memory");
    free(text);
    return accepted;
}

static void seed(seed_list *seeds)
{
    static const char *const texts[] = {
        "cpu  9 0 4 90 1 0 0 0 0 0\ncpu0 5 0 2 40 1 0 0 0 0 0\ncpu3 4 0 2 50 0 0 0 0 0 0\nintr 5\n",
        "MemTotal:       16777216 kB\nMemFree: 100 kB\nMemAvailable:   10485760 kB\n",
        "1000.25 9000.00\n",
        "0-3,8,10-11\n",
        "anon 4096\ninactive_file 8192\n",
        "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n"
        "eth0\t00000000\t010200C0\t0003\t0\t0\t100\t00000000\t0\t0\t0\n",
        "00000000000000000000000000000000 00 00000000000000000000000000000000 00 "
        "fe800000000000000000000000000001 00000400 00000001 00000000 00000003 eth1\n",
        "24 21 0:22 /a\\040b /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
        "25 21 0:24 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n0::/a b/c\n",
        "5:cpu,memory:/batch/job\n0::/user.slice/x.scope\n",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_procfs = {"procfs", run, seed, 20000};
