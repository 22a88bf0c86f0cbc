#include "client/commands/local/pool.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>

#include "client/commands/local/stop.h"
#include "client/lib/local/configs.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/process.h"
#include "common/os/args.h"
#include "common/os/join/statement.h"
#include "common/os/pki/site_issuer.h"
#include "common/os/tls.h"

int parse_listen_address(const char *text, void *out, struct error *err)
{
    struct address *at = out, other;
    if (address_parse(text, SCHEDULER_PORT, at, err) < 0 ||
        address_parse(text, GATEWAY_PORT, &other, err) < 0)
        return -1;
    if (at->port != other.port)
        at->port = 0;
    return 0;
}

static int make_issuer(const struct cluster *c, const struct member *m, struct error *err)
{
    struct path certificate = member_file(c, m, "issuer.crt"), key = member_file(c, m, "issuer.key");
    if (file_exists(certificate.text))
        return 0;
    struct certificate_order order = {
        m->who, certificate.text, key.text, 3650 * DAY_MS, file_exists(key.text), FILE_CACHED, NULL};
    struct issuer *ca = authority_open(cluster_own_file(c, "ca").text, true, err);
    int result = ca ? site_issuer_make(ca, &order, &(struct issued){0}, err) : -1;
    authority_close(ca);
    return result;
}

static int configure(const struct cluster *c, const struct member *m, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    struct path path = member_file(c, m, "yaml");
    bool issues = m->who.role == ROLE_SCHEDULER;
    if (file_read(path.text, CONFIG_BYTES_MAX, &text, &(struct error){0}) < 0 ||
        !config_lacks(buf_text(&text), issues ? "issuer" : "trust_dir"))
        return 0;
    if (issues && make_issuer(c, m, err) < 0)
        return -1;
    json_t *settings = issues ? json_pack("{s{ss ss}}", "issuer", "certificate", "snschedd.issuer.crt", "key",
                                          "snschedd.issuer.key")
                              : json_pack("{ss}", "trust_dir", "gnaggd.trust");
    return config_write(path.text, buf_text(&text), settings, err);
}

int pool_configure(const struct cluster *c, struct error *err)
{
    VEC_EACH (m, &c->members)
        if (m->port && configure(c, m, err) < 0)
            return -1;
    return 0;
}

void pool_mark_revoked(struct cluster *c)
{
    for (size_t site = 0; site < c->n_sites; site++) {
        struct path state = member_file(c, cluster_scheduler(c, site), "state");
        json_auto_t *message = json_load_file(
            path_of("%s/" USUAL_TRUST_DIR "/%s.statement", state.text, cluster_site_name(c, site)).text, 0,
            NULL);
        json_auto_t *body = statement_body(message);
        VEC_EACH (m, &c->members) {
            if (m->who.role != ROLE_HOST || !statement_find_revoked(body, &m->who))
                continue;
            m->revoked = true;
            complain(STATUS_DONE, "%s is revoked, and is not started", identity_describe(&m->who).text);
        }
    }
}

/* With a port of 0, it only tells whether the address is this machine's. */
static int check_can_listen(const struct address *at, struct error *err)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int fault = getaddrinfo(at->host, phrase_of("%u", at->port).text, &hints, &found);
    if (fault)
        return error_set(err, "--listen: cannot look up %s: %s", at->host, gai_strerror(fault));
    SCOPED_FD int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int cause = 0;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0)
        cause = errno;
    freeaddrinfo(found);
    if (cause == EADDRNOTAVAIL)
        return error_set(err, "--listen: %s is not an address of this machine", at->host);
    return cause
               ? error_set(err, "--listen: cannot listen on %s: %s", address_format(at).text, strerror(cause))
               : 0;
}

int pool_check(const struct address *at, struct error *err)
{
    struct address any_port = *at;
    any_port.port = 0;
    return check_can_listen(&any_port, err);
}

static int stop_all(const struct cluster *c, struct error *err)
{
    SCOPED(vec_free) pid_list running = {0};
    VEC_EACH (m, &c->members) {
        pid_t pid = process_holding(member_file(c, m, "pid").text);
        if (pid)
            VEC_PUSH(&running, pid);
    }
    return stop_processes(&running, err) < 0 ? -1 : 0;
}

static int replace_everywhere(const struct cluster *c, const char *from, const char *to, struct error *err)
{
    for (size_t site = 0; site <= c->n_sites; site++)
        if (config_replace_address(cluster_client_config(c, site).text, from, to, err) < 0)
            return -1;
    VEC_EACH (m, &c->members)
        if (config_replace_address(member_file(c, m, "yaml").text, from, to, err) < 0)
            return -1;
    return 0;
}

int pool_listen(struct cluster *c, const struct address *at, struct error *err)
{
    struct member *first = cluster_scheduler(c, cluster_first_site(c));
    bool new_port = at->port && at->port != first->port;
    if (text_equal(c->listen_host, at->host) && !new_port)
        return 0;
    if ((new_port && check_can_listen(at, err) < 0) || stop_all(c, err) < 0)
        return -1;
    struct cluster moved = *c;
    TEXT_COPY(moved.listen_host, at->host);
    VEC_EACH (m, &c->members) {
        uint16_t port = m == first && new_port ? at->port : m->port;
        if (m->port && replace_everywhere(c, cluster_address(c, m->port).text,
                                          cluster_address(&moved, port).text, err) < 0)
            return -1;
        m->port = port;
    }
    TEXT_COPY(c->listen_host, at->host);
    return manifest_save(c, err);
}
