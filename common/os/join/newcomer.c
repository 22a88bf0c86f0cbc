#include "common/os/join/newcomer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/os/clock.h"
#include "common/os/config/settings.h"
#include "common/os/connection.h"
#include "common/os/pki/site_issuer.h"

enum { PATIENCE_MS = 10000, PATIENCE_WITH_OTHERS_MS = 4000 };

static int check_scheduler(const struct invitation *in, const SSL *ssl, const certificate_list *cas,
                           struct error *err)
{
    struct fingerprint shown = certificates_fingerprint(cas);
    if (memcmp(&shown, &in->authority, sizeof shown) != 0)
        return error_set(err, "its authority is not the one that the token names, so the token was not sent");
    SCOPED(authorities_free) struct authorities pinned = {0};
    struct name site;
    struct credential proved;
    TEXT_COPY(site.text, in->site);
    authorities_learn(&pinned, cas, &site);
    X509 *leaf = SSL_get0_peer_certificate(ssl);
    if (!leaf)
        return error_set(err, "it showed no certificate");
    if (authorities_verify(&pinned, leaf, SSL_get_peer_cert_chain(ssl), &proved, err) < 0)
        return -1;
    if (proved.who.role != ROLE_SCHEDULER)
        return error_set(err, "it is the %s, not a scheduler", identity_describe(&proved.who).text);
    return 0;
}

/* Gives the authority as PEM, once the other end has proved to be a scheduler under it. */
static char *identify(const struct invitation *in, struct connection *c, bool *foreign, struct error *err)
{
    const unsigned char *protocol;
    unsigned agreed;
    SSL_get0_alpn_selected(connection_ssl(c), &protocol, &agreed);
    if (!agreed) {
        error_format(err, "it takes no invitations");
        return NULL;
    }
    json_auto_t *question = json_pack("{ss}", "op", "authority");
    json_auto_t *answer = connection_ask_trust(c, question, clock_boot_ms() + PATIENCE_MS, err);
    SCOPED_CHAIN certificate_list *cas = answer ? certificates_from_pem(trust_text(answer, "ca"), err) : NULL;
    if (cas && check_scheduler(in, connection_ssl(c), cas, err) == 0)
        return certificates_to_pem(cas);
    *foreign |= cas != NULL;
    return NULL;
}

int invitation_redeem(const struct invitation *in, json_t *request, json_t **answer, struct error *err)
{
    struct tls *tls = tls_create_newcomer();
    SCOPED(buf_free) struct buf failures = {0};
    bool foreign = false;
    json_object_update_new(request, json_pack("{ss ss ss}", "op", "join", "role", invited_role_name(in->role),
                                              "secret", invitation_secret(in).text));
    *answer = NULL;
    for (size_t i = 0; i < in->n_schedulers && !*answer; i++) {
        struct phrase address = address_format(&in->schedulers[i]);
        int64_t patience_ms = i + 1 < in->n_schedulers ? PATIENCE_WITH_OTHERS_MS : PATIENCE_MS;
        struct connection *c = connection_open(&in->schedulers[i], tls, clock_boot_ms() + patience_ms, err);
        SCOPED_FREE char *ca = c ? identify(in, c, &foreign, err) : NULL;
        if (ca && (*answer = connection_ask_trust(c, request, clock_boot_ms() + PATIENCE_MS, err)))
            json_object_update_new(*answer, json_pack("{ss ss}", "ca", ca, "scheduler", address.text));
        else
            buf_printf(&failures, "%s%s: %s", failures.size ? "; " : "", address.text, err->text);
        connection_close(c);
    }
    tls_destroy(tls);
    if (*answer)
        return trust_answer_status(*answer, err);
    error_format(err, "cannot reach the scheduler of site %s (%.400s)", in->site, buf_text(&failures));
    text_make_plain(err->text);
    return foreign ? STATUS_REFUSED : STATUS_FAILED;
}

static char *file_of(const struct enrolment *e, const char *extension)
{
    return alloc_printf("%s/%s.%s", e->folder, e->stem, extension);
}

static int check_folder(const struct enrolment *e, struct error *err)
{
    static const char *const extensions[] = {"yaml", "key", "crt"};
    for (size_t i = 0; i < LENGTH(extensions) && !e->replace; i++) {
        SCOPED_FREE char *path = file_of(e, extensions[i]);
        if (file_exists(path))
            return error_set(err, "%s exists; --force replaces it, and --dir names another folder", path);
    }
    if (folder_make(e->folder, 0755, err) < 0 && errno != EACCES)
        return -1;
    return access(e->folder, W_OK) == 0
               ? 0
               : error_set(err, "you may not write to %s; use sudo, or name another folder with --dir",
                           e->folder);
}

static int write_text(const struct enrolment *e, const char *extension, const char *text, struct error *err)
{
    SCOPED_FREE char *path = file_of(e, extension);
    return file_write(path, text, strlen(text), 0644, FILE_SYNCED, err);
}

/* The authority's files have the stem too, since another daemon in the folder may have a ca.crt of its own.
 */
static int write_files(struct enrolment *e, const json_t *answer, const char *new_key, struct error *err)
{
    const char *certificate = trust_text(answer, "certificate"), *crl = trust_text(answer, "crl");
    SCOPED_CHAIN certificate_list *chain = certificates_from_pem(certificate, err);
    if (!chain || certificate_identity(sk_X509_value(chain, 0), &e->who, err) < 0)
        return -1;
    json_auto_t *settings = json_object();
    json_t *tls = json_pack("{ss+ ss+ ss+}", "certificate", e->stem, ".crt", "key", e->stem, ".key", "ca",
                            e->stem, ".ca.crt");
    if (crl[0])
        json_object_set_new(tls, "crl", json_sprintf("%s.ca.crl", e->stem));
    e->compose(e, answer, settings);
    json_object_set_new(settings, "tls", tls);
    SCOPED(buf_free) struct buf config = {0};
    buf_printf(&config, "# Written by '%s'. Your edits are kept.\n", invitation_command(e->who.role));
    settings_format(settings, &config);
    SCOPED_FREE char *key = file_of(e, "key");
    if (write_text(e, "ca.crt", trust_text(answer, "ca"), err) < 0 ||
        (crl[0] && write_text(e, "ca.crl", crl, err) < 0) || write_text(e, "crt", certificate, err) < 0)
        return -1;
    if (rename(new_key, key) < 0)
        return error_set(err, "cannot write %s: %s", key, strerror(errno));
    return write_text(e, "yaml", buf_text(&config), err);
}

int enrol(struct enrolment *e, struct error *err)
{
    SCOPED_FREE char *new_key = file_of(e, phrase_of("key.%d", getpid()).text);
    if (check_folder(e, err) < 0)
        return STATUS_USAGE;
    /* The key is written first, so that a folder that cannot take it does not cost the token. */
    SCOPED_FREE char *pem = certificate_request_make(new_key, err);
    if (!pem)
        return STATUS_FAILED;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    text_make_plain(host);
    json_auto_t *request = json_pack("{ss ss ss}", "request", pem, "name", e->name, "hostname", host);
    json_auto_t *answer = NULL;
    int status = invitation_redeem(&e->invitation, request, &answer, err);
    if (status == STATUS_DONE && write_files(e, answer, new_key, err) < 0)
        status = STATUS_FAILED;
    unlink(new_key);
    return status;
}
