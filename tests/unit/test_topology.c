#include <unistd.h>

#include "cnagent/probe/probe.h"
#include "tests/support/scratch.h"

#define SETS(cpus, nodes) \
    " cpuset=\"" cpus "\" complete_cpuset=\"" cpus "\" nodeset=\"" nodes "\" complete_nodeset=\"" nodes "\""
#define DEVICE(bus_id, class, ids, inside)             \
    "<object type=\"PCIDev\" pci_busid=\"0000:" bus_id \
    "\" pci_type=\"" class " [" ids "] [0000:0000] 00\">" inside "</object>"
#define BRIDGE(bus_id, ids, bus, inside)                                                      \
    "<object type=\"Bridge\" bridge_type=\"1-1\" depth=\"1\" bridge_pci=\"0000:[" bus "-" bus \
    "]\" pci_busid=\"0000:" bus_id "\" pci_type=\"0604 [" ids "] [0000:0000] 00\">" inside "</object>"
#define OS_DEVICE(name, type) "<object type=\"OSDev\" name=\"" name "\" osdev_type=\"" type "\"/>"

#define ASPEED_BMC DEVICE("03:00.0", "0300", "1a03:2000", OS_DEVICE("card0", "1"))
#define A100(bus)                            \
    DEVICE(bus ":00.0", "0302", "10de:20b0", \
           OS_DEVICE("cuda0", "5") OS_DEVICE("nvml0", "1") OS_DEVICE("opencl0d0", "5"))

static struct error err;

static struct topology load(const char *variable, const char *value)
{
    struct topology t;
    setenv(variable, value, 1);
    assert_works(topology_read(&t, &err));
    unsetenv(variable);
    return t;
}

/* Three threads, of which a cpuset allows one: few real machines match, should hwloc ignore the file. */
static void assert_gpus(const char *devices, uint32_t gpus, const char *type)
{
    scratch_put(
        "machine.xml",
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n"
        "<object type=\"Machine\" os_index=\"0\" allowed_cpuset=\"0x1\" allowed_nodeset=\"0x1\"%s>"
        "<object type=\"NUMANode\" os_index=\"0\"%s/>"
        "<object type=\"PU\" os_index=\"0\"%s/><object type=\"PU\" os_index=\"1\"%s/><object type=\"PU\" "
        "os_index=\"2\"%s/>"
        "<object type=\"Bridge\" bridge_type=\"0-1\" depth=\"0\" bridge_pci=\"0000:[00-ff]\">%s</object>"
        "</object></topology>\n",
        SETS("0x7", "0x1"), SETS("0x7", "0x1"), SETS("0x1", "0x1"), SETS("0x2", "0x1"), SETS("0x4", "0x1"),
        devices);
    struct topology t = load("HWLOC_XMLFILE", "machine.xml");
    assert_int_equal(t.threads, 3);
    assert_int_equal(t.gpus.n, gpus);
    assert_string_equal(gpu_list_type(&t.gpus, UINT64_MAX).text, type);
}

TEST(packages_cores_and_numa_nodes_are_counted)
{
    struct topology t = load("HWLOC_SYNTHETIC", "package:2 numa:2 core:3 pu:2");
    assert_int_equal(t.packages, 2);
    assert_int_equal(t.numa_nodes, 4);
    assert_int_equal(t.cores, 12);
    assert_int_equal(t.threads, 24);
    assert_int_equal(t.gpus.n, 0);
}

TEST(a_gpu_with_several_os_devices_counts_once)
{
    assert_gpus(ASPEED_BMC A100("17") A100("65"), 2, "nvidia-20b0");
    assert_gpus(DEVICE("00:05.0", "1200", "1002:74a1", ""), 1, "amd-74a1");
    assert_gpus(BRIDGE("00:01.1", "1022:14db", "01", DEVICE("01:00.0", "0300", "1002:744c", "")), 1,
                "amd-744c");
    assert_gpus(A100("17") DEVICE("29:00.0", "0380", "8086:0bd5", "") A100("65"), 3, "mixed");
}

TEST(consoles_and_integrated_graphics_are_not_gpus)
{
    static const char *const devices[] = {
        ASPEED_BMC,
        DEVICE("03:00.0", "0300", "102b:0536", ""), /* Matrox G200 */
        DEVICE("03:00.0", "0300", "1002:515e", ""), /* ATI ES1000 */
        DEVICE("00:01.0", "0300", "1234:1111", ""), /* QEMU */
        DEVICE("00:02.0", "0300", "8086:a780", OS_DEVICE("renderD128", "1")),
        DEVICE("00:0b.0", "1200", "8086:7d1d", ""), /* A laptop's NPU */
        BRIDGE("00:08.1", "1022:14dd", "0e", DEVICE("0e:00.0", "0300", "1002:164e", "")),
        DEVICE("05:00.0", "0200", "10de:0373", ""), /* NVIDIA's Ethernet */
    };
    for (size_t i = 0; i < LENGTH(devices); i++)
        assert_gpus(devices[i], 0, "");
}

TEST(this_machine_has_the_threads_that_the_kernel_says)
{
    struct topology t;
    assert_works(topology_read(&t, &err));
    assert_in_range(t.threads, sysconf(_SC_NPROCESSORS_ONLN), UINT32_MAX);
    assert_in_range(t.numa_nodes, 1, UINT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(packages_cores_and_numa_nodes_are_counted),
        scratch_test(a_gpu_with_several_os_devices_counts_once),
        scratch_test(consoles_and_integrated_graphics_are_not_gpus),
        scratch_test(this_machine_has_the_threads_that_the_kernel_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
