#include "client/lib/local/configs.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/os/config/settings.h"
#include "common/os/file.h"

enum { FULL_MESH_MAX = 8, REPLAY_SAMPLE_MS = 5000 };

static void add_address(const struct cluster *c, json_t *list, const struct member *m)
{
    json_array_append_new(list, json_string(cluster_address(c, m->port).text));
}

json_t *config_tls(const char *top, const char *stem)
{
    return json_pack("{ss+ ss+ ss+ ss+}", "certificate", stem, ".crt", "key", stem, ".key", "ca", top,
                     CLUSTER_OWN "/ca/ca.crt", "crl", top, CLUSTER_OWN "/ca/ca.crl");
}

static json_t *daemon_settings(const struct cluster *c, const struct member *m)
{
    const char *program = member_program(m);
    json_t *o = json_pack("{ss ss ss ss+ ss+ so}", "site", m->who.site, "name", m->who.name, "heartbeat",
                          "2s", "log", program, ".log", "pid_file", program, ".pid", "tls",
                          config_tls(m->who.role == ROLE_HOST ? "../../" : "../", program));
    if (m->port)
        json_object_update_new(o, json_pack("{ss ss ss s{s[s]}}", "listen", cluster_address(c, m->port).text,
                                            "announcement_log", "announcements.log", "activity_log",
                                            "activity.log", "access", "shared", c->home));
    if (m->who.role == ROLE_GATEWAY)
        json_object_set_new(o, "cache", json_pack("{ss}", "dir", "cache"));
    return o;
}

/* Of each pair of peers the later one dials. Many sites form a ring, with chords that span powers of two. */
static bool dials(size_t n_sites, size_t later, size_t earlier)
{
    size_t span = later - earlier;
    return n_sites <= FULL_MESH_MAX || (span & (span - 1)) == 0 || span == n_sites - 1;
}

static json_t *scheduler_settings(const struct cluster *c, const struct member *m)
{
    bool tree = c->recipe.fanout;
    json_t *o = json_pack("{ss s{ss}}", "state_dir", "snschedd.state", "jobs", "lost_after", "20s");
    if (tree)
        json_object_set_new(o, "announce", json_pack("{ss}", "least", "200ms"));
    for (size_t earlier = 0; earlier < m->site; earlier++)
        if (tree ? earlier == cluster_parent_of(c, m->site) : dials(c->n_sites, m->site, earlier))
            add_address(c, settings_list(o, tree ? "parents" : "peers"), cluster_scheduler(c, earlier));
    return o;
}

static json_t *gateway_settings(const struct cluster *c, const struct member *m)
{
    return json_pack("{s{ss ss ss} s{ss} s[s]}", "announce", "refresh", "15s", "least", "200ms", "membership",
                     "0", "hosts", "lost_after", "10s", "schedulers",
                     cluster_address(c, cluster_scheduler(c, m->site)->port).text);
}

/* Exact, where format_duration() keeps two units. */
static struct phrase exact_duration(int64_t ms)
{
    if (ms && ms % HOUR_MS == 0)
        return format_duration(ms);
    return ms % SECOND_MS ? phrase_of("%" PRId64 "ms", ms) : phrase_of("%" PRId64 "s", ms / SECOND_MS);
}

/* Jobs may run as the user who owns every key here, so the keys are hidden from them. With many sites it is
 * cheaper to hide the whole folder. */
static json_t *job_settings(const struct cluster *c)
{
    bool few = c->n_sites <= FULL_MESH_MAX;
    json_t *hidden = json_pack("[s]", few ? "../../" CLUSTER_OWN : "../..");
    for (size_t site = 0; few && site < c->n_sites; site++)
        json_array_append_new(hidden, json_sprintf("../../%s", cluster_site_name(c, site)));
    return json_pack("{ss ss s[s] so}", "enabled", "true", "address", "127.0.0.1", "allow_sites", c->home,
                     "hide", hidden);
}

static json_t *host_settings(const struct cluster *c, const struct member *m)
{
    json_t *o = json_pack("{so ss s[s]}", "jobs", job_settings(c), "state_dir", "state", "gateways",
                          cluster_address(c, cluster_gateway(c, m->site)->port).text);
    int64_t sample_ms = LESSER(REPLAY_SAMPLE_MS, c->recipe.slot_s * SECOND_MS / 4);
    if (m->replayed)
        json_object_update_new(o,
                               json_pack("{ss s{ss ss}}", "sample", exact_duration(sample_ms).text, "replay",
                                         "trace", "trace", "at", exact_duration(c->recipe.at_ms).text));
    else /* Whoever starts a local cluster owns the machine, and wants their jobs to run. */
        json_object_update_new(o, json_pack("{s{ss} s{ss ss ss ss ss}}", "probe", "disk", "../..", "owner",
                                            "console", "false", "battery", "false", "gpu", "false",
                                            "memory_pressure", "off", "io_pressure", "off"));
    return o;
}

