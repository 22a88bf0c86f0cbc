#include "common/daemon/shell/setup.h"

#include <string.h>
#include <unistd.h>

#include "common/daemon/shell/signer.h"
#include "common/os/clock.h"

#define AT(field) CONFIG_FIELD(struct daemon_config, field)

const struct config_key daemon_keys[] = {
    {"site", AT(site), parse_name, .help = "The cluster that it belongs to", .required = true, .fixed = true},
    {"name", AT(name), parse_name, .help = "Its name there; by default the short host name", .fixed = true},
    {"heartbeat", AT(heartbeat_ms), parse_period, "4s", "Longest silence on a link; peers give up after four",
     .fixed = true},
    {"log", AT(log), parse_path, .help = "File to log to, in place of stderr"},
    {"pid_file", AT(pid_file), parse_path, .help = "File for its process id, locked while it runs",
     .fixed = true},
    {.more = tls_keys, .offset = offsetof(struct daemon_config, tls)},
    {.more = http_keys, .offset = offsetof(struct daemon_config, http)},
    {0},
};

const struct config_key listener_keys[] = {
    {"access.shared", CONFIG_ITEMS(CONFIG_LIST, struct daemon_config, shared), parse_name,
     .help = "Other sites whose people are at home here too"},
    {"limits.connections", AT(max_connections), parse_count, "16384", "Most accepted connections"},
    {"limits.handshakes", AT(max_handshakes), parse_count, "1024",
     "Most connections yet to say who they are"},
    {0},
};

static int name_after_host(struct setup *s, struct error *err)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    if (parse_name(host, s->config->name, err) == 0)
        return 0;
    error_prepend(err, "it is not set, and the host name will not do");
    return config_blame(&s->file, "name", err);
}

static void describe_node(struct setup *s, enum role role)
{
    const struct daemon_config *c = s->config;
    const char **addresses = arena_array(&s->file.arena, c->dial.n, sizeof *addresses);
    size_t n = 0;
    for (size_t i = 0; i < c->dial.n; i++) {
        struct phrase text = address_format(&c->dial.items[i]);
        bool repeated = false;
        for (size_t earlier = 0; earlier < n; earlier++)
            repeated |= text_equal(addresses[earlier], text.text);
        if (!repeated)
            addresses[n++] = arena_copy(&s->file.arena, text.text, strlen(text.text) + 1);
    }
    s->access = (struct access){.shared = c->shared.items, .n_shared = c->shared.n};
    s->node = (struct node_settings){.self = identity_of(role, c->site, c->name),
                                     .heartbeat_ms = c->heartbeat_ms,
                                     .addresses = addresses,
                                     .n_addresses = n,
                                     .seed = random_seed()};
}

static void place_trust_dir(struct setup *s)
{
    struct daemon_config *c = s->config;
    SCOPED_FREE char *usual =
        alloc_printf("%s/" USUAL_TRUST_DIR, c->state_dir ? c->state_dir : GATEWAY_STATE_DIR);
    if (!c->tls.trust_dir)
        c->tls.trust_dir = arena_copy(&s->file.arena, usual, strlen(usual) + 1);
}

static struct setup *parse(const struct setup_form *form, const char *path, const char *text,
                           const struct setup *running, struct error *err)
{
    struct setup *s = alloc_array(1, sizeof *s);
    s->config = alloc_array(1, form->config_size);
    buf_printf(&s->text, "%s", text);
    if (config_parse(&s->file, path, text, form->keys, s->config, err) < 0 ||
        (!s->config->name[0] && name_after_host(s, err) < 0) ||
        setup_check_range(s, "heartbeat", s->config->heartbeat_ms, 10, HOUR_MS, err) < 0) {
        setup_destroy(s);
        return NULL;
    }
    if (running)
        s->stuck = config_keep_fixed(form->keys, running->config, s->config);
    describe_node(s, form->role);
    place_trust_dir(s);
    return s;
}

struct setup *setup_read(const struct setup_form *form, const char *path, const struct setup *running,
                         struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    return config_read_text(path, &text, err) < 0 ? NULL : parse(form, path, buf_text(&text), running, err);
}

struct setup *setup_read_again(const struct setup_form *form, const struct setup *earlier,
                               const struct setup *running, struct error *err)
{
    return parse(form, earlier->file.path, buf_text(&earlier->text), running, err);
}

static int check_own_certificate(const struct setup *s, struct error *err)
{
    struct credential own;
    if (!identity_equal(&s->tls->self, &s->node.self))
        return error_set(err, "%s is for %s, but this is %s; check the keys site and name",
                         s->config->tls.certificate, identity_describe(&s->tls->self).text,
                         identity_describe(&s->node.self).text);
    return tls_check_self(s->tls, &own, err);
}

int setup_load_credentials(struct setup *s, struct error *err)
{
    if (tls_load(&s->config->tls, &s->file, &s->tls, err) < 0)
        return -1;
    if (s->tls && check_own_certificate(s, err) < 0)
        return config_blame(&s->file, "tls.certificate", err);
    s->signer = signer_create(s->tls, &s->node.self);
    return 0;
}

void setup_destroy(struct setup *s)
{
    if (!s)
        return;
    signer_destroy(s->signer);
    tls_destroy(s->tls);
    config_free(&s->file);
    buf_free(&s->text);
    free(s->config);
    free(s);
}

int setup_check_range(const struct setup *s, const char *key, int64_t ms, int64_t least_ms, int64_t most_ms,
                      struct error *err)
{
    if (ms >= least_ms && ms <= most_ms)
        return 0;
    return config_refuse(&s->file, key, err, "%s is not from %s to %s", format_duration(ms).text,
                         format_duration(least_ms).text, format_duration(most_ms).text);
}
