#include "client/lib/local/manifest.h"

#include <jansson.h>
#include <string.h>

#include "common/os/file.h"

enum { MANIFEST_VERSION = 1 };

static struct path manifest_path(const struct cluster *c)
{
    return path_of("%s/" CLUSTER_OWN "/cluster.json", c->dir.text);
}

bool manifest_exists(const struct cluster *c)
{
    return file_exists(manifest_path(c).text);
}

int manifest_save(const struct cluster *c, struct error *err)
{
    json_t *members = json_array();
    VEC_EACH (m, &c->members)
        json_array_append_new(members,
                              json_pack("{ss si si sb}", "identity", identity_uri(&m->who).text, "http_port",
                                        m->http_port, "port", m->port, "replayed", m->replayed));
    const struct recipe *r = &c->recipe;
    json_auto_t *root = json_pack("{si ss ss ss sI sI sI sb so}", "version", MANIFEST_VERSION, "user",
                                  c->user, "trace", r->trace, "digest", r->digest, "at_ms",
                                  (json_int_t)r->at_ms, "slot_s", (json_int_t)r->slot_s, "sites",
                                  (json_int_t)r->sites, "this_machine", r->this_machine, "members", members);
    json_object_set_new(root, "fanout", json_integer(r->fanout));
    json_object_set_new(root, "home", json_string(c->home));
    json_object_set_new(root, "listen", json_string(c->listen_host));
    SCOPED_FREE char *text = json_dumps(root, JSON_INDENT(1));
    if (!text)
        return error_set(err, "cannot encode %s", manifest_path(c).text);
    return file_write(manifest_path(c).text, text, strlen(text), 0600, FILE_SYNCED, err);
}

/* Whether it may come next, in the order that cluster.h promises. */
static bool fits_next(const struct cluster *c, const struct member *m)
{
    size_t at = c->members.n;
    if (m->who.role == ROLE_SCHEDULER)
        return m->port && m->site == at;
    if (m->who.role == ROLE_GATEWAY)
        return m->port && m->site < c->n_sites && at == c->n_sites + m->site;
    return m->who.role == ROLE_HOST && m->site < c->n_sites && at >= 2 * c->n_sites;
}

static int load_member(json_t *row, struct cluster *c, struct error *err)
{
    const char *uri;
    int port, replayed, http_port = 0;
    json_error_t fault;
    if (json_unpack_ex(row, &fault, 0, "{ss s?i si sb}", "identity", &uri, "http_port", &http_port, "port",
                       &port, "replayed", &replayed) < 0)
        return error_set(err, "%s", fault.text);
    struct member m = {.port = (uint16_t)port, .http_port = (uint16_t)http_port, .replayed = replayed};
    if (identity_from_uri(uri, &m.who, err) < 0)
        return -1;
    while (m.site < c->n_sites && !text_equal(cluster_site_name(c, m.site), m.who.site))
        m.site++;
    if (m.port != port || m.http_port != http_port || !fits_next(c, &m))
        return error_set(err, "%s is out of order, or has a bad port", uri);
    VEC_PUSH(&c->members, m);
    c->n_sites += m.who.role == ROLE_SCHEDULER;
    return 0;
}

static int load_root(json_t *root, struct cluster *c, struct error *err)
{
    if (json_integer_value(json_object_get(root, "version")) > MANIFEST_VERSION)
        return error_set(err, "a newer version of Ogive wrote it");
    const char *user, *trace, *digest;
    json_int_t at_ms, slot_s, sites;
    int this_machine;
    json_t *members;
    json_error_t fault;
    if (json_unpack_ex(root, &fault, 0, "{ss ss ss sI sI sI sb so}", "user", &user, "trace", &trace, "digest",
                       &digest, "at_ms", &at_ms, "slot_s", &slot_s, "sites", &sites, "this_machine",
                       &this_machine, "members", &members) < 0)
        return error_set(err, "%s", fault.text);
    c->recipe = (struct recipe){
        .at_ms = at_ms, .slot_s = (uint32_t)slot_s, .sites = (uint32_t)sites, .this_machine = this_machine};
    c->recipe.fanout = (uint32_t)json_integer_value(json_object_get(root, "fanout"));
    const char *listen = json_string_value(json_object_get(root, "listen"));
    TEXT_COPY(c->listen_host, listen ? listen : "");
    TEXT_COPY(c->recipe.trace, trace);
    TEXT_COPY(c->recipe.digest, digest);
    const char *home = json_string_value(json_object_get(root, "home"));
    if (parse_name(user, c->user, err) < 0 || parse_name(home ? home : HOME_SITE, c->home, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(members); i++)
        if (load_member(json_array_get(members, i), c, err) < 0)
            return -1;
    return c->members.n > 2 * c->n_sites ? 0 : error_set(err, "it lists no hosts");
}

int manifest_load(struct cluster *c, struct error *err)
{
    cluster_free(c);
    struct path path = manifest_path(c);
    json_error_t fault;
    json_auto_t *root = json_load_file(path.text, 0, &fault);
    if (!root)
        return error_set(err, "%s:%d: %s", path.text, GREATER(fault.line, 1), fault.text);
    int result = load_root(root, c, err);
    return result < 0 ? error_wrap(err, "%s", path.text) : 0;
}
