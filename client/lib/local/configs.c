#include "client/lib/local/configs.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/os/file.h"

enum { FULL_MESH_MAX = 8, REPLAY_SAMPLE_MS = 5000 };

static struct phrase address_of(uint16_t port)
{
    return phrase_of("127.0.0.1:%d", port);
}

static void put_address(struct buf *out, const struct member *m)
{
    buf_printf(out, "  - %s\n", address_of(m->port).text);
}

/* `top` leads from the config to the cluster's folder, and `stem` to the certificate and the key. */
static void put_tls(struct buf *out, const char *top, const char *stem)
{
    buf_printf(out, "tls:\n  certificate: %s.crt\n  key: %s.key\n", stem, stem);
    buf_printf(out, "  ca: %s" CLUSTER_OWN "/ca/ca.crt\n  crl: %s" CLUSTER_OWN "/ca/ca.crl\n", top, top);
}

static void put_daemon(struct buf *out, const struct member *m)
{
    const char *program = member_program(m);
    buf_printf(out, "# Written by 'ogive up', which keeps your edits. Delete it to get a new one.\n");
    buf_printf(out, "site: \"%s\"\nname: \"%s\"\nheartbeat: 2s\n", m->who.site, m->who.name);
    buf_printf(out, "log: %s.log\npid_file: %s.pid\n", program, program);
    put_tls(out, m->who.role == ROLE_HOST ? "../../" : "../", program);
    if (m->port)
        buf_printf(out,
                   "listen: %s\nannouncement_log: announcements.log\nactivity_log: activity.log\naccess:\n  "
                   "shared: [" HOME_SITE "]\n",
                   address_of(m->port).text);
}

/* Of each pair of peers the later one dials. Many sites form a ring, with chords that span powers of two. */
static bool dials(size_t n_sites, size_t later, size_t earlier)
{
    size_t span = later - earlier;
    return n_sites <= FULL_MESH_MAX || (span & (span - 1)) == 0 || span == n_sites - 1;
}

static void put_scheduler(struct buf *out, const struct cluster *c, const struct member *m)
{
    bool tree = c->recipe.fanout;
    buf_printf(out, "state_dir: snschedd.state\njobs:\n  lost_after: 20s\n%s%s",
               tree ? "announce:\n  least: 200ms\n" : "",
               !m->site ? ""
               : tree   ? "parents:\n"
                        : "peers:\n");
    for (size_t earlier = 0; earlier < m->site; earlier++)
        if (tree ? earlier == cluster_parent_of(c, m->site) : dials(c->n_sites, m->site, earlier))
            put_address(out, cluster_scheduler(c, earlier));
}

static void put_gateway(struct buf *out, const struct cluster *c, const struct member *m)
{
    buf_printf(out, "announce:\n  refresh: 15s\n  least: 200ms\n  membership: 0\nhosts:\n  lost_after: "
                    "10s\nschedulers:\n");
    put_address(out, cluster_scheduler(c, m->site));
}

/* Exact, where format_duration() keeps two units. */
static struct phrase exact_duration(int64_t ms)
{
    if (ms && ms % HOUR_MS == 0)
        return format_duration(ms);
    return ms % SECOND_MS ? phrase_of("%" PRId64 "ms", ms) : phrase_of("%" PRId64 "s", ms / SECOND_MS);
}

/* Jobs may run as the owner of every key here. With many sites, one cover over the whole folder costs less.
 */
static void put_jobs(struct buf *out, const struct cluster *c)
{
    bool few = c->n_sites <= FULL_MESH_MAX;
    buf_printf(out,
               "jobs:\n  enabled: true\n  address: 127.0.0.1\n  allow_sites: [" HOME_SITE
               "]\n  hide:\n    - ../..%s\n",
               few ? "/" CLUSTER_OWN : "");
    for (size_t site = 0; few && site < c->n_sites; site++)
        buf_printf(out, "    - ../../%s\n", cluster_scheduler(c, site)->who.site);
}

static void put_host(struct buf *out, const struct cluster *c, const struct member *m)
{
    put_jobs(out, c);
    buf_printf(out, "state_dir: state\ngateways:\n");
    put_address(out, cluster_gateway(c, m->site));
    if (m->replayed)
        buf_printf(out, "sample: %s\nreplay:\n  trace: trace\n  at: %s\n",
                   exact_duration(LESSER(REPLAY_SAMPLE_MS, c->recipe.slot_s * SECOND_MS / 4)).text,
                   exact_duration(c->recipe.at_ms).text);
    else
        buf_printf(out, "probe:\n  disk: ../..\n");
}

static void put_member(struct buf *out, const struct cluster *c, const struct member *m)
{
    put_daemon(out, m);
    (m->who.role == ROLE_HOST      ? put_host
     : m->who.role == ROLE_GATEWAY ? put_gateway
                                   : put_scheduler)(out, c, m);
}

static void put_client(struct buf *out, const struct cluster *c, size_t site)
{
    bool whole = site == c->n_sites;
    buf_printf(out, "servers:\n");
    size_t first = cluster_first_site(c);
    for (size_t i = 0; i < (whole ? c->n_sites : 1); i++)
        put_address(out, cluster_scheduler(c, whole ? (first + i) % c->n_sites : site));
    put_tls(out, whole ? "" : "../", whole ? CLUSTER_OWN "/admin" : "../" CLUSTER_OWN "/admin");
}

/* Empties `text`. */
static int write_if_missing(const char *path, struct buf *text, struct error *err)
{
    int result = file_exists(path) ? 0 : file_write(path, text->data, text->size, 0644, FILE_CACHED, err);
    buf_free(text);
    return result;
}

int configs_write(const struct cluster *c, struct error *err)
{
    struct buf text = {0};
    VEC_EACH (m, &c->members) {
        put_member(&text, c, m);
        if (write_if_missing(member_file(c, m, "yaml").text, &text, err) < 0)
            return -1;
    }
    for (size_t site = 0; site <= c->n_sites; site++) {
        put_client(&text, c, site);
        if (write_if_missing(cluster_client_config(c, site).text, &text, err) < 0)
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
    struct buf text = {0};
    struct error ignored;
    file_read(member_file(c, m, "yaml").text, MIB, &text, &ignored);
    bool found = find_address(buf_text(&text), address_of(m->port).text);
    buf_free(&text);
    return found;
}

int config_replace_port(const char *path, uint16_t from, uint16_t to, struct error *err)
{
    struct buf before = {0}, after = {0};
    struct phrase old = address_of(from);
    int result = file_read(path, MIB, &before, err);
    const char *rest = buf_text(&before);
    for (const char *at; result == 0 && (at = find_address(rest, old.text)); rest = at + strlen(old.text))
        buf_printf(&after, "%.*s%s", (int)(at - rest), rest, address_of(to).text);
    if (after.size) {
        buf_printf(&after, "%s", rest);
        result = file_write(path, after.data, after.size, 0644, FILE_CACHED, err) < 0 ? -1 : 1;
    }
    buf_free(&before);
    buf_free(&after);
    return result;
}
