/* The whole probe, on a made-up machine one of whose files has other contents at each of two readings. The
 * first byte picks the file. */
#include "common/os/file.h"
#include "tests/fuzz/target.h"
#include "tests/support/host_tree.h"

#define V2 CGROUPS "/v2/pool/"
#define V1 CGROUPS "/v1/pool/"
#define MOUNT_V2 "24 21 0:22 / /sys/fs/cgroup/v2 rw - cgroup2 cgroup2 rw\n"
#define MOUNT_V1 "25 21 0:24 / /sys/fs/cgroup/v1 rw - cgroup cgroup rw,cpuset,cpu,cpuacct,memory\n"

static const struct {
    const char *path, *text;
    bool v1;
} files[] = {
    {"host/proc/self/mountinfo", MOUNT_V2, false},
    {"host/proc/self/cgroup", "1:cpuset,cpu,cpuacct,memory:/pool\n0::/pool\n", false},
    {"host/proc/stat", "cpu  1 1 1 1 1 1 1 1\ncpu0 9 0 0 90 0 0 0 0\ncpu1 9 0 0 90 0 0 0 0\n", false},
    {"host/proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 10485760 kB\n", false},
    {"host/sys/devices/system/cpu/online", "0-1\n", false},
    {V2 "cpuset.cpus.effective", "0-1\n", false},
    {V2 "cpu.max", "150000 100000\n", false},
    {V2 "cpu.stat", "usage_usec 5000000\n", false},
    {V2 "memory.max", "4294967296\n", false},
    {V2 "memory.high", "max\n", false},
    {V2 "memory.current", "1073741824\n", false},
    {V2 "memory.stat", "anon 1\ninactive_file 4096\n", false},
    {V2 "job/cpu.stat", "usage_usec 1000000\n", false},
    {V2 "job/memory.current", "8192\n", false},
    {V2 "job/memory.stat", "anon 1\ninactive_file 4096\n", false},
    {V1 "cpuset.effective_cpus", "0-1\n", true},
    {V1 "cpu.cfs_quota_us", "150000\n", true},
    {V1 "cpu.cfs_period_us", "100000\n", true},
    {V1 "cpuacct.usage", "5000000000\n", true},
    {V1 "memory.limit_in_bytes", "4294967296\n", true},
    {V1 "memory.usage_in_bytes", "1073741824\n", true},
    {V1 "memory.stat", "total_inactive_file 4096\n", true},
    {V1 "job/cpuacct.usage", "1000000000\n", true},
};

static void restore(size_t i)
{
    scratch_put(files[i].path, "%s", files[i].text);
}

static bool read_again(struct probe *p, struct meter *m)
{
    struct error err;
    struct probe_reading reading;
    struct amounts used;
    host_uptime(1010);
    if (probe_read(p, &reading, &err) < 0)
        return false;
    /* Beyond these a gateway would refuse the host's reports. */
    EACH_RESOURCE (r)
        promise(reading.free.of[r] <= reading.total.of[r] && reading.total.of[r] <= QUANTITY_MAX, "%s",
                resources[r].name);
    return !m || meter_read(m, &used, &err) == 0;
}

static bool run(struct bytes input)
{
    size_t chosen = input_number(&input, 1) % LENGTH(files);
    /* A mount's path must not lead out of the made-up machine. */
    if (input.size && memmem(input.data, input.size, "..", 2))
        return false;
    if (!file_exists("host"))
        for (size_t i = 0; i < LENGTH(files); i++)
            restore(i);
    struct bytes before = input_file(&input);
    struct error err;
    host_uptime(1000);
    scratch_put(files[0].path, files[chosen].v1 ? MOUNT_V1 : MOUNT_V2);
    scratch_bytes(files[chosen].path, before.data, before.size);
    struct probe *p = probe_create(&(struct probe_settings){.root = "host", .cgroup = "self"}, &err);
    struct meter *m = p ? meter_create(p, "/pool/job", &err) : NULL;
    scratch_bytes(files[chosen].path, input.data, input.size);
    bool accepted = p && read_again(p, m);
    if (m)
        meter_destroy(m);
    if (p)
        probe_destroy(p);
    restore(chosen);
    return accepted;
}

static void seed(seed_list *seeds)
{
    for (size_t i = 0; i < LENGTH(files); i++)
        buf_printf(seeds_add(seeds), "%c%s\f%s", (char)i, files[i].text, files[i].text);
}

const struct target target_cgroups = {"cgroups", run, seed, 400};
