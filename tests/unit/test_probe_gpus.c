#include <math.h>
#include <sys/stat.h>

#include "cnagent/probe/cgroup.h"
#include "cnagent/probe/gpu_gauge.h"
#include "cnagent/probe/poller.h"
#include "tests/support/scratch.h"

#define ADDRESS "0000:c3:00.0"
#define CARD "sys/bus/pci/devices/" ADDRESS "/"
#define KFD "sys/class/kfd/kfd/"

static struct error err;

static void put_card(void)
{
    scratch_put(CARD "mem_info_vram_total", "68702699520\n");
    scratch_put(CARD "mem_info_vram_used", "11055104\n");
    scratch_put(CARD "gpu_busy_percent", "0\n");
    scratch_put(KFD "topology/nodes/2/properties", "simd_count 416\nlocation_id 49920\ndomain 0\n");
    scratch_put(KFD "topology/nodes/2/gpu_id", "51545\n");
}

static struct gpu_reading read_card(void)
{
    struct tree t = {.root = "."};
    struct gpu_reading r = {.busy = NAN};
    r.measured = amdgpu_read(&t, ADDRESS, &r, &err) == 0;
    tree_free(&t);
    return r;
}

static enum gpu_state state_of_card(void)
{
    struct gpu_reading r = read_card();
    return gpu_status_of(0, ADDRESS, &r).state;
}

TEST(an_amd_gpu_is_in_use_by_its_load_memory_or_queues)
{
    assert_int_equal(state_of_card(), GPU_UNMEASURED);
    put_card();
    scratch_put(KFD "proc/700/queues/0/gpuid", "9\n");
    assert_int_equal(state_of_card(), GPU_FREE);
    scratch_put(CARD "gpu_busy_percent", "55\n");
    assert_int_equal(state_of_card(), GPU_USED);
    scratch_put(CARD "power/runtime_status", "suspended\n");
    assert_int_equal(state_of_card(), GPU_FREE);
    scratch_put(KFD "proc/701/queues/0/gpuid", "51545\n");
    scratch_put(KFD "proc/701/queues/1/gpuid", "51545\n");
    struct gpu_reading r = read_card();
    assert_true(gpu_is_in_use(&r) && r.processes == 1 && r.pids[0] == 701);

    scratch_remove(KFD "proc");
    scratch_remove(CARD "power");
    scratch_remove(CARD "gpu_busy_percent");
    assert_int_equal(state_of_card(), GPU_FREE);
    scratch_put(CARD "mem_info_vram_used", "7351832576\n");
    assert_int_equal(state_of_card(), GPU_USED);
}

TEST(a_reading_that_is_not_renewed_lapses)
{
    put_card();
    struct gpu_list l = {0};
    gpu_list_add(&l, (struct pci_address){ADDRESS}, MAKER_AMD, 0x740f);
    struct gpu_gauge *g = gpu_gauge_create(&l, 1, ".", 60, &err);
    assert_non_null(g);
    /* Opening a pipe that nobody writes to blocks, as a driver can. */
    scratch_remove(CARD "mem_info_vram_total");
    assert_int_equal(mkfifo(CARD "mem_info_vram_total", 0600), 0);
    assert_true(gpu_gauge_read(g, 100, &l)->measured);
    assert_true(gpu_gauge_read(g, 100 + POLLER_PATIENCE_S, &l)->measured);
    assert_false(gpu_gauge_read(g, 101 + POLLER_PATIENCE_S, &l)->measured);
    gpu_gauge_destroy(g);
}

static void add(struct gpu_list *l, unsigned bus, enum gpu_maker maker, const char *class, const char *output)
{
    struct pci_address address;
    TEXT_COPY(address.text, phrase_of("0000:%02x:00.0", bus).text);
    gpu_list_add(l, address, maker, (uint16_t)bus);
    scratch_put(phrase_of("sys/bus/pci/devices/%s/class", address.text).text, "%s\n", class);
    scratch_put(phrase_of("sys/bus/pci/devices/%s/drm/card0/card0-%s/status", address.text, output).text,
                "connected\n");
    gpu_list_describe(l, ".");
}

TEST(the_default_is_one_makers_gpus_without_monitors)
{
    struct gpu_list l = {0};
    add(&l, 0x80, MAKER_NVIDIA, "0x030000", "DP-1");
    assert_int_equal(gpu_list_default(&l, GPUS_MAX), 1);
    add(&l, 0x10, MAKER_AMD, "0x030000", "Virtual-1");
    assert_int_equal(gpu_list_default(&l, GPUS_MAX), 2);
    add(&l, 0x90, MAKER_NVIDIA, "0x030200", "DVI-D-1");
    add(&l, 0x20, MAKER_NVIDIA, "0x030200", "DVI-D-1");
    assert_int_equal(gpu_list_default(&l, GPUS_MAX), 5);
    assert_int_equal(gpu_list_default(&l, 1), 1);
    assert_int_equal(gpu_list_default(&l, 0), 0);
    assert_int_equal(gpu_list_find(&l, "90:00.0", &err), 2);
    assert_int_equal(gpu_list_find(&l, "00000000:10:00.0", &err), 3);
    assert_int_equal(gpu_list_find(&l, "", &err), -1);
}

TEST(a_process_is_traced_to_its_job_or_cgroup)
{
    struct tree t = {.root = "."};
    scratch_put("proc/1/status", "Name:\tsystemd\nPPid:\t0\n");
    scratch_put("proc/20/status", "Name:\togive-job\nPPid:\t1\n");
    scratch_put("proc/21/status", "Name:\tpython\nPPid:\t20\n");
    scratch_put("proc/30/status", "Name:\togive-job-check\nPPid:\t1\n");
    scratch_put("proc/30/cgroup", "4:memory:/\n0::/batch.slice/a.scope\n");
    assert_int_equal(process_descends_from(&t, 21, "ogive-job"), 1);
    assert_int_equal(process_descends_from(&t, 30, "ogive-job"), 0);
    assert_int_equal(process_descends_from(&t, 99, "ogive-job"), -1);
    assert_true(process_is_in_cgroup(&t, 30, "/batch.slice"));
    assert_false(process_is_in_cgroup(&t, 30, "/batch"));
    tree_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_amd_gpu_is_in_use_by_its_load_memory_or_queues),
        scratch_test(the_default_is_one_makers_gpus_without_monitors),
        scratch_test(a_process_is_traced_to_its_job_or_cgroup),
        scratch_test(a_reading_that_is_not_renewed_lapses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
