#include "client/kube/budgets.h"
#include "client/kube/pod.h"
#include "common/base/alloc.h"
#include "tests/support/test.h"

#define UID "0f3c6a52-91d4-4c57-8d0e-5b7a1c2e9f10"

static struct error err;

/* The texts are JSON, with single quotes. */
PRINTF_LIKE(1) static json_t *json_of(const char *format, ...)
{
    char text[4096];
    FORMAT_ARGUMENTS(text, format);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    json_t *object = json_loads(text, 0, NULL);
    require(object, "%s is not JSON", text);
    return object;
}

static int read_pod(const char *annotations, const char *spec, const char *qos, enum cgroup_driver driver,
                    struct pod *out)
{
    json_auto_t *object =
        json_of("{'metadata':{'uid':'" UID "','annotations':{%s}},'spec':{%s},'status':{'qosClass':'%s'}}",
                annotations, spec, qos);
    return pod_read(object, &(struct pod_defaults){0.95, HOUR_MS, driver}, out, &err);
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
        assert_int_equal(pod_needs_lease(&pod), cases[i].mib > 0);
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

TEST(priorities_and_affinities_decide_who_may_preempt)
{
    const struct {
        const char *spec;
        bool needs_lease, may_preempt;
    } cases[] = {
        {"'priority':1000000000", true, true},
        {"'priority':2000000000", false, true},
        {"'preemptionPolicy':'Never'", true, false},
        {"'affinity':{'podAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{}]}}", true, false},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pod pod;
        SCOPED_FREE char *spec = alloc_printf("%s,'containers':[{" ASKS("1", "1Gi") "}]", cases[i].spec);
        assert_works(read_pod("", spec, "", DRIVER_SYSTEMD, &pod));
        require(pod_needs_lease(&pod) == cases[i].needs_lease && pod.may_preempt == cases[i].may_preempt,
                "%s", spec);
    }
}

#define EXPRESSION(key, kind) \
    "{'matchExpressions':[{'key':'" key "','operator':'" kind "','values':['web','db']}]}"

TEST(a_budget_lets_only_so_many_of_its_own_pods_go)
{
    const struct {
        const char *namespace, *selector;
        bool covers;
    } cases[] = {
        {"a", "{}", true},
        {"b", "{}", false},
        {"a", "null", false},
        {"a", "{'matchLabels':{'app':'db'}}", true},
        {"a", "{'matchLabels':{'app':'db','tier':'1'}}", false},
        {"a", EXPRESSION("app", "In"), true},
        {"a", EXPRESSION("tier", "In"), false},
        {"a", EXPRESSION("app", "NotIn"), false},
        {"a", EXPRESSION("tier", "NotIn"), true},
        {"a", EXPRESSION("app", "Exists"), true},
        {"a", EXPRESSION("app", "DoesNotExist"), false},
        {"a", EXPRESSION("tier", "DoesNotExist"), true},
    };
    json_auto_t *pod = json_of("{'namespace':'a','labels':{'app':'db'}}");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        json_auto_t *budgets = json_of(
            "[{'metadata':{'namespace':'%s'},'spec':{'selector':%s},'status':{'disruptionsAllowed':1}}]",
            cases[i].namespace, cases[i].selector);
        json_int_t spent[2] = {0};
        assert_true(budgets_spend(budgets, spent, pod));
        require(budgets_spend(budgets, spent, pod) != cases[i].covers, "%s", cases[i].selector);
        json_array_append(budgets, json_array_get(budgets, 0));
        require(budgets_spend(budgets, (json_int_t[2]){0}, pod) != cases[i].covers, "two of %s",
                cases[i].selector);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_kubernetes_reads_them),
        cmocka_unit_test(requests_add_up_as_in_kube_scheduler),
        cmocka_unit_test(annotations_set_the_promise),
        cmocka_unit_test(the_cgroup_is_where_the_kubelet_puts_it),
        cmocka_unit_test(priorities_and_affinities_decide_who_may_preempt),
        cmocka_unit_test(a_budget_lets_only_so_many_of_its_own_pods_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
