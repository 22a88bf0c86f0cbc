#include <inttypes.h>

#include "tests/support/host_tree.h"

#define ETH0 "host/sys/class/net/eth0"
#define MBIT UINT64_C(1000000)
#define UNKNOWN UINT64_MAX

static struct error err;

static void counters(uint64_t received, uint64_t sent)
{
    scratch_put(ETH0 "/statistics/rx_bytes", "%" PRIu64 "\n", received);
    scratch_put(ETH0 "/statistics/tx_bytes", "%" PRIu64 "\n", sent);
}

static void route_by_eth0(void)
{
    scratch_put("host/proc/net/route", "eth0\t00000000\t0100A8C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n");
}

static void make_host(const char *speed, uint64_t received)
{
    host_make(HOST_V2, "/");
    route_by_eth0();
    scratch_put(ETH0 "/speed", "%s\n", speed);
    counters(received, 0);
}

static void assert_next(struct probe *p, uint64_t total, uint64_t spare)
{
    host_advance();
    struct probe_reading r = host_read(p);
    assert_int_equal(r.total.of[RESOURCE_NETWORK], total);
    assert_int_equal(r.known[RESOURCE_NETWORK] ? r.free.of[RESOURCE_NETWORK] : UNKNOWN, spare);
}

TEST(the_busier_direction_decides)
{
    make_host("1000", 0);
    struct probe *p = host_probe(NULL);
    counters(125000000, 500000000);
    assert_next(p, 1000 * MBIT, 600 * MBIT);
    counters(9000000000, 500000000);
    assert_next(p, 1000 * MBIT, 0);
    probe_destroy(p);
}

TEST(half_duplex_shares_the_link)
{
    make_host("1000", 0);
    scratch_put(ETH0 "/duplex", "half\n");
    struct probe *p = host_probe(NULL);
    counters(125000000, 500000000);
    assert_next(p, 1000 * MBIT, 500 * MBIT);
    probe_destroy(p);
}

TEST(a_driver_that_does_not_know_leaves_it_unknown)
{
    static const char *const speeds[] = {"-1", "0", "65535", "4294967295", ""};
    for (size_t i = 0; i < LENGTH(speeds); i++) {
        make_host(speeds[i], 0);
        struct probe *p = host_probe(NULL);
        assert_next(p, 0, UNKNOWN);
        probe_destroy(p);
    }
}

TEST(a_stated_speed_is_used_while_the_link_is_up)
{
    make_host("-1", 0);
    struct probe_settings settings = {.root = "host", .interface = "eth0", .network_speed = 200 * MBIT};
    struct probe *p = probe_create(&settings, &err);
    require(p, "%s", err.text);
    assert_next(p, 200 * MBIT, 200 * MBIT);
    scratch_put(ETH0 "/operstate", "lowerlayerdown\n");
    assert_next(p, 200 * MBIT, 0);
    scratch_remove(ETH0);
    assert_next(p, 200 * MBIT, UNKNOWN);
    probe_destroy(p);
    assert_null(probe_create(&settings, &err));
    assert_contains(err.text, "there is no network interface 'eth0'");
}

TEST(a_wrap_is_counted_and_a_reset_is_not)
{
    make_host("1000", (UINT64_C(1) << 32) - 25000000);
    struct probe *p = host_probe(NULL);
    counters(100000000, 0);
    assert_next(p, 1000 * MBIT, 900 * MBIT);
    counters(5, 0);
    assert_next(p, 1000 * MBIT, UNKNOWN);
    assert_next(p, 1000 * MBIT, 1000 * MBIT);
    probe_destroy(p);
}

TEST(a_default_route_that_appears_later_is_followed)
{
    make_host("1000", 0);
    scratch_remove("host/proc/net/route");
    struct probe *p = host_probe(NULL);
    assert_next(p, 0, UNKNOWN);
    route_by_eth0();
    host_advance();
    assert_next(p, 1000 * MBIT, UNKNOWN);
    assert_next(p, 1000 * MBIT, 1000 * MBIT);
    assert_string_equal(probe_interface(p), "eth0");
    probe_destroy(p);
}

static void put(const char *interface, const char *file, const char *text)
{
    scratch_put(phrase_of("host/sys/class/net/%s/%s", interface, file).text, "%s\n", text);
}

/* It receives this many Mbit a second over the next ten. */
static void receive(const char *interface, uint64_t mbit)
{
    put(interface, "statistics/rx_bytes", phrase_of("%" PRIu64, mbit * MBIT / 8 * 10).text);
    put(interface, "statistics/tx_bytes", "0");
}

