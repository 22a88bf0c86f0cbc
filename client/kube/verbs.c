/* The calls of kube-scheduler's extender protocol. */
#include <gnutls/gnutls.h>
#include <string.h>

#include "client/kube/extender.h"
#include "common/daemon/http/http.h"
#include "common/daemon/shell/log.h"
#include "common/os/authorities.h"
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

enum { TOP_SCORE = 10 };

static json_t *failure(const struct error *err)
{
    char text[sizeof err->text];
    TEXT_COPY(text, err->text);
    text_make_plain(text);
    return json_pack("{s:s}", "Error", text);
}

/* Each host that fits, pointing at its place in the order. */
static struct map index_places(const struct reply *r)
{
    struct map places = {0};
    VEC_EACH (place, &r->places)
        map_put(&places, place->host, place);
    return places;
}

/* On success, `err` says why a host may be missing. */
static int match(struct extender *x, const struct pod *p, struct error *err)
{
    reply_free(&x->matched);
    SCOPED(buf_free) struct buf asked = {0};
    demand_describe(&p->demand, &asked);
    error_format(err, "Ogive cannot promise %s", asked.data);
    int result = extender_match(x, p, &x->matched, err);
    TEXT_COPY(x->matched_uid, result == 0 ? p->uid : "");
    return result;
}

/* With no places, every node passes. */
static json_t *sift(const struct extender *x, const json_t *nodes, const struct map *places,
                    struct error *why)
{
    json_t *passed = json_array(), *failed = json_object(), *node;
    size_t i;
    text_make_plain(why->text);
    json_array_foreach (nodes, i, node) {
        if (!places || map_get(places, host_of_node(&x->config.pods, json_string_value(node)).text))
            json_array_append(passed, node);
        else
            json_object_set_new(failed, json_string_value(node), json_string(why->text));
    }
    /* Evicting pods would not help: Kubernetes cannot tell which of them to evict. */
    return json_pack("{s:o, s:o}", "NodeNames", passed, "FailedAndUnresolvableNodes", failed);
}

static json_t *filter(struct extender *x, const json_t *call, const json_t *nodes)
{
    struct pod pod;
    struct error err;
    if (pod_read(json_object_get(call, "Pod"), &x->config.pods, &pod, &err) < 0)
        return sift(x, nodes, &(struct map){0}, &err);
    if (pod_asks_nothing(&pod))
        return sift(x, nodes, NULL, &(struct error){""});
    if (match(x, &pod, &err) < 0)
        return failure(&err);
    SCOPED(map_free) struct map places = index_places(&x->matched);
    return sift(x, nodes, &places, &err);
}

/* Scores fall evenly along the policy's order. Without one, all nodes get 0 and Kubernetes chooses alone. */
static json_t *prioritize(struct extender *x, const json_t *call, const json_t *nodes)
{
    struct pod pod;
    struct error err;
    bool ordered = pod_read(json_object_get(call, "Pod"), &x->config.pods, &pod, &err) == 0 &&
                   !pod_asks_nothing(&pod) &&
                   (text_equal(pod.uid, x->matched_uid) || match(x, &pod, &err) == 0);
    SCOPED(map_free) struct map offered = {0};
    json_t *scores = json_array(), *node;
    size_t i, fitting = 0, rank = 0;
    json_array_foreach (nodes, i, node) {
        json_t *row = json_pack("{s:O, s:i}", "Host", node, "Score", 0);
        json_array_append_new(scores, row);
        map_put(&offered, host_of_node(&x->config.pods, json_string_value(node)).text, row);
    }
    VEC_EACH (place, &x->matched.places)
        fitting += ordered && map_get(&offered, place->host);
    VEC_EACH (place, &x->matched.places) {
        json_t *row = map_get(&offered, place->host);
        if (row && fitting)
            json_object_set_new(row, "Score",
                                json_integer((json_int_t)(TOP_SCORE - TOP_SCORE * rank++ / fitting)));
    }
    return scores;
}

