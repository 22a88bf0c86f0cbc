#include "cnagent/probe/network.h"

#include <math.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cnagent/probe/procfs.h"

/* The kernel stacks interfaces no deeper. */
enum { DEPTH_MAX = 8 };

/* The interface's folder in sysfs. */
static struct phrase network_folder(const char *interface)
{
    return phrase_of("/sys/class/net/%s", interface);
}

/* Valid until the next read. "" if there is no such file. */
static const char *attribute(struct tree *t, const char *interface, const char *name)
{
    return tree_text(t, network_folder(interface).text, name);
}

static bool network_is_down(struct tree *t, const char *interface)
{
    return strstr(attribute(t, interface, "operstate"), "down");
}

/* Drivers spell "unknown" as an error, 0, or -1 in 16, 32 or 64 bits. */
static uint64_t driver_speed(struct tree *t, const char *interface)
{
    uint64_t mbit = strtoull(attribute(t, interface, "speed"), NULL, 10);
    return mbit == UINT16_MAX || mbit >= INT32_MAX ? 0 : mbit * 1000000;
}

/* In the kernel's sysfs, the interface's symbolic link tells. A saved copy may have only the other signs. */
static bool is_virtual(struct tree *t, const char *interface)
{
    char target[256] = "";
    if (!tree_has(t, "/sys/class/net", interface) ||
        (readlink(buf_text(&t->path), target, sizeof target - 1) > 0 && strstr(target, "/virtual/")))
        return true;
    if (tree_has(t, network_folder(interface).text, "device"))
        return false;
    long type = strtol(attribute(t, interface, "type"), NULL, 10),
         index = strtol(attribute(t, interface, "ifindex"), NULL, 10);
    return (type && type != ARPHRD_ETHER && type != ARPHRD_INFINIBAND) ||
           index != strtol(attribute(t, interface, "iflink"), NULL, 10) ||
           *attribute(t, interface, "tun_flags") || strstr(attribute(t, interface, "uevent"), "DEVTYPE=");
}

/* Other bonds send or receive on one link at a time. A team does not show its mode, so it counts as one of
 * those. */
static bool shares_traffic(struct tree *t, const char *interface)
{
    const char *mode = attribute(t, interface, "bonding/mode");
    return strstr(mode, "802.3ad") || (strstr(mode, "balance-") && !strstr(mode, "tlb"));
}

static bool is_standby(struct tree *t, const char *upper, const char *lower)
{
    const char *active = attribute(t, upper, "bonding/active_slave");
    size_t length = strcspn(active, "\n");
    if (length && (length != strlen(lower) || strncmp(active, lower, length) != 0) &&
        strstr(attribute(t, upper, "bonding/mode"), "active-backup"))
        return true;
    return strstr(attribute(t, lower, "bonding_slave/state"), "backup");
}

static void add_link(struct tree *t, const char *name, struct network_links *out)
{
    for (size_t i = 0; i < out->n; i++)
        if (text_equal(out->items[i].name, name))
            return;
    if (out->n == NETWORK_LINKS_MAX)
        return;
    struct network_link *link = &out->items[out->n];
    *link = (struct network_link){.path = out->n++};
    TEXT_COPY(link->name, name);
    link->speed = driver_speed(t, name);
    link->half_duplex = strstr(attribute(t, name, "duplex"), "half");
}

/* Returns whether it is physical or stands on something physical, even if that is down. */
// NOLINTNEXTLINE(misc-no-recursion): up to DEPTH_MAX
static bool descend(struct tree *t, const char *name, int depth, struct network_links *out)
{
    SCOPED(tree_matches_free)
    struct tree_matches lowers = tree_match(t, phrase_of("%s/lower_*", network_folder(name).text).text);
    bool physical = !lowers.n && !is_virtual(t, name);
    if (physical && !network_is_down(t, name))
        add_link(t, name, out);
    size_t first = out->n;
    VEC_EACH (path, &lowers) {
        const char *lower = basename(*path) + strlen("lower_");
        if (depth < DEPTH_MAX && !is_standby(t, name, lower))
            physical |= descend(t, lower, depth + 1, out);
    }
    if (lowers.n && shares_traffic(t, name))
        for (size_t i = first; i < out->n; i++)
            out->items[i].path = first;
    return physical;
}

/* A tunnel's packets leave by another interface, and only its own settings tell which. So all that lead to a
 * router count, or failing that, all there are. */
static void find_exits(struct tree *t, struct network_links *out)
{
    SCOPED_FREE char *routes = alloc_string(tree_text(t, "/proc/net", "route"));
    for (char *rest = routes, *line; (line = strtok_r(rest, "\n", &rest));) {
        char name[IF_NAMESIZE], router[9];
        if (sscanf(line, "%15s %*s %8s", name, router) == 2 && !text_equal(router, "00000000"))
            descend(t, name, 0, out);
    }
    if (out->n)
        return;
    SCOPED(tree_matches_free) struct tree_matches all = tree_match(t, "/sys/class/net/*");
    VEC_EACH (each, &all)
        if (tree_has(t, *each, "statistics"))
            descend(t, basename(*each), 0, out);
}

