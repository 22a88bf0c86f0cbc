#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "common/daemon/shell/cadence.h"
#include "common/daemon/shell/daemon.h"
#include "common/daemon/shell/weights.h"
#include "common/os/volume.h"
#include "snschedd/core/scheduler.h"
#include "snschedd/dashboard/dashboard.h"
#include "snschedd/http/api.h"
#include "snschedd/issuer/issuer.h"
#include "snschedd/publisher.h"
#include "snschedd/s3/config.h"

struct scheduler_config {
    struct daemon_config daemon;
    struct scheduler_settings core;
    LIST(struct address) parents;
    LIST(struct site_link) links;
    const char *weights;
    const char *files_dir;
    struct s3_config s3;
    LIST(struct storage_quota) quotas;
    const char *tokens_file;
    struct tokens tokens;
    struct issuer_config issuer;
};

/* What its shell has beside the core. */
struct outside {
    struct publisher *publisher;
    struct api api;
    struct issuer_service issuer;
    struct issuer_files next_issuer; /* From the setup that is being prepared. */
    struct volume *files, *bucket;
};

static int parse_link(const char *text, void *out, struct error *err)
{
    struct site_link *t = out;
    size_t length = strcspn(text, "=");
    if (!text[length])
        return error_set(err, "write each as SITE: BANDWIDTH");
    if (parse_name(phrase_of("%.*s", (int)length, text).text, t->site, err) < 0 ||
        parse_bitrate(text + length + 1, &t->bandwidth, err) < 0)
        return -1;
    return t->bandwidth ? 0 : error_set(err, "the link to %s has no bandwidth; leave it out", t->site);
}

static int parse_quota(const char *text, void *out, struct error *err)
{
    struct storage_quota *quota = out;
    size_t length = strcspn(text, "=");
    if (!text[length])
        return error_set(err, "write each as USER@SITE: SIZE");
    if (parse_owner(phrase_of("%.*s", (int)length, text).text, quota->owner, err) < 0)
        return -1;
    return parse_bytes(text + length + 1, &quota->bytes, err);
}

#define AT(field) CONFIG_FIELD(struct scheduler_config, field)

static const struct config_key keys[] = {
    {.more = daemon_keys},
    {"listen", AT(daemon.listen), parse_scheduler_address, "0.0.0.0:7420",
     "Where gateways, peers and clients connect", .fixed = true},
    {"peers", CONFIG_ITEMS(CONFIG_LIST, struct scheduler_config, daemon.dial), parse_scheduler_address,
     .help = "Other schedulers to connect to, as HOST[:PORT]; one end of a link is enough"},
    {"parents", CONFIG_ITEMS(CONFIG_LIST, struct scheduler_config, parents), parse_scheduler_address,
     .help = "Schedulers above it, as HOST[:PORT]; it connects to each"},
    {"region", AT(core.region), parse_name,
     .help = "As a parent: what its children are called together; by default its site", .fixed = true},
    {"state_dir", AT(daemon.state_dir), parse_path, "/var/lib/ogive/snschedd",
     "Its own folder, on a local disk", .fixed = true},
    {"announcement_log", AT(daemon.announcement_log), parse_path, "/var/log/ogive/snschedd-announcements.log",
     .help = "A line for each announcement received or withdrawn"},
    {"activity_log", AT(daemon.activity_log), parse_path,
     .help = "A file with a line for each change that its users ask for"},
    {"refresh", AT(core.announce.refresh_ms), parse_period, "30s",
     .help = "Longest gap between notices of its links and region; one lives for three"},
    {.more = cadence_keys, .offset = offsetof(struct scheduler_config, core.announce)},
    {"forget_after", AT(core.forget_after_ms), parse_period, "1d",
     .help = "How long a withdrawn site is still named as unreachable"},
    {"jobs.lease", AT(core.jobs_lease_ms), parse_period, "1h",
     .help = "The term for which a job without --for is leased, and renewed"},
    {"jobs.lost_after", AT(core.jobs_lost_after_ms), parse_period, "45s",
     .help = "The least silence before a job whose lease has ended counts as lost"},
    {"jobs.keep", AT(core.jobs_keep_ms), parse_period, "7d",
     .help = "How long a job that has ended is kept, with its files and output"},
    {"files.dir", AT(files_dir), parse_path,
     .help = "Where jobs' files and output are kept; by default `files` in `state_dir`", .fixed = true},
    {.more = s3_keys, .offset = offsetof(struct scheduler_config, s3)},
    {"files.quota", AT(core.files.quota), parse_bytes,
     .help = "The most that each user may keep; by default half of that disk"},
    {"files.quotas", CONFIG_ITEMS(CONFIG_MAP, struct scheduler_config, quotas), parse_quota,
     .help = "Map from USER@SITE to a quota of their own"},
    {"services.dir", AT(core.endpoints_dir), parse_path,
     .help = "Where services' endpoints are written; by default `endpoints` beside `state_dir`"},
    {"links", CONFIG_ITEMS(CONFIG_MAP, struct scheduler_config, links), parse_link,
     .help = "Map from another site to the bandwidth of the link to it, which this scheduler then owns"},
    {"weights", AT(weights), parse_path,
     .help = "A file from 'ogive-sim train' for --policy learned; by default built in"},
    {"http.tokens", AT(tokens_file), parse_path, TOKENS_FILE,
     .help = "The file of 'ogive token'; while it is missing, the API lets nobody in"},
    {.more = issuer_keys, .offset = offsetof(struct scheduler_config, issuer)},
    {.more = listener_keys},
    {"limits.requests_per_second", AT(core.requests_per_s), parse_count, "5000", .help = "For each user"},
    {"limits.requests", AT(core.max_requests), parse_count, "4096", .help = "Most in progress at once"},
    {0},
};

