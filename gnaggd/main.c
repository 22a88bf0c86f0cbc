#include <string.h>

#include "common/daemon/shell/cadence.h"
#include "common/daemon/shell/daemon.h"
#include "common/daemon/shell/weights.h"
#include "common/os/decimal.h"
#include "common/os/volume.h"
#include "gnaggd/core/gateway.h"

enum { GROUPS_LIMIT = 200 };

struct gateway_config {
    struct daemon_config daemon;
    struct gateway_settings core;
    LIST(struct quota) quotas;
    LIST(struct share_row) shares;
    const char *weights, *cache_dir;
};

static int parse_who(const char *text, void *out, struct error *err)
{
    bool everyone = text_equal(text, "*") || text_equal(text, "*@*");
    if (!everyone && (strchr(text, '@') ? owner_check : name_check)(text, err) < 0)
        return error_wrap(err, "write USER@SITE, SITE, \"*@*\" or \"*\"");
    text_copy(out, OWNER_SIZE, text);
    return 0;
}

static int parse_share_row(const char *text, void *out, struct error *err)
{
    struct share_row *row = out;
    size_t length = strcspn(text, "=");
    struct phrase who = phrase_of("%.*s", (int)length, text);
    if (!text[length] || (strchr(who.text, '@') ? owner_check : name_check)(who.text, err) < 0)
        return error_set(err, "write each as USER@SITE: NUMBER or SITE: NUMBER");
    struct decimal number;
    const char *end = decimal_scan(text + length + 1, &number);
    if (!end || *end || number.mark == ',' || number.value < 0.001 || number.value > 1e6)
        return error_set(err, "the share of %s must be a number from 0.001 to 1000000", who.text);
    TEXT_COPY(row->who, who.text);
    row->share = number.value;
    return 0;
}

#define QUOTA(field) CONFIG_FIELD(struct quota, field)
#define AT(field) CONFIG_FIELD(struct gateway_config, field)

static const struct config_key quota_keys[] = {
    {"who", QUOTA(who), parse_who, .help = "USER@SITE, SITE, \"*@*\" or \"*\"", .required = true},
    {"cpu", QUOTA(amounts.of[RESOURCE_CPU]), parse_cpu, .help = "Cores"},
    {"memory", QUOTA(amounts.of[RESOURCE_MEMORY]), parse_bytes, .help = "Memory"},
    {"disk", QUOTA(amounts.of[RESOURCE_DISK]), parse_bytes, .help = "Disk"},
    {"network", QUOTA(amounts.of[RESOURCE_NETWORK]), parse_bitrate, .help = "Network"},
    {"gpus", QUOTA(gpus), parse_whole, .help = "GPUs"},
    {"leases", QUOTA(leases), parse_whole, .help = "Leases"},
    {0},
};

static const struct quota unlimited = {
    .amounts = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}}, .gpus = UINT32_MAX, .leases = UINT32_MAX};
_Static_assert(RESOURCE_COUNT == 4, "a new resource needs a quota key, and no limit by default");

