#include "cnagent/probe/network.h"

#include <math.h>
#include <string.h>

#include "cnagent/probe/procfs.h"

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

static void follow_route(struct network_gauge *g, struct tree *t)
{
    static const char *const tables[] = {"route", "ipv6_route"};
    char name[IF_NAMESIZE] = "";
    struct error ignored;
    for (size_t i = 0; i < LENGTH(tables) && !*name; i++)
        if (tree_read(t, "/proc/net", tables[i], &ignored) > 0)
            procfs_default_route(buf_text(&t->text), i == 1, name);
    TEXT_COPY(g->name, name);
}

static void refresh(struct network_gauge *g, struct tree *t)
{
    if (g->follows_route)
        follow_route(g, t);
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
