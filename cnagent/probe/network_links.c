#include "cnagent/probe/network_links.h"

#include <dirent.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/vec.h"

/* The kernel stacks interfaces no deeper. */
enum { DEPTH_MAX = 8 };

struct interface {
    char name[IF_NAMESIZE];
};
typedef VEC(struct interface) interface_list;

struct phrase network_folder(const char *interface)
{
    return phrase_of("/sys/class/net/%s", interface);
}

/* Valid until the next read. "" if there is no such file. */
static const char *attribute(struct tree *t, const char *interface, const char *name)
{
    struct error ignored;
    return tree_read(t, network_folder(interface).text, name, &ignored) > 0 ? buf_text(&t->text) : "";
}

bool network_is_down(struct tree *t, const char *interface)
{
    return strstr(attribute(t, interface, "operstate"), "down");
}

/* Drivers spell "unknown" as an error, 0, or -1 in 16, 32 or 64 bits. */
static uint64_t driver_speed(struct tree *t, const char *interface)
{
    uint64_t mbit = strtoull(attribute(t, interface, "speed"), NULL, 10);
    return mbit == UINT16_MAX || mbit >= INT32_MAX ? 0 : mbit * 1000000;
}

/* The folder's entries that start with the prefix, without it. */
static interface_list list_folder(const struct tree *t, const char *folder, const char *prefix)
{
    interface_list found = {0};
    char *path = alloc_printf("%s%s", t->root, folder);
    struct dirent **entries = NULL;
    int n = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < n; i++) {
        const char *name = entries[i]->d_name;
        if (*name != '.' && strncmp(name, prefix, strlen(prefix)) == 0) {
            VEC_PUSH(&found, (struct interface){""});
            TEXT_COPY(found.items[found.n - 1].name, name + strlen(prefix));
        }
        free(entries[i]);
    }
    free(entries);
    free(path);
    return found;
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
    interface_list lowers = list_folder(t, network_folder(name).text, "lower_");
    bool physical = !lowers.n && !is_virtual(t, name);
    if (physical && !network_is_down(t, name))
        add_link(t, name, out);
    size_t first = out->n;
    VEC_EACH (lower, &lowers)
        if (depth < DEPTH_MAX && !is_standby(t, name, lower->name))
            physical |= descend(t, lower->name, depth + 1, out);
    if (lowers.n && shares_traffic(t, name))
        for (size_t i = first; i < out->n; i++)
            out->items[i].path = first;
    VEC_FREE(&lowers);
    return physical;
}

/* A tunnel's packets leave by another interface, and only its own settings tell which. So all that lead to a
 * router count, or failing that, all there are. */
static void find_exits(struct tree *t, struct network_links *out)
{
    struct error ignored;
    char *routes = alloc_string(tree_read(t, "/proc/net", "route", &ignored) > 0 ? buf_text(&t->text) : "");
    for (char *rest = routes, *line; (line = strtok_r(rest, "\n", &rest));) {
        char name[IF_NAMESIZE], router[9];
        if (sscanf(line, "%15s %*s %8s", name, router) == 2 && !text_equal(router, "00000000"))
            descend(t, name, 0, out);
    }
    free(routes);
    if (out->n)
        return;
    interface_list all = list_folder(t, "/sys/class/net", "");
    VEC_EACH (each, &all)
        if (tree_has(t, network_folder(each->name).text, "statistics"))
            descend(t, each->name, 0, out);
    VEC_FREE(&all);
}

void network_links_find(struct tree *t, const char *interface, struct network_links *out)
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