/* One without a `kind` is physical. */
static void add_interface(const char *name, const char *speed, const char *kind, const char *upper)
{
    put(name, "speed", speed);
    put(name, kind ? "uevent" : "device/class", phrase_of("DEVTYPE=%s", kind ? kind : "").text);
    receive(name, 0);
    if (upper)
        put(upper, phrase_of("lower_%s", name).text, "");
}

/* The default route is on "top". */
static void make_stack(const char *kind)
{
    host_make(HOST_V2, "/");
    scratch_put("host/proc/net/route", "top\t00000000\t0100A8C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n"
                                       "eth0\t0000000A\t0100A8C0\t0003\t0\t0\t0\t000000FF\t0\t0\t0\n");
    add_interface("top", "10000", kind, NULL);
}

static void assert_busy_eth0_leaves(uint64_t total_mbit, uint64_t spare_mbit)
{
    struct probe *p = host_probe(NULL);
    receive("eth0", 900);
    assert_next(p, total_mbit * MBIT, spare_mbit * MBIT);
    probe_destroy(p);
}

TEST(a_stacked_interface_has_what_the_wire_under_it_has)
{
    make_stack("bridge");
    add_interface("tap0", "10", "tap", "top");
    add_interface("vlan7", "1000", "vlan", "top");
    add_interface("eth0", "1000", NULL, "vlan7");
    add_interface("unplugged", "-1", NULL, "top");
    put("unplugged", "operstate", "down");
    assert_busy_eth0_leaves(1000, 100);
}

TEST(a_tunnel_has_what_the_way_out_has)
{
    make_stack("wireguard");
    add_interface("eth0", "1000", NULL, NULL);
    add_interface("management", "10", NULL, NULL);
    assert_busy_eth0_leaves(1000, 100);
}

TEST(only_a_bond_that_shares_traffic_adds_up_its_links)
{
    static const struct {
        const char *mode, *active;
        uint64_t total_mbit, spare_mbit;
    } cases[] = {{"802.3ad 4", "", 2000, 1100},          {"balance-rr 0", "", 2000, 1100},
                 {"active-backup 1", "eth0", 1000, 100}, {"active-backup 1", "eth1", 1000, 1000},
                 {"broadcast 3", "", 1000, 100},         {"" /* A team. */, "", 1000, 100}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        make_stack("vlan");
        add_interface("bond0", "2000", "bond", "top");
        add_interface("eth0", "1000", NULL, "bond0");
        add_interface("eth1", "1000", NULL, "bond0");
        put("bond0", "bonding/mode", cases[i].mode);
        put("bond0", "bonding/active_slave", cases[i].active);
        assert_busy_eth0_leaves(cases[i].total_mbit, cases[i].spare_mbit);
    }
}

TEST(a_link_that_fails_leaves_its_bond_at_once)
{
    make_stack("bond");
    put("top", "bonding/mode", "802.3ad 4");
    add_interface("eth0", "1000", NULL, "top");
    add_interface("eth1", "1000", NULL, "top");
    struct probe *p = host_probe(NULL);
    put("eth0", "operstate", "down");
    receive("eth1", 300);
    assert_next(p, 1000 * MBIT, 700 * MBIT);
    probe_destroy(p);
}

TEST(the_speed_of_a_virtual_interface_is_not_believed)
{
    make_host("10000", 0);
    put("eth0", "ifindex", "2"); /* A container's end of a veth pair. */
    put("eth0", "iflink", "17");
    struct probe *p = host_probe(NULL);
    assert_next(p, 0, UNKNOWN);
    probe_destroy(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_busier_direction_decides),
        scratch_test(half_duplex_shares_the_link),
        scratch_test(a_driver_that_does_not_know_leaves_it_unknown),
        scratch_test(a_stated_speed_is_used_while_the_link_is_up),
        scratch_test(a_wrap_is_counted_and_a_reset_is_not),
        scratch_test(a_default_route_that_appears_later_is_followed),
        scratch_test(a_stacked_interface_has_what_the_wire_under_it_has),
        scratch_test(a_tunnel_has_what_the_way_out_has),
        scratch_test(only_a_bond_that_shares_traffic_adds_up_its_links),
        scratch_test(a_link_that_fails_leaves_its_bond_at_once),
        scratch_test(the_speed_of_a_virtual_interface_is_not_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
