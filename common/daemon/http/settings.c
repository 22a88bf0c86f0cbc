#include "common/daemon/http/settings.h"

#include <arpa/inet.h>
#include <time.h>

#include "common/os/certificates.h"
#include "common/os/file.h"

enum { PEM_BYTES_MAX = 1 << 20 };

#define AT(field) CONFIG_FIELD(struct http_config, field)

const struct config_key http_keys[] = {
    {"http.listen", AT(listen), parse_text, .fixed = true,
     .help = "Where to serve HTTP, as HOST[:PORT], or 'off'; by default loopback, but off on an agent"},
    {"http.tls.certificate", AT(certificate), parse_path,
     .help = "PEM: a certificate for HTTPS, then any intermediates"},
    {"http.tls.key", AT(key), parse_path, .help = "PEM: its key, which only its owner may read"},
    {"http.connections", AT(max_connections), parse_count, "512", .help = "Most HTTP connections"},
    {"http.timeout", AT(timeout_ms), parse_period, "30s",
     .help = "The time to send a whole request, and the longest pause in reading an answer"},
    {0},
};

static bool is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &six) == 1 ? IN6_IS_ADDR_LOOPBACK(&six) : text_equal(host, "localhost");
}

static int choose_address(const struct http_config *c, enum role role, struct http_settings *out,
                          struct error *err)
{
    uint16_t port = role == ROLE_HOST      ? AGENT_HTTP_PORT
                    : role == ROLE_GATEWAY ? GATEWAY_HTTP_PORT
                                           : SCHEDULER_HTTP_PORT;
    out->by_default = !c->listen && !c->certificate;
    if (c->listen ? text_equal(c->listen, "off") || text_equal(c->listen, "false")
                  : role == ROLE_HOST && out->by_default)
        return 0;
    const char *usual = c->certificate ? "0.0.0.0" : "127.0.0.1";
    return address_parse(c->listen ? c->listen : usual, port, &out->listen, err);
}

static int read_pem(const char *path, struct arena *arena, const char **out, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    int result = file_read(path, PEM_BYTES_MAX, &text, err);
    if (result == 0)
        *out = arena_copy(arena, buf_text(&text), text.size + 1);
    return result;
}

static int check_key(const struct http_config *c, const X509 *certificate, struct error *err)
{
    EVP_PKEY *key = private_key_read(c->key, NULL, err);
    if (!key)
        return -1;
    bool fits = X509_check_private_key(certificate, key) == 1;
    EVP_PKEY_free(key);
    openssl_forget();
    return fits ? 0 : error_set(err, "%s is not the key of %s", c->key, c->certificate);
}

/* One that has expired passes, and raises an alert: the daemon's own links do not depend on it. */
static int load_certificate(const struct http_config *c, struct config *file, struct http_settings *out,
                            struct error *err)
{
    if (!c->certificate || !c->key)
        return config_refuse(file, c->key ? "http.tls.key" : "http.tls.certificate", err,
                             "it needs http.tls.%s as well", c->key ? "certificate" : "key");
    certificate_list *chain = NULL;
    if (read_pem(c->certificate, &file->arena, &out->certificate, err) < 0 ||
        !(chain = certificates_read(c->certificate, err)))
        return config_blame(file, "http.tls.certificate", err);
    int64_t left_s = INT32_MAX;
    for (int i = 0; i < sk_X509_num(chain); i++) {
        int64_t its_s = certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, i)));
        left_s = LESSER(left_s, its_s);
    }
    out->expires_wall_ms = (time(NULL) + left_s) * SECOND_MS;
    int result = check_key(c, sk_X509_value(chain, 0), err);
    certificates_free(chain);
    if (result < 0 || read_pem(c->key, &file->arena, &out->key, err) < 0)
        return config_blame(file, "http.tls.key", err);
    return 0;
}

int http_settings_load(const struct http_config *c, enum role role, const struct http_settings *running,
                       struct config *file, struct http_settings *out, struct error *err)
{
    *out = (struct http_settings){.max_connections = c->max_connections, .timeout_ms = c->timeout_ms};
    if (choose_address(c, role, out, err) < 0)
        return config_blame(file, "http.listen", err);
    if (running)
        out->listen = running->listen;
    if (c->timeout_ms < SECOND_MS || c->timeout_ms > HOUR_MS)
        return config_refuse(file, "http.timeout", err, "%s is not from 1s to 1h",
                             format_duration(c->timeout_ms).text);
    if (c->certificate || c->key)
        return load_certificate(c, file, out, err);
    if (role != ROLE_SCHEDULER || !out->listen.port || is_loopback(out->listen.host))
        return 0;
    return config_refuse(
        file, "http.listen", err,
        "tokens would reach %s in the clear; set http.tls.certificate and http.tls.key, or use "
        "127.0.0.1",
        address_format(&out->listen).text);
}
