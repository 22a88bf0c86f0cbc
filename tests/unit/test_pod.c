#include "client/kube/pod.h"
#include "common/base/alloc.h"
#include "tests/support/test.h"

#define UID "0f3c6a52-91d4-4c57-8d0e-5b7a1c2e9f10"

static struct error err;

/* The texts are JSON, with single quotes. */
static int read_pod(const char *annotations, const char *spec, const char *qos, enum cgroup_driver driver,
                    struct pod *out)
{
    char *text = alloc_printf("{'metadata':{'uid':'" UID
                              "','annotations':{%s}},'spec':{%s},'status':{'qosClass':'%s'}}",
                              annotations, spec, qos);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    json_t *object = json_loads(text, 0, NULL);
    require(object, "%s is not JSON", text);
    int result = pod_read(object, &(struct pod_defaults){0.95, HOUR_MS, driver}, out, &err);
    json_decref(object);
    free(text);
    return result;
}

TEST(quantities_are_read_as_kubernetes_reads_them)
{
    const struct {
        const char *text;
        double scale;
        uint64_t amount;
    } good[] = {{"100m", 1000, 100},
                {"0.1", 1000, 100},
                {".5", 1000, 500},
                {"2.", 1000, 2000},
                {"1500u", 1000, 2},
                {"1n", 1000, 1},
                {"1.5Gi", 1, 3 * GIB / 2},
                {"129e6", 1, 129000000},
                {"129M", 1, 129000000},
                {"128974848000m", 1, 128974848},
                {"+1k", 1, 1000},
                {"1E3", 1, 1000},
                {"0", 1, 0},
                {"1Pi", 1, MIB * GIB}};
    uint64_t amount;
    for (size_t i = 0; i < LENGTH(good); i++) {
        assert_works(pod_parse_quantity(good[i].text, good[i].scale, &amount, &err));
        assert_int_equal(amount, good[i].amount);
    }
    for (uint64_t millicores = 1; millicores < 5000; millicores++) {
        assert_works(pod_parse_quantity(phrase_of("%um", (unsigned)millicores).text, 1000, &amount, &err));
        assert_int_equal(amount, millicores);
    }
    const char *const bad[] = {"", ".", "-1", "1KB", "1 Gi", "0x10", "inf", "1e", "1e99999", "1E", "1ki"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        require(pod_parse_quantity(bad[i], 1, &amount, &err) < 0, "'%s' was taken", bad[i]);
}

#define ASKS(cpu, memory) "'resources':{'requests':{'cpu':'" cpu "','memory':'" memory "'}}"

TEST(requests_add_up_as_in_kube_scheduler)
{
    const struct {
        const char *spec;
        uint64_t millicores, mib;
    } cases[] = {
        {"'containers':[{" ASKS("1", "1Mi") "},{" ASKS("500m", "2Mi") "},{}]", 1500, 3},
        {"'containers':[{" ASKS("1", "9Mi") "}],'initContainers':[{" ASKS("4", "1Mi") "},{" ASKS("2",
                                                                                                 "2Mi") "}]",
         4000, 9},
        {"'containers':[{" ASKS("1", "9Mi") "}],'initContainers':[{'restartPolicy':'Always'," ASKS(
             "1", "1Mi") "},{" ASKS("4", "1Mi") "}]",
         5000, 10},
        {"'containers':[{" ASKS("1",
                                "9Mi") "}],'resources':{'requests':{'cpu':'3'}},'overhead':{'cpu':'250m'}",
         3250, 9},
        {"'containers':[{}]", 0, 0},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pod pod;
        assert_works(read_pod("", cases[i].spec, "Burstable", DRIVER_SYSTEMD, &pod));
        assert_int_equal(pod.demand.amounts.of[RESOURCE_CPU], cases[i].millicores);
        assert_int_equal(pod.demand.amounts.of[RESOURCE_MEMORY], cases[i].mib * MIB);
        assert_int_equal(pod_asks_nothing(&pod), !cases[i].mib);
    }
}

TEST(annotations_set_the_promise)
{
    struct pod pod;
    assert_works(read_pod("'ogive/availability':'99%','ogive/duration':'4h'", "", "", DRIVER_SYSTEMD, &pod));
    assert_true(pod.demand.availability == 0.99 && pod.demand.duration_ms == 4 * HOUR_MS);
    assert_int_equal(read_pod("'ogive/duration':'soon'", "", "", DRIVER_SYSTEMD, &pod), -1);
    assert_contains(err.text, "the annotation ogive/duration");
    assert_string_equal(pod.uid, UID);
}

TEST(the_cgroup_is_where_the_kubelet_puts_it)
{
    const struct {
        const char *qos;
        enum cgroup_driver driver;
        const char *path;
    } cases[] = {
        {"Guaranteed", DRIVER_CGROUPFS, "/kubepods/pod" UID},
        {"Burstable", DRIVER_CGROUPFS, "/kubepods/burstable/pod" UID},
        {"Guaranteed", DRIVER_SYSTEMD,
         "/kubepods.slice/kubepods-pod0f3c6a52_91d4_4c57_8d0e_5b7a1c2e9f10.slice"},
        {"Burstable", DRIVER_SYSTEMD,
         "/kubepods.slice/kubepods-burstable.slice/"
         "kubepods-burstable-pod0f3c6a52_91d4_4c57_8d0e_5b7a1c2e9f10.slice"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pod pod;
        assert_works(read_pod("", "", cases[i].qos, cases[i].driver, &pod));
        assert_string_equal(pod.cgroup, cases[i].path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_kubernetes_reads_them),
        cmocka_unit_test(requests_add_up_as_in_kube_scheduler),
        cmocka_unit_test(annotations_set_the_promise),
        cmocka_unit_test(the_cgroup_is_where_the_kubelet_puts_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
