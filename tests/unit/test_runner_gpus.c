#include <errno.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/job/gpus.h"
#include "tests/support/scratch.h"

#define ADDRESSES(...) (&(word_list){(const char *[]){__VA_ARGS__}, LENGTH(((const char *[]){__VA_ARGS__}))})
#define UNSET "(unset)"

static struct gpu_choice choice;

static void put_nvidia(const char *address, int minor, const char *uuid)
{
    scratch_put(phrase_of("proc/driver/nvidia/gpus/%s/information", address).text,
                "Model: \t\t X\nGPU UUID: \t %s\nDevice Minor: \t %d\n", uuid, minor);
    scratch_put(phrase_of("dev/nvidia%d", minor).text, "device");
}

static void put_amd(int node, unsigned bus, unsigned long long id)
{
    scratch_put("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\n");
    scratch_put(
        phrase_of("sys/class/kfd/kfd/topology/nodes/%d/properties", node).text,
        "cpu_cores_count 0\nsimd_count 96\nlocation_id %u\ndomain 0\ndrm_render_minor %d\nunique_id %llu\n",
        bus << 8, 127 + node, id);
    scratch_put(phrase_of("sys/bus/pci/devices/0000:%02x:00.0/drm/card%d/dev", bus, node).text, "226:0");
    scratch_put(phrase_of("dev/dri/card%d", node).text, "device");
    scratch_put(phrase_of("dev/dri/renderD%d", 127 + node).text, "device");
}

static const char *take(const char *variable)
{
    const char *value = getenv(variable);
    unsetenv(variable);
    return value ? value : UNSET;
}

static void assert_given(const word_list *addresses, uint64_t mask, const char *cuda, const char *rocr,
                         const char *hip)
{
    struct buf *lists[] = {&choice.nvidia.uuids, &choice.nvidia.indexes, &choice.amd.uuids,
                           &choice.amd.indexes};
    for (size_t i = 0; i < LENGTH(lists); i++)
        buf_free(lists[i]);
    VEC_FREE(&choice.others);
    gpu_choice_make(&choice, ".", addresses, mask);
    clearenv();
    gpu_choice_export(&choice);
    assert_string_equal(take("CUDA_VISIBLE_DEVICES"), cuda);
    assert_string_equal(take("ROCR_VISIBLE_DEVICES"), rocr);
    assert_string_equal(take("HIP_VISIBLE_DEVICES"), hip);
}

TEST(nvidia_cards_beside_an_amd_card_are_given_by_uuid)
{
    put_amd(1, 0x03, 0xabc);
    put_nvidia("0000:86:00.0", 0, "GPU-b");
    put_nvidia("0000:3b:00.0", 1, "GPU-a");
    const word_list *all = ADDRESSES("0000:3b:00.0", "0000:86:00.0", "0000:03:00.0");
    assert_given(all, 3, "GPU-a,GPU-b", "", UNSET);
    assert_given(all, 0, "", "", UNSET);
    assert_given(all, 4, "", "GPU-0000000000000abc", "0");
    assert_given(all, 2, "GPU-b", "", UNSET);
    assert_false(choice.incomplete);
}

TEST(a_card_that_the_driver_lacks_does_not_shift_the_others)
{
    put_nvidia("0000:86:00.0", 0, "GPU-b");
    const word_list *all = ADDRESSES("0000:3b:00.0", "0000:86:00.0");
    assert_given(all, 2, "GPU-b", UNSET, UNSET);
    assert_given(all, 1, "", UNSET, UNSET);
    assert_true(choice.incomplete);
    assert_given(&(word_list){0}, 1, "GPU-b", UNSET, UNSET);
}

TEST(without_uuids_indexes_are_the_drivers_and_nothing_is_hidden)
{
    put_amd(10, 0x03, 0);
    put_amd(2, 0x83, 0);
    assert_given(ADDRESSES("0000:03:00.0", "0000:83:00.0"), 1, "0", "1", "0");
    assert_true(choice.incomplete && !choice.others.n);
    put_nvidia("0000:3b:00.0", 0, "GPU-a");
    put_nvidia("0000:86:00.0", 1, "GPU-\?\?\?\?");
    assert_given(ADDRESSES("0000:3b:00.0", "0000:86:00.0"), 2, "1", "", UNSET);
    assert_string_equal(take("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
}

static bool is_device(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && facts.st_size > 0;
}

enum { HIDDEN, NOT_HIDDEN, NO_NAMESPACES };

static int hide_and_look(void)
{
    if (unshare(CLONE_NEWNS | (geteuid() ? CLONE_NEWUSER : 0)) < 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return NO_NAMESPACES;
    bool hidden = gpu_choice_hide(&choice, "dev") == 0 && !is_device("dev/nvidia0") &&
                  access("dev/dri/card1", F_OK) < 0 && access("dev/dri/renderD128", F_OK) < 0 &&
                  errno == ENOENT;
    bool kept = is_device("dev/nvidia1") && is_device("dev/dri/renderD129") && is_device("dev/dri/card2");
    return hidden && kept ? HIDDEN : NOT_HIDDEN;
}

TEST(only_its_own_device_files_are_left)
{
    put_nvidia("0000:3b:00.0", 1, "GPU-a");
    put_nvidia("0000:86:00.0", 0, "GPU-b");
    put_amd(1, 0x03, 1);
    put_amd(2, 0x83, 2);
    assert_given(ADDRESSES("0000:3b:00.0", "0000:86:00.0", "0000:03:00.0", "0000:83:00.0"), 9, "GPU-a",
                 "GPU-0000000000000002", "0");
    pid_t child = fork();
    if (child == 0)
        _exit(hide_and_look());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == NO_NAMESPACES)
        skip();
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(nvidia_cards_beside_an_amd_card_are_given_by_uuid),
        scratch_test(a_card_that_the_driver_lacks_does_not_shift_the_others),
        scratch_test(without_uuids_indexes_are_the_drivers_and_nothing_is_hidden),
        scratch_test(only_its_own_device_files_are_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