static int fetch_pod(struct extender *x, const struct binding *b, struct pod *pod, struct error *err)
{
    json_auto_t *object = apiserver_pod(x->api, b->namespace, b->name, err);
    int result = object ? pod_read(object, &x->config.pods, pod, err) : -1;
    if (result == 0 && !text_equal(pod->uid, b->uid))
        return error_set(err, "pod %s has been replaced", pod->title.text);
    struct phrase host = host_of_node(&x->config.pods, b->node);
    return result < 0 || pod_asks_nothing(pod) ? result : parse_name(host.text, pod->node, err);
}

/* The lease comes first. If the host refuses it, kube-scheduler starts again with the pod. */
static int bind_pod(struct extender *x, struct binding b, struct error *err)
{
    struct pod pod;
    struct ticket ticket;
    if (fetch_pod(x, &b, &pod, err) < 0 ||
        (!pod_asks_nothing(&pod) && extender_lease(x, &pod, &ticket, err) < 0))
        return -1;
    b.lease = pod_asks_nothing(&pod) ? NULL : ticket.id;
    enum bound outcome = apiserver_bind(x->api, &b, err);
    /* If this fails, or the outcome is in doubt, the next resync settles it. */
    if (outcome == BOUND_NO && b.lease)
        extender_release(x, &ticket, &(struct error){""});
    if (outcome == BOUND_YES && b.lease)
        log_line(LOG_LEVEL_INFO, "bound pod %s to %s, with lease %s", pod.title.text, b.node, b.lease);
    return outcome == BOUND_YES ? 0 : -1;
}

static bool is_list_of_names(const json_t *nodes)
{
    size_t i;
    const json_t *node;
    json_array_foreach (nodes, i, node)
        if (!json_is_string(node))
            return false;
    return json_is_array(nodes);
}

/* NULL for a call that lacks what its verb needs. */
static json_t *answer_call(struct extender *x, const char *verb, json_t *call, struct error *err)
{
    struct binding b = {0};
    if (text_equal(verb, "/bind")) {
        if (json_unpack(call, "{s:s, s:s, s:s, s:s}", "PodNamespace", &b.namespace, "PodName", &b.name,
                        "PodUID", &b.uid, "Node", &b.node) == 0)
            return bind_pod(x, b, err) < 0 ? failure(err) : json_object();
        error_format(err, "the body needs PodNamespace, PodName, PodUID and Node");
        return NULL;
    }
    const json_t *nodes = json_object_get(call, "NodeNames");
    if (is_list_of_names(nodes))
        return (text_equal(verb, "/filter") ? filter : prioritize)(x, call, nodes);
    error_format(err, "the body has no NodeNames; set nodeCacheCapable: true");
    return NULL;
}

static void serve_verb(struct extender *x, struct http_request *r)
{
    struct error err = {"the body is not JSON"};
    json_auto_t *call = json_loadb((const char *)r->body.data, r->body.size, 0, NULL);
    json_auto_t *answer = call ? answer_call(x, r->path, call, &err) : NULL;
    SCOPED_FREE char *text = answer ? json_dumps(answer, JSON_COMPACT) : NULL;
    if (text)
        http_reply(r, 200, "application/json", (struct bytes){(const uint8_t *)text, strlen(text)});
    else
        http_reply_text(r, 400, "%s", err.text);
}

void extender_serve(void *context, struct http_request *r)
{
    static struct log_limit strangers = {.burst = 5, .gap_ms = MINUTE_MS};
    struct extender *x = context;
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
    } else if (!text_equal(r->path, "/filter") && !text_equal(r->path, "/prioritize") &&
               !text_equal(r->path, "/bind")) {
        http_reply_text(r, 404, "the verbs are filter, prioritize and bind");
    } else if (!text_equal(r->method, "POST")) {
        http_add_header(r, "Allow", "POST");
        http_reply_text(r, 405, "use POST");
    } else {
        serve_verb(x, r);
    }
}
