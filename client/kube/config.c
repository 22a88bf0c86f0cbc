#include <string.h>

#include "client/kube/extender.h"
#include "common/api/lease/request_file.h"
#include "common/os/tls.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define AT(field) CONFIG_FIELD(struct extender_config, field)

enum { EXTENDER_PORT = 7422 };

const struct config_key extender_keys[] = {
    {"client", AT(client), parse_path, .required = true,
     .help = "A client's config. Its user holds the leases, and only that user may call"},
    {"site", AT(site), parse_name, .help = "The site whose hosts are the nodes; by default the user's"},
    {"policy", AT(policy), parse_policy_name, .help = "The order of hosts; by default the site's"},
    {"availability", AT(pods.availability), parse_availability, "95%",
     .help = "For pods without " POD_AVAILABILITY},
    {"duration", AT(pods.duration_ms), parse_period, "1h", .help = "For pods without " POD_DURATION},
    {"cgroup_driver", AT(pods.driver), parse_cgroup_driver, "systemd",
     .help = "The kubelets': systemd or cgroupfs"},
    {"strip_domain", AT(pods.strip_domain), parse_bool, "false",
     .help = "Whether a node's host is named by what comes before the first dot"},
    {"scheduler_name", AT(scheduler_name), parse_text, "ogive",
     .help = "Pods of this scheduler get a lease even if they were bound without the extender"},
    {"resync", AT(resync_ms), parse_period, "30s",
     .help = "Time between looks at all pods, to renew their leases"},
    {"kubernetes.server", AT(kubernetes.server), parse_text, "https://kubernetes.default.svc",
     .help = "The API server"},
    {"kubernetes.ca", AT(kubernetes.ca), parse_path, SERVICE_ACCOUNT "/ca.crt", .help = "Its authority"},
    {"kubernetes.token_file", AT(kubernetes.token_file), parse_path, SERVICE_ACCOUNT "/token",
     .help = "A token with a scheduler's rights, and that of evicting pods"},
    {.more = http_keys, .offset = offsetof(struct extender_config, http)},
    {0},
};

static int refuse(const struct extender *x, const char *key, const char *why, struct error *err)
{
    return config_refuse(&x->file, key, err, "%s", why);
}

static int load_http(struct extender *x, const struct extender *running, struct error *err)
{
    struct http_config *c = &x->config.http;
    const char *listen = c->listen ? c->listen : "127.0.0.1";
    if (!c->certificate)
        return refuse(x, "http.tls.certificate",
                      "it is needed, as kube-scheduler is known by its certificate", err);
    if (text_equal(listen, "off"))
        return refuse(x, "http.listen", "the extender has no use without it", err);
    if (http_settings_load(c, ROLE_SCHEDULER, NULL, &x->file, &x->http, err) < 0)
        return -1;
    if (address_parse(listen, EXTENDER_PORT, &x->http.listen, err) < 0)
        return config_blame(&x->file, "http.listen", err);
    if (running)
        x->http.listen = running->http.listen;
    x->http.asks_for_certificate = true;
    return 0;
}

static int load(struct extender *x, const char *path, const struct extender *running, struct error *err)
{
    struct extender_config *c = &x->config;
    if (config_read(&x->file, path, extender_keys, c, err) < 0 || load_http(x, running, err) < 0)
        return -1;
    if (c->resync_ms < 100 || c->resync_ms > HOUR_MS)
        return refuse(x, "resync", "use from 100ms to 1h", err);
    if (strncmp(c->kubernetes.server, "https://", strlen("https://")) != 0)
        return refuse(x, "kubernetes.server", "it must start with https://", err);
    if (!(x->session = session_open(c->client, err)))
        return config_blame(&x->file, "client", err);
    const struct tls *tls = session_tls(x->session);
    if (!tls || (tls->self.role != ROLE_USER && tls->self.role != ROLE_ADMIN))
        return refuse(x, "client", "it needs a user's certificate", err);
    if (!c->site[0])
        TEXT_COPY(c->site, tls->self.site);
    return (x->api = apiserver_create(&c->kubernetes, err)) ? 0 : config_blame(&x->file, "kubernetes", err);
}

struct extender *extender_load(const char *path, const struct extender *running, struct error *err)
{
    struct extender *x = alloc_array(1, sizeof *x);
    if (load(x, path, running, err) == 0)
        return x;
    extender_destroy(x);
    return NULL;
}

void extender_destroy(struct extender *x)
{
    if (!x)
        return;
    reply_free(&x->matched);
    apiserver_destroy(x->api);
    session_close(x->session);
    config_free(&x->file);
    free(x);
}