static const struct config_key keys[] = {
    {.more = daemon_keys},
    {"listen", AT(daemon.listen), parse_gateway_address, "0.0.0.0:7410", "Where hosts connect",
     .fixed = true},
    {"schedulers", CONFIG_ITEMS(CONFIG_LIST, struct gateway_config, daemon.dial), parse_scheduler_address,
     .help = "This site's schedulers, as HOST[:PORT]; it connects to each", .required = true},
    {"announcement_log", AT(daemon.announcement_log), parse_path, "/var/log/ogive/gnaggd-announcements.log",
     .help = "A line for each announcement"},
    {"activity_log", AT(daemon.activity_log), parse_path,
     .help = "A file with a line for each change that comes through another site"},
    {"weights", AT(weights), parse_path,
     .help = "A file from 'ogive-sim train' for --policy learned; by default built in"},
    {.more = listener_keys},
    {"policy", AT(core.policy), parse_policy, "spread",
     .help = "The order of hosts, for requests that name none"},
    {"announce.refresh", AT(core.announce.refresh_ms), parse_period, "30s",
     .help = "Longest gap between announcements; one lives for three"},
    {.more = cadence_keys, .offset = offsetof(struct gateway_config, core.announce)},
    {"announce.max_groups", AT(core.max_groups), parse_count, "24", .help = "Most groups in one"},
    {"announce.group_gain", AT(core.group_gain), parse_share, "0.3%",
     .help = "What a group must gain in routing, or it is merged with another"},
    {"cache.dir", AT(cache_dir), parse_path, "/var/cache/ogive/gnaggd",
     "Where it keeps jobs' inputs from other sites", .fixed = true},
    {"cache.size", AT(core.cache.size), parse_bytes,
     .help = "The most of those; by default a quarter of that disk"},
    {"hosts.lost_after", AT(core.lost_after_ms), parse_period, "45s", .help = "From suspect to lost"},
    {"hosts.forget_after", AT(core.forget_after_ms), parse_period, "1d", .help = "From lost to unlisted"},
    {"quotas", CONFIG_ITEMS(CONFIG_ROWS, struct gateway_config, quotas), .more = quota_keys,
     .blank = &unlimited,
     .help = "List of {who, cpu, memory, disk, network, gpus, leases}: the most to hold here"},
    {"shares", CONFIG_ITEMS(CONFIG_MAP, struct gateway_config, shares), parse_share_row,
     .help = "Map from USER@SITE or SITE to its share of the queue; the others have 1"},
    {0},
};

static int check_quotas(const struct setup *s, const struct quota *quotas, size_t n, struct error *err)
{
    for (size_t i = 0; i < n; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(quotas[earlier].who, quotas[i].who))
                return config_refuse(&s->file, "quotas", err, "rows %zu and %zu are both for %s", earlier + 1,
                                     i + 1, quotas[i].who);
    return 0;
}

static int prepare(void *context, struct setup *s, struct error *err)
{
    struct volume **cache = context;
    struct gateway_config *c = (struct gateway_config *)s->config;
    if (!*cache)
        *cache = local_volume_create(c->cache_dir);
    c->core.cache.volume = *cache;
    c->core.signer = s->signer;
    c->core.access = s->access;
    c->core.quotas = c->quotas.items;
    c->core.n_quotas = c->quotas.n;
    c->core.shares = c->shares.items;
    c->core.n_shares = c->shares.n;
    s->core = &c->core;
    if (weights_read(c->weights, &s->file.arena, &c->core.weights, err) < 0)
        return config_blame(&s->file, "weights", err);
    if (setup_check_range(s, "announce.refresh", c->core.announce.refresh_ms, 100, HOUR_MS, err) < 0 ||
        cadence_check(s, &c->core.announce, err) < 0)
        return -1;
    if (c->core.max_groups > GROUPS_LIMIT)
        return config_refuse(&s->file, "announce.max_groups", err, "%u is not from 1 to %d",
                             c->core.max_groups, GROUPS_LIMIT);
    return check_quotas(s, c->quotas.items, c->quotas.n, err);
}

static struct node *create(void *context, const struct setup *s, struct boot *boot)
{
    (void)context, (void)boot;
    return gateway_create(&s->node, s->core);
}

int main(int argc, char **argv)
{
    SCOPED_FREE struct volume *cache = NULL;
    const struct daemon gateway = {
        .usage = {"gnaggd",
                  .summary = "A site's gateway: groups its hosts, announces the groups to the site's\n"
                             "schedulers, and shortlists hosts for requests.",
                  .examples = "  gnaggd join TOKEN   Set it up, with a token of 'ogive invite gateway'\n"},
        .form = {ROLE_GATEWAY, keys, sizeof(struct gateway_config)},
        .context = &cache,
        .prepare = prepare,
        .create = create,
    };
    return daemon_main(&gateway, argc, argv);
}