/* Links that are down are left out. If none is in sight, as in a container, it gives the interface itself,
 * with a speed only if that is physical. */
static void network_links_find(struct tree *t, const char *interface, struct network_links *out)
{
    out->n = 0;
    if (!*interface)
        return;
    bool physical = descend(t, interface, 0, out);
    if (!physical && !text_equal(interface, "lo"))
        find_exits(t, out);
    if (out->n)
        return;
    add_link(t, interface, out);
    if (is_virtual(t, interface))
        out->items[0].speed = 0;
}

int network_gauge_start(struct network_gauge *g, struct tree *t, const struct probe_settings *settings,
                        struct error *err)
{
    const char *name = settings->interface;
    *g = (struct network_gauge){.follows_route = !name, .stated_speed = settings->network_speed};
    if (!name)
        return 0;
    if (strlen(name) >= IF_NAMESIZE || strchr(name, '/') ||
        !tree_has(t, network_folder(name).text, "statistics"))
        return error_set(err, "there is no network interface '%s'; see %s/sys/class/net", name, t->root);
    TEXT_COPY(g->name, name);
    return 0;
}

static void refresh(struct network_gauge *g, struct tree *t)
{
    if (g->follows_route && !procfs_default_route(tree_text(t, "/proc/net", "route"), false, g->name) &&
        !procfs_default_route(tree_text(t, "/proc/net", "ipv6_route"), true, g->name))
        g->name[0] = '\0';
    struct network_gauge before = *g;
    network_links_find(t, g->name, &g->links);
    for (size_t i = 0; i < g->links.n; i++) {
        g->counters[i].sampled = false;
        for (size_t was = 0; was < before.links.n; was++)
            if (text_equal(before.links.items[was].name, g->links.items[i].name))
                g->counters[i] = before.counters[was];
    }
}

/* Bits a second. A counter that fell has wrapped at 32 bits if the link could have carried that; else it was
 * reset, which gives NAN. */
static double rate(uint64_t before, uint64_t after, double elapsed_s, uint64_t speed)
{
    if (after >= before)
        return (double)(after - before) * 8 / elapsed_s;
    double wrapped = (double)(uint32_t)(after - before) * 8 / elapsed_s;
    return before <= UINT32_MAX && wrapped <= 1.1 * (double)speed ? wrapped : NAN;
}

/* Of one path, in bits a second. The rates are NAN if they are unknown. */
struct traffic {
    double speed, in, away;
};

static void add_traffic(struct network_gauge *g, struct tree *t, size_t i, double elapsed_s,
                        struct traffic *sum)
{
    const struct network_link *link = &g->links.items[i];
    struct network_counters before = g->counters[i], *now = &g->counters[i];
    uint64_t speed = g->stated_speed ? g->stated_speed : link->speed;
    struct phrase folder = network_folder(link->name);
    struct error ignored;
    now->sampled = speed &&
                   tree_number(t, folder.text, "statistics/rx_bytes", &now->received, &ignored) > 0 &&
                   tree_number(t, folder.text, "statistics/tx_bytes", &now->sent, &ignored) > 0;
    bool known = now->sampled && before.sampled && elapsed_s > 0;
    double in = known ? rate(before.received, now->received, elapsed_s, speed) : NAN;
    double away = known ? rate(before.sent, now->sent, elapsed_s, speed) : NAN;
    sum->speed = g->stated_speed ? (double)speed : sum->speed + (double)speed;
    sum->in += link->half_duplex ? in + away : in;
    sum->away += link->half_duplex ? in + away : away;
}

/* A bond goes on without a link that has failed, so the links are then looked up at once. */
static bool has_failed_link(const struct network_gauge *g, struct tree *t)
{
    for (size_t i = 0; i < g->links.n; i++)
        if (!text_equal(g->links.items[i].name, g->name) && network_is_down(t, g->links.items[i].name))
            return true;
    return false;
}

void network_gauge_read(struct network_gauge *g, struct tree *t, double now_s, double elapsed_s,
                        struct probe_reading *out)
{
    if (now_s >= g->refresh_at_s || elapsed_s <= 0 || has_failed_link(g, t)) {
        refresh(g, t);
        g->refresh_at_s = now_s + NETWORK_REFRESH_S;
    }
    /* Any path may be the one that a job's traffic takes, so the tightest counts. */
    double speed = INFINITY, spare = INFINITY;
    bool known = g->links.n > 0;
    for (size_t i = 0; i < g->links.n;) {
        struct traffic path = {0};
        for (size_t first = i; i < g->links.n && g->links.items[i].path == g->links.items[first].path; i++)
            add_traffic(g, t, i, elapsed_s, &path);
        known &= !isnan(path.in + path.away);
        speed = fmin(speed, path.speed);
        spare = fmin(spare, path.speed - fmax(path.in, path.away));
    }
    out->total.of[RESOURCE_NETWORK] = g->links.n ? (uint64_t)speed : g->stated_speed;
    if (!known)
        return;
    out->free.of[RESOURCE_NETWORK] = network_is_down(t, g->name) ? 0 : (uint64_t)fmax(spare, 0);
    out->known[RESOURCE_NETWORK] = true;
}