static bool is_among(const char *const *addresses, size_t n, const char *address)
{
    for (size_t i = 0; i < n; i++)
        if (text_equal(addresses[i], address))
            return true;
    return false;
}

/* The node dials them after the peers. */
static int add_parents(struct setup *s, struct scheduler_config *c, struct error *err)
{
    size_t peers = s->node.n_addresses, n = peers;
    const char **all = arena_array(&s->file.arena, peers + c->parents.n, sizeof *all);
    for (size_t i = 0; i < peers; i++)
        all[i] = s->node.addresses[i];
    for (size_t i = 0; i < c->parents.n; i++) {
        struct phrase address = address_format(&c->parents.items[i]);
        if (is_among(all, peers, address.text))
            return error_set(err, "%s is a peer too; list it as one or the other", address.text);
        if (!is_among(all, n, address.text))
            all[n++] = arena_copy(&s->file.arena, address.text, strlen(address.text) + 1);
    }
    if (n - peers > PARENTS_MAX)
        return error_set(err, "%zu are over the limit of %d", n - peers, PARENTS_MAX);
    s->node.addresses = all;
    s->node.n_addresses = n;
    c->core.parents = all + peers;
    c->core.n_parents = n - peers;
    return 0;
}

static int take_links(struct scheduler_config *c, struct error *err)
{
    if (c->links.n > SITE_LINKS_MAX)
        return error_set(err, "%zu are over the limit of %d", c->links.n, SITE_LINKS_MAX);
    for (size_t i = 0; i < c->links.n; i++)
        if (text_equal(c->links.items[i].site, c->daemon.site))
            return error_set(err, "%s is this site, within which bandwidth is not limited", c->daemon.site);
    c->core.site_links = c->links.items;
    c->core.n_site_links = c->links.n;
    return 0;
}

/* The state folder is closed to others, and load balancers must read these. Users are told the path. */
static void place_endpoints(struct setup *s, struct scheduler_config *c)
{
    char *state = alloc_string(c->daemon.state_dir), *here = getcwd(NULL, 0);
    const char *start = c->core.endpoints_dir ? c->core.endpoints_dir : dirname(state);
    bool relative = start[0] != '/' && here;
    SCOPED_FREE char *path = alloc_printf("%s%s%s%s", relative ? here : "", relative ? "/" : "", start,
                                          c->core.endpoints_dir ? "" : "/endpoints");
    c->core.endpoints_dir = arena_copy(&s->file.arena, path, strlen(path) + 1);
    free(here);
    free(state);
}

static void list_revocations(struct setup *s, struct scheduler_config *c)
{
    SCOPED(vec_free) revocations all = {0};
    if (s->tls)
        authorities_list_revoked(&s->tls->authorities, &all);
    for (size_t i = 0; i < c->tokens.n_revoked; i++) {
        const struct revoked_user *t = &c->tokens.revoked[i];
        struct identity who =
            identity_of(ROLE_USER, t->who.site[0] ? t->who.site : c->daemon.site, t->who.name);
        struct revocation r = {.at_s = t->at_s};
        TEXT_COPY(r.owner, identity_owner(&who).text);
        VEC_PUSH(&all, r);
    }
    c->core.revocations = arena_copy(&s->file.arena, all.items, all.n * sizeof *all.items);
    c->core.n_revocations = all.n;
}

