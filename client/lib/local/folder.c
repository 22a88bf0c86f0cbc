#include "client/lib/local/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "client/lib/local/configs.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/ports.h"
#include "common/os/pki/pki.h"

/* Nobody renews a local cluster's certificates, so they last long. */
#define LIFETIME_MS (3650 * DAY_MS)

int folder_check_room(const struct cluster *c, struct error *err)
{
    if (file_exists(cluster_own_file(c, "").text))
        return 0;
    DIR *dir = opendir(c->dir.text);
    if (!dir)
        return error_set(err, "cannot read %s: %s", c->dir.text, strerror(errno));
    const struct dirent *entry = readdir(dir);
    while (entry && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
        entry = readdir(dir);
    bool empty = !entry;
    closedir(dir);
    return empty ? 0 : error_set(err, "%s is neither empty nor a cluster; give another --dir", c->dir.text);
}

static int write_own_trace(const struct cluster *c, const struct member *m, const struct trace *trace,
                           struct error *err)
{
    struct trace_node node = *trace_find(trace, m->who.name);
    struct trace part = *trace;
    part.nodes = &node;
    part.n_nodes = 1;
    return trace_write(path_of("%s/trace", member_folder(c, m).text).text, &part, err);
}

int folder_create(struct cluster *c, const struct trace *trace, struct error *err)
{
    if (chmod(c->dir.text, 0700) < 0)
        return error_set(err, "cannot make %s private: %s", c->dir.text, strerror(errno));
    if (folder_make(cluster_own_file(c, "").text, 0700, err) < 0)
        return -1;
    VEC_EACH (m, &c->members) {
        if (m->who.role != ROLE_HOST && port_choose(c, &m->port, err) < 0)
            return -1;
        if (m->replayed && write_own_trace(c, m, trace, err) < 0)
            return -1;
    }
    return manifest_save(c, err);
}

/* Opens `*ca` at the first need. */
static int certify(const struct cluster *c, struct issuer **ca, struct identity who, const char *certificate,
                   const char *key, struct error *err)
{
    if (file_exists(certificate))
        return 0;
    if (!*ca)
        *ca = authority_open(cluster_own_file(c, "ca").text, true, err);
    struct certificate_order order = {who,         certificate, key, LIFETIME_MS, file_exists(key),
                                      FILE_CACHED, NULL};
    return *ca ? authority_issue(*ca, &order, &(struct issued){0}, err) : -1;
}

static int certify_all(const struct cluster *c, struct issuer **ca, struct error *err)
{
    VEC_EACH (m, &c->members)
        if (folder_make(member_folder(c, m).text, 0755, err) < 0 ||
            certify(c, ca, m->who, member_file(c, m, "crt").text, member_file(c, m, "key").text, err) < 0)
            return -1;
    return certify(c, ca, identity_of(ROLE_ADMIN, c->home, c->user), cluster_own_file(c, "admin.crt").text,
                   cluster_own_file(c, "admin.key").text, err);
}

int folder_complete(const struct cluster *c, struct error *err)
{
    struct issuer *ca = NULL;
    struct path folder = cluster_own_file(c, "ca");
    bool failed =
        (!file_exists(folder.text) && authority_create_whole(folder.text, "ogive-local", err) < 0) ||
        certify_all(c, &ca, err) < 0 || configs_write(c, err) < 0;
    authority_close(ca);
    return failed ? -1 : 0;
}
