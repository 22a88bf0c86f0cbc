#include "client/commands/local/http.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "client/commands/local/stop.h"
#include "client/lib/local/configs.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/ports.h"
#include "client/lib/local/process.h"
#include "common/daemon/http/settings.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/tokens.h"

#define TOKEN_NOTE "dashboard.url"
#define RELOAD_MS (10 * SECOND_MS)

struct path local_http_file(const struct cluster *c)
{
    return path_of("%s/dashboard.url", c->dir.text);
}

struct path local_http_tokens_file(const struct cluster *c)
{
    return cluster_own_file(c, TOKENS_FILE);
}

static int add_http(struct cluster *c, struct member *m, const char *text, struct error *err)
{
    if (!m->http_port && (port_choose(c, &m->http_port, err) < 0 || manifest_save(c, err) < 0))
        return -1;
    /* A daemon takes a new address only when it starts. A scheduler is restarted for it, and a gateway is
     * not. */
    bool scheduler = m->who.role == ROLE_SCHEDULER;
    pid_t pid = scheduler ? process_holding(member_file(c, m, "pid").text) : 0;
    if (pid && stop_processes(&(pid_list){&pid, 1, 1}, err) < 0)
        return -1;
    json_t *settings = json_pack("{s{so ss*}}", "http", "listen", json_sprintf("127.0.0.1:%d", m->http_port),
                                 "tokens", scheduler ? "../" CLUSTER_OWN "/" TOKENS_FILE : NULL);
    return config_write(member_file(c, m, "yaml").text, text, settings, err);
}

/* "" if the file has none. */
static struct phrase published_token(const struct cluster *c)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error ignored;
    file_read(local_http_file(c).text, MIB, &text, &ignored);
    const char *at = strstr(buf_text(&text), "?token=");
    at = at ? at + strlen("?token=") : "";
    return phrase_of("%.*s", (int)strcspn(at, "&# \r\n"), at);
}

static int write_url(const struct cluster *c, const struct local_http *p, struct error *err)
{
    SCOPED_FREE char *url = alloc_printf("%s?token=%s\n", p->address.text, p->token.text);
    return file_write(local_http_file(c).text, url, strlen(url), 0600, FILE_CACHED, err);
}

/* Returns 1 after it has made a new one, in place of any whose secret was lost. */
static int keep_token(const struct cluster *c, struct phrase *secret, struct error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct tokens all;
    struct token_hash hash = token_hash_of(secret->text);
    int result = tokens_read(local_http_tokens_file(c).text, &arena, &all, err);
    if (result == 0 && !tokens_find(&all, &hash)) {
        size_t kept = 0;
        for (size_t i = 0; i < all.n; i++)
            if (!text_equal(all.items[i].note, TOKEN_NOTE))
                all.items[kept++] = all.items[i];
        all.n = kept;
        struct token t = {.who = identity_of(ROLE_ADMIN, c->home, c->user),
                          .issued_s = (uint64_t)(clock_wall_ms() / SECOND_MS),
                          .note = TOKEN_NOTE};
        result = tokens_issue(&all, &arena, t, secret, err) < 0 ||
                         tokens_write(local_http_tokens_file(c).text, &all, err) < 0
                     ? -1
                     : 1;
    }
    return result;
}

/* The HTTP address in the config of the scheduler that the client asks first, with the user's edits. */
static struct phrase address_served(const struct cluster *c)
{
    static const struct config_key keys[] = {{.more = http_keys}, {.name = CONFIG_ANY_OTHER}, {0}};
    SCOPED(config_free) struct config file = {0};
    struct http_config http = {0};
    struct http_settings settings;
    struct error ignored;
    struct phrase address = {""};
    struct path path = member_file(c, cluster_scheduler(c, cluster_first_site(c)), "yaml");
    if (config_read(&file, path.text, keys, &http, &ignored) == 0 &&
        http_settings_load(&http, ROLE_SCHEDULER, NULL, &file, &settings, &ignored) == 0 &&
        settings.listen.port) {
        if (text_equal(settings.listen.host, "0.0.0.0") || text_equal(settings.listen.host, "::"))
            TEXT_COPY(settings.listen.host, "127.0.0.1");
        address =
            phrase_of("http%s://%s/", settings.certificate ? "s" : "", address_format(&settings.listen).text);
    }
    return address;
}

int local_http_publish(const struct cluster *c, struct local_http *out, struct error *err)
{
    *out = (struct local_http){address_served(c), published_token(c)};
    if (!out->address.text[0]) {
        remove(local_http_file(c).text);
        return 0;
    }
    int made = keep_token(c, &out->token, err);
    if (made < 0 || write_url(c, out, err) < 0)
        return -1;
    if (made)
        local_http_reload(c);
    return 0;
}

int local_http_configure(struct cluster *c, struct error *err)
{
    int result = 0;
    for (struct member *m = c->members.items; result == 0 && m->who.role != ROLE_HOST; m++) {
        SCOPED(buf_free) struct buf text = {0};
        struct error ignored;
        if (file_read(member_file(c, m, "yaml").text, CONFIG_BYTES_MAX, &text, &ignored) == 0 &&
            config_lacks(buf_text(&text), "http"))
            result = add_http(c, m, buf_text(&text), err);
    }
    /* The token is written now, so that the schedulers start with it. */
    return result < 0 ? -1 : local_http_publish(c, &(struct local_http){0}, err);
}

int local_http_claim_port(struct cluster *c, struct member *m, struct error *err)
{
    uint16_t old = m->http_port;
    if (!old || port_is_free(old))
        return 0;
    if (port_choose(c, &m->http_port, err) < 0 || manifest_save(c, err) < 0)
        return -1;
    return config_replace_port(member_file(c, m, "yaml").text, old, m->http_port, err) < 0 ? -1 : 0;
}

static bool has_reloaded(const char *log, off_t from)
{
    char added[4096] = "";
    FILE *in = fopen(log, "re");
    if (!in)
        return true;
    bool found = false;
    for (fseeko(in, from, SEEK_SET); !found && fgets(added, sizeof added, in);)
        found = strstr(added, "reloaded");
    fclose(in);
    return found;
}

void local_http_reload(const struct cluster *c)
{
    int64_t until_ms = clock_boot_ms() + RELOAD_MS;
    for (size_t site = 0; site < c->n_sites; site++) {
        const struct member *m = cluster_scheduler(c, site);
        struct path log = member_file(c, m, "log");
        struct stat before = {0};
        stat(log.text, &before);
        pid_t pid = process_holding(member_file(c, m, "pid").text);
        if (pid && kill(pid, SIGHUP) == 0)
            while (!has_reloaded(log.text, before.st_size) && clock_boot_ms() < until_ms)
                clock_pause(5);
    }
}
