/* Lets only kube-scheduler call, and does the rest of the work between its calls. */
#include <gnutls/gnutls.h>
#include <string.h>

#include "client/kube/extender.h"
#include "common/daemon/shell/log.h"
#include "common/os/authorities.h"
#include "common/os/clock.h"
#include "common/os/tls.h"

/* GnuTLS has seen that the caller holds the key. The chain is judged as on Ogive's own links. */
static int caller_identify(const struct http_request *r, const struct authorities *trusted,
                           struct identity *who, struct error *err)
{
    unsigned n = 0;
    gnutls_session_t session = http_tls_session(r);
    const gnutls_datum_t *shown = session ? gnutls_certificate_get_peers(session, &n) : NULL;
    if (!shown || !n)
        return error_set(err, "it showed no certificate");
    certificate_list *chain = sk_X509_new_null();
    for (unsigned i = 0; chain && i < LESSER(n, CHAIN_MAX); i++) {
        const unsigned char *bytes = shown[i].data;
        X509 *certificate = d2i_X509(NULL, &bytes, shown[i].size);
        if (!certificate || !sk_X509_push(chain, certificate)) {
            X509_free(certificate);
            break;
        }
    }
    struct credential proved = {0};
    int result = sk_X509_num(chain) > 0
                     ? authorities_verify(trusted, sk_X509_value(chain, 0), chain, &proved, err)
                     : error_set(err, "its certificate cannot be read");
    certificates_free(chain);
    openssl_forget();
    *who = proved.who;
    return result;
}

/* NULL if there is none. */
static verb_fn *verb_at(const char *path)
{
    static const struct {
        const char *path;
        verb_fn *answer;
    } verbs[] = {{"/filter", verb_filter},
                 {"/prioritize", verb_prioritize},
                 {"/preempt", verb_preempt},
                 {"/bind", verb_bind}};
    for (size_t i = 0; i < LENGTH(verbs); i++)
        if (text_equal(path, verbs[i].path))
            return verbs[i].answer;
    return NULL;
}

static void serve_verb(struct extender *x, struct http_request *r)
{
    struct error err = {"the body is not JSON"};
    unsigned status = 400;
    json_auto_t *call = json_loadb((const char *)r->body.data, r->body.size, 0, NULL);
    json_auto_t *answer = call ? verb_at(r->path)(x, call, &status, &err) : NULL;
    SCOPED_FREE char *text = answer ? json_dumps(answer, JSON_COMPACT) : NULL;
    if (text)
        http_reply(r, 200, "application/json", (struct bytes){(const uint8_t *)text, strlen(text)});
    else
        http_reply_text(r, status, "%s", err.text);
}

static bool awaits_bind(const struct extender_state *s)
{
    return clock_boot_ms() < s->binding_until_ms;
}

static void drop_filter(void *state)
{
    ((struct extender_state *)state)->held_filter = NULL;
}

void extender_serve(struct extender *x, struct http_request *r)
{
    static struct log_limit strangers = {.burst = 5, .gap_ms = MINUTE_MS};
    const struct tls *tls = session_tls(x->session);
    struct identity who;
    struct error err;
    if (text_equal(r->path, "/healthz")) {
        http_reply_text(r, 200, "ok");
    } else if (caller_identify(r, &tls->authorities, &who, &err) < 0) {
        log_limited(&strangers, LOG_LEVEL_WARNING, "turned away %s: %s", r->peer, err.text);
        http_reply_text(r, 401, "the caller is not known: %s", err.text);
    } else if (!identity_equal(&who, &tls->self)) {
        log_limited(&strangers, LOG_LEVEL_WARNING, "turned away %s", identity_describe(&who).text);
        http_reply_text(r, 403, "only %s may call", identity_describe(&tls->self).text);
    } else if (!verb_at(r->path)) {
        http_reply_text(r, 404, "the verbs are filter, prioritize, preempt and bind");
    } else if (!text_equal(r->method, "POST")) {
        http_add_header(r, "Allow", "POST");
        http_reply_text(r, 405, "use POST");
    } else if (verb_at(r->path) == verb_filter && awaits_bind(x->state) && !x->state->held_filter) {
        x->state->held_filter = r;
        http_defer(r, drop_filter, x->state);
    } else {
        serve_verb(x, r);
    }
}

void extender_work(struct extender *x)
{
    struct extender_state *s = x->state;
    int64_t began_ms = clock_boot_ms();
    if (began_ms >= s->resync_at_ms)
        extender_resync(x);
    follow_pods(x);
    if (began_ms >= s->check_at_ms)
        waiting_check(x);
    /* The bind could not be heard meanwhile. */
    if (began_ms < s->binding_until_ms) {
        s->binding_until_ms += clock_boot_ms() - began_ms;
    } else if (s->held_filter) {
        struct http_request *r = s->held_filter;
        s->held_filter = NULL;
        serve_verb(x, r);
    }
}

int64_t extender_due_ms(const struct extender *x)
{
    const struct extender_state *s = x->state;
    if (s->pods.ended.n || s->leases_are_due)
        return 0;
    return LESSER(LESSER(s->resync_at_ms, s->check_at_ms), s->held_filter ? s->binding_until_ms : NEVER);
}