static void place_files(struct outside *o, struct scheduler_config *c)
{
    SCOPED_FREE char *usual = alloc_printf("%s/files", c->daemon.state_dir);
    if (!o->files)
        o->files = local_volume_create(c->files_dir ? c->files_dir : usual);
    c->core.files.streams = o->files;
    c->core.files.blobs = o->bucket ? o->bucket : o->files;
    c->core.files.quotas = c->quotas.items;
    c->core.files.n_quotas = c->quotas.n;
}

static int prepare(void *context, struct setup *s, struct error *err)
{
    struct scheduler_config *c = (struct scheduler_config *)s->config;
    c->core.signer = s->signer;
    c->core.access = s->access;
    s->core = &c->core;
    place_endpoints(s, c);
    if (s3_config_load(&c->s3, s, &((struct outside *)context)->bucket, err) < 0)
        return -1;
    place_files(context, c);
    if (weights_read(c->weights, &s->file.arena, &c->core.weights, err) < 0)
        return config_blame(&s->file, "weights", err);
    if (setup_check_range(s, "jobs.lease", c->core.jobs_lease_ms, SECOND_MS, 7 * DAY_MS, err) < 0)
        return -1;
    if (tokens_read(c->tokens_file, &s->file.arena, &c->tokens, err) < 0)
        return config_blame(&s->file, "http.tokens", err);
    list_revocations(s, c);
    struct issuer_files *issuer = &((struct outside *)context)->next_issuer;
    issuer_files_free(issuer);
    c->issuer.tokens = &c->tokens;
    if (issuer_files_load(issuer, &c->issuer, s, err) < 0)
        return -1;
    if (take_links(c, err) < 0)
        return config_blame(&s->file, "links", err);
    if (add_parents(s, c, err) < 0)
        return config_blame(&s->file, "parents", err);
    if (cadence_check(s, &c->core.announce, err) < 0)
        return -1;
    return setup_check_range(s, "refresh", c->core.announce.refresh_ms, 100, HOUR_MS, err);
}

static struct node *create(void *context, const struct setup *s, struct boot *boot)
{
    (void)context, (void)boot;
    return scheduler_create(&s->node, s->core);
}

static void obey(void *context, const void *order)
{
    publisher_take(((struct outside *)context)->publisher, order);
}

static int attach(void *context, const struct setup *s, struct shell *sh, struct error *err)
{
    (void)s, (void)err;
    ((struct outside *)context)->publisher = publisher_create(&sh->loop);
    sh->obey = obey;
    sh->context = context;
    return 0;
}

static void stop(void *context)
{
    publisher_stop(((struct outside *)context)->publisher);
}

static void configured(void *context, const struct setup *s, struct shell *sh)
{
    struct outside *o = context;
    issuer_configure(&o->issuer, &((const struct scheduler_config *)s->config)->issuer, &o->next_issuer);
    api_configure(&((struct outside *)context)->api, sh,
                  &((const struct scheduler_config *)s->config)->tokens, s->config->state_dir);
}

static void serve_api(void *context, struct http_request *r)
{
    api_handle(&((struct outside *)context)->api, r);
}

static json_t *serve_issuer(void *context, struct membership *m, const struct issuer_request *r)
{
    return issuer_serve(&((struct outside *)context)->issuer, m, r);
}

int main(int argc, char **argv)
{
    static const struct http_mount mounts[] = {
        {"/v1", serve_api},
        {"/", dashboard_handle},
        {0},
    };
    struct outside outside = {0};
    const struct daemon scheduler = {
        .usage = {"snschedd",
                  .summary = "A site's scheduler: keeps and passes on what sites announce, and routes\n"
                             "its users' requests to the sites that may fit.",
                  .examples =
                      "  snschedd join TOKEN   Set up a standby, with a token of 'ogive invite scheduler'\n"},
        .form = {ROLE_SCHEDULER, keys, sizeof(struct scheduler_config)},
        .context = &outside,
        .prepare = prepare,
        .attach = attach,
        .create = create,
        .configured = configured,
        .stop = stop,
        .mounts = mounts,
        .serve_issuer = serve_issuer,
    };
    int status = daemon_main(&scheduler, argc, argv);
    publisher_destroy(outside.publisher);
    issuer_files_free(&outside.issuer.files);
    issuer_files_free(&outside.next_issuer);
    free(outside.files);
    s3_volume_destroy(outside.bucket);
    return status;
}
