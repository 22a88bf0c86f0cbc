#include "client/lib/local/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Leaves room for a site, a host and a file below it. */
enum { DIR_MAX = PATH_MAX - 4 * NAME_SIZE };

int cluster_locate(struct cluster *c, const char *dir, struct error *err)
{
    struct path given = dir ? path_of("%s", dir) : path_of_default_cluster();
    if (!given.text[0])
        return error_set(err, "%s",
                         dir ? "--dir is empty" : "there is no home folder; set $HOME, or give --dir");
    c->dir = path_absolute(given.text);
    size_t length = strlen(c->dir.text);
    while (length > 1 && c->dir.text[length - 1] == '/')
        c->dir.text[--length] = '\0';
    return length <= DIR_MAX ? 0 : error_set(err, "the folder's path is longer than %d bytes", DIR_MAX);
}

int cluster_lock(const struct cluster *c, struct error *err)
{
    int fd = open(c->dir.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return fd;
    error_format(err, "cannot use %s: %s", c->dir.text, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

void cluster_free(struct cluster *c)
{
    VEC_FREE(&c->members);
    c->n_sites = 0;
}

struct member *cluster_scheduler(const struct cluster *c, size_t site)
{
    return &c->members.items[site];
}

struct member *cluster_gateway(const struct cluster *c, size_t site)
{
    return &c->members.items[c->n_sites + site];
}

const char *cluster_site_name(const struct cluster *c, size_t site)
{
    return cluster_scheduler(c, site)->who.site;
}

size_t cluster_first_site(const struct cluster *c)
{
    return c->recipe.this_machine ? c->n_sites - 1 : 0; /* This machine's site is the last. */
}

size_t cluster_parent_of(const struct cluster *c, size_t site)
{
    return (site - 1) / c->recipe.fanout;
}

size_t cluster_hosts_at(const struct cluster *c, size_t site)
{
    size_t n = 0;
    VEC_EACH (m, &c->members)
        n += m->site == site && m->who.role == ROLE_HOST && !m->revoked;
    return n;
}

struct path cluster_own_file(const struct cluster *c, const char *name)
{
    return path_of("%s/" CLUSTER_OWN "/%s", c->dir.text, name);
}

struct path cluster_client_config(const struct cluster *c, size_t site)
{
    if (site == c->n_sites)
        return path_of("%s/client.yaml", c->dir.text);
    return path_of("%s/%s/client.yaml", c->dir.text, cluster_site_name(c, site));
}

const char *member_program(const struct member *m)
{
    return m->who.role == ROLE_HOST ? "cnagent" : m->who.role == ROLE_GATEWAY ? "gnaggd" : "snschedd";
}

struct path member_folder(const struct cluster *c, const struct member *m)
{
    if (m->who.role == ROLE_HOST)
        return path_of("%s/%s/%s", c->dir.text, m->who.site, m->who.name);
    return path_of("%s/%s", c->dir.text, m->who.site);
}

struct path member_file(const struct cluster *c, const struct member *m, const char *extension)
{
    return path_of("%s/%s.%s", member_folder(c, m).text, member_program(m), extension);
}

struct phrase cluster_address(const struct cluster *c, uint16_t port)
{
    struct address at = {.port = port};
    TEXT_COPY(at.host, c->listen_host[0] ? c->listen_host : "127.0.0.1");
    return address_format(&at);
}