static json_t *member_settings(const struct cluster *c, const struct member *m)
{
    json_t *o = daemon_settings(c, m);
    if (m->who.role == ROLE_HOST)
        json_object_update_new(o, host_settings(c, m));
    else if (m->who.role == ROLE_GATEWAY)
        json_object_update_new(o, gateway_settings(c, m));
    else
        json_object_update_new(o, scheduler_settings(c, m));
    return o;
}

static json_t *client_settings(const struct cluster *c, size_t site)
{
    bool whole = site == c->n_sites;
    json_t *servers = json_array();
    size_t first = cluster_first_site(c);
    for (size_t i = 0; i < (whole ? c->n_sites : 1); i++)
        add_address(c, servers, cluster_scheduler(c, whole ? (first + i) % c->n_sites : site));
    return json_pack(
        "{so so}", "servers", servers, "tls",
        config_tls(whole ? "" : "../", whole ? CLUSTER_OWN "/admin" : "../" CLUSTER_OWN "/admin"));
}

int config_write(const char *path, const char *before, json_t *settings, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    buf_printf(&text, "%s%s", before, before[0] && before[strlen(before) - 1] != '\n' ? "\n" : "");
    settings_format(settings, &text);
    int result = file_write(path, text.data, text.size, 0644, FILE_CACHED, err);
    json_decref(settings);
    return result;
}

int configs_write(const struct cluster *c, struct error *err)
{
    static const char note[] = "# Written by 'ogive up', which keeps your edits. Delete it to get a new one.";
    VEC_EACH (m, &c->members) {
        struct path path = member_file(c, m, "yaml");
        if (!file_exists(path.text) && config_write(path.text, note, member_settings(c, m), err) < 0)
            return -1;
    }
    for (size_t site = 0; site <= c->n_sites; site++) {
        struct path path = cluster_client_config(c, site);
        if (!file_exists(path.text) && config_write(path.text, "", client_settings(c, site), err) < 0)
            return -1;
    }
    return 0;
}

static const char *find_address(const char *text, const char *address)
{
    const char *at = strstr(text, address);
    while (at && isdigit((unsigned char)at[strlen(address)]))
        at = strstr(at + 1, address);
    return at;
}

bool config_has_own_port(const struct cluster *c, const struct member *m)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error ignored;
    file_read(member_file(c, m, "yaml").text, MIB, &text, &ignored);
    return find_address(buf_text(&text), cluster_address(c, m->port).text);
}

bool config_lacks(const char *text, const char *start_of_key)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct error ignored;
    const struct item *top = document_parse(text, &arena, &(size_t){0}, &ignored);
    bool lacks = top && top->kind == ITEM_MAP;
    for (const struct item *key = lacks ? top->first : NULL; key; key = key->next)
        lacks &= strncmp(key->key, start_of_key, strlen(start_of_key)) != 0;
    return lacks;
}

int config_replace_address(const char *path, const char *from, const char *to, struct error *err)
{
    SCOPED(buf_free) struct buf before = {0}, after = {0};
    int result = file_read(path, MIB, &before, err);
    const char *rest = buf_text(&before);
    for (const char *at; result == 0 && (at = find_address(rest, from)); rest = at + strlen(from)) {
        /* Bare, an IPv6 address in brackets would be a list. */
        bool bare = at == buf_text(&before) || !strchr("\"'", at[-1]);
        const char *quote = to[0] == '[' && bare ? "\"" : "";
        buf_printf(&after, "%.*s%s%s%s", (int)(at - rest), rest, quote, to, quote);
    }
    if (after.size) {
        buf_printf(&after, "%s", rest);
        result = file_write(path, after.data, after.size, 0644, FILE_CACHED, err) < 0 ? -1 : 1;
    }
    return result;
}

int config_replace_port(const char *path, uint16_t from, uint16_t to, struct error *err)
{
    return config_replace_address(path, phrase_of("127.0.0.1:%d", from).text,
                                  phrase_of("127.0.0.1:%d", to).text, err);
}
