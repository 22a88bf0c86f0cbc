#include "cnagent/owner/gauge.h"

#include <math.h>
#include <string.h>

#include "cnagent/owner/logind.h"
#include "cnagent/probe/poller.h"
#include "cnagent/probe/procfs.h"
#include "cnagent/probe/tree.h"
#include "common/daemon/shell/log.h"
#include "common/os/clock.h"

/* Just under the two seconds after which the kernel's averages change. */
enum { POLL_EVERY_MS = 1900, FIRST_ANSWER_WAIT_S = 1 };

/* The poller's. A battery's firmware and logind may both be slow to answer. */
struct sensors {
    struct owner_settings rules;
    bool by_slice;
    struct tree tree;
    struct sd_bus *bus;
};

static bool says(struct tree *t, const char *folder, const char *file, const char *word)
{
    return strncmp(tree_text(t, folder, file), word, strlen(word)) == 0;
}

/* A mouse's battery has the scope "Device". A battery may also discharge while the mains are on. */
static bool is_on_battery(struct tree *t)
{
    SCOPED(tree_matches_free) struct tree_matches supplies = tree_match(t, "/sys/class/power_supply/*");
    bool discharges = false;
    VEC_EACH (supply, &supplies) {
        uint64_t online = 0;
        struct error ignored;
        if (says(t, *supply, "scope", "Device"))
            continue;
        if (says(t, *supply, "type", "Battery") || says(t, *supply, "type", "UPS"))
            discharges |= says(t, *supply, "status", "Discharging");
        else if (tree_number(t, *supply, "online", &online, &ignored) > 0 && online)
            return false;
    }
    return discharges;
}

static void read_pressure(struct sensors *s, struct owner_signs *signs)
{
    static const char *const names[STALL_COUNT] = {"memory", "io"};
    SCOPED(tree_matches_free) struct tree_matches slices = {0};
    if (s->by_slice)
        slices = tree_match(&s->tree, "/sys/fs/cgroup/*.slice");
    for (enum stall kind = 0; kind < STALL_COUNT; kind++) {
        if (s->rules.pressure[kind] <= 0)
            continue;
        double *most = &signs->pressure[kind];
        if (!s->by_slice)
            *most = procfs_pressure(tree_text(&s->tree, "/proc/pressure", names[kind]));
        VEC_EACH (slice, &slices)
            if (!text_equal(*slice, "/sys/fs/cgroup/ogive.slice"))
                *most = fmax(*most, procfs_pressure(tree_text(&s->tree, *slice,
                                                              phrase_of("%s.pressure", names[kind]).text)));
    }
}

static void read_sensors(void *state, void *answer)
{
    struct sensors *s = state;
    struct owner_signs *signs = answer;
    *signs = (struct owner_signs){.at_console = s->rules.console && logind_seat_is_in_use(&s->bus),
                                  .on_battery = s->rules.battery && is_on_battery(&s->tree)};
    read_pressure(s, signs);
}

static void release_sensors(void *state)
{
    SCOPED_FREE struct sensors *s = state;
    tree_free(&s->tree);
    logind_close(s->bus);
}

void owner_gauge_configure(struct owner_gauge *g, const struct owner_config *config)
{
    const struct owner_settings *rules = &config->rules;
    owner_gauge_free(g);
    *g = (struct owner_gauge){.config = config};
    if (!rules->console && !rules->battery && rules->pressure[STALL_MEMORY] <= 0 &&
        rules->pressure[STALL_IO] <= 0)
        return;
    struct sensors *s = alloc_array(1, sizeof *s);
    s->rules = *rules;
    s->by_slice = config->by_slice;
    tree_set_root(&s->tree, config->probe_root);
    struct error err;
    g->poller = poller_create((struct poller_task){s, read_sensors, release_sensors, sizeof g->signs},
                              monotonic_s(), &err);
    if (g->poller)
        poller_await(g->poller, FIRST_ANSWER_WAIT_S, &g->signs);
    else
        log_line(LOG_LEVEL_ERROR, "cannot watch the console, the battery or pressure: %s", err.text);
}

static void look_at_hours(struct owner_gauge *g, time_t now_s)
{
    struct hours_outlook next = g->hours = hours_look(g->config->hours.items, g->config->hours.n, now_s);
    for (size_t i = 0; i < HOURS_CHANGES_MAX; i++) {
        time_t from_s = next.changes_s;
        if (from_s)
            next = hours_look(g->config->hours.items, g->config->hours.n, from_s);
        g->hours_then_minutes[i] = next.changes_s ? (uint32_t)((next.changes_s - from_s) / 60) : 0;
    }
}

struct owner_signs owner_gauge_read(struct owner_gauge *g)
{
    struct owner_signs signs;
    if (g->poller && clock_boot_ms() - g->polled_ms >= POLL_EVERY_MS) {
        g->polled_ms = clock_boot_ms();
        if (poller_read(g->poller, monotonic_s(), &signs))
            g->signs = signs;
    }
    int64_t wall_ms = clock_wall_ms();
    /* The zone or the clock may have been changed since. */
    if (g->config->hours.n && wall_ms / MINUTE_MS != g->hours_minute) {
        g->hours_minute = wall_ms / MINUTE_MS;
        look_at_hours(g, wall_ms / SECOND_MS);
    }
    signs = g->signs;
    memcpy(signs.hours_then_minutes, g->hours_then_minutes, sizeof signs.hours_then_minutes);
    signs.off_hours = g->config->hours.n && !g->hours.open;
    signs.hours_change_in_ms = g->hours.changes_s ? GREATER(g->hours.changes_s * SECOND_MS - wall_ms, 1) : 0;
    return signs;
}

void owner_gauge_free(struct owner_gauge *g)
{
    poller_destroy(g->poller);
    g->poller = NULL;
}
