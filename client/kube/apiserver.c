#include "client/kube/apiserver.h"

#include <string.h>
#include <time.h>

#include "client/kube/pod.h"
#include "common/base/alloc.h"
#include "common/os/file.h"

enum { TIMEOUT_MS = 10000, TOKEN_MAX = 1 << 16 };

struct apiserver {
    const struct apiserver_settings *settings;
    CURL *curl;
    long status; /* Of the last call; 0 if no answer came. */
};

static int read_token(const struct apiserver_settings *settings, struct buf *token, struct error *err)
{
    if (file_read(settings->token_file, TOKEN_MAX, token, err) < 0)
        return -1;
    buf_truncate(token, strcspn(buf_text(token), "\r\n"));
    return token->size ? 0 : error_set(err, "%s is empty", settings->token_file);
}

struct apiserver *apiserver_create(const struct apiserver_settings *settings, struct error *err)
{
    SCOPED(buf_free) struct buf scratch = {0};
    bool usable = read_token(settings, &scratch, err) == 0 &&
                  file_read(settings->ca, APISERVER_ANSWER_MAX, &scratch, err) == 0;
    CURL *curl = usable ? curl_easy_init() : NULL;
    if (usable && !curl)
        error_format(err, "libcurl cannot start");
    return curl ? alloc_copy(&(struct apiserver){settings, curl, 0}, sizeof(struct apiserver)) : NULL;
}

void apiserver_destroy(struct apiserver *a)
{
    if (a)
        curl_easy_cleanup(a->curl);
    free(a);
}

/* The config allows only https, and no redirect is followed. */
int apiserver_prepare(CURL *c, const struct apiserver_settings *settings, const char *path, struct error *err)
{
    SCOPED(buf_free) struct buf token = {0};
    if (read_token(settings, &token, err) < 0)
        return -1;
    SCOPED_FREE char *url = alloc_printf("%s%s", settings->server, path);
    curl_easy_setopt(c, CURLOPT_URL, url);
    curl_easy_setopt(c, CURLOPT_PROXY, "");
    curl_easy_setopt(c, CURLOPT_CAINFO, settings->ca);
    curl_easy_setopt(c, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(c, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(c, CURLOPT_XOAUTH2_BEARER, token.data);
    curl_easy_setopt(c, CURLOPT_USERAGENT, "ogive-kube/" OGIVE_VERSION);
    curl_easy_setopt(c, CURLOPT_CONNECTTIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(c, CURLOPT_NOSIGNAL, 1L);
    return 0;
}

static size_t collect(const char *data, size_t size, size_t count, void *context)
{
    struct buf *answer = context;
    if (answer->size + size * count > APISERVER_ANSWER_MAX)
        return 0;
    buf_append(answer, data, size * count);
    return size * count;
}

static int transfer(struct apiserver *a, const char *method, const json_t *body, struct buf *answer,
                    struct error *err)
{
    char why[CURL_ERROR_SIZE] = "";
    SCOPED_FREE char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct curl_slist *headers =
        curl_slist_append(NULL, text_equal(method, "PATCH") ? "Content-Type: application/merge-patch+json"
                                                            : "Content-Type: application/json");
    CURL *c = a->curl;
    curl_easy_setopt(c, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(c, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(c, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(c, CURLOPT_ERRORBUFFER, why);
    curl_easy_setopt(c, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(c, CURLOPT_WRITEDATA, answer);
    if (text)
        curl_easy_setopt(c, CURLOPT_POSTFIELDS, text);
    CURLcode code = curl_easy_perform(c);
    if (code == CURLE_OK)
        curl_easy_getinfo(c, CURLINFO_RESPONSE_CODE, &a->status);
    curl_easy_reset(c); /* The connection stays open. */
    curl_slist_free_all(headers);
    return code == CURLE_OK ? 0
                            : error_set(err, "cannot reach %s: %s", a->settings->server,
                                        why[0] ? why : curl_easy_strerror(code));
}

/* NULL on failure. */
static json_t *call(struct apiserver *a, const char *method, const char *path, const json_t *body,
                    struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    a->status = 0;
    if (apiserver_prepare(a->curl, a->settings, path, err) < 0 || transfer(a, method, body, &text, err) < 0)
        return NULL;
    json_auto_t *answer = json_loadb(buf_text(&text), text.size, JSON_ALLOW_NUL, NULL);
    if (a->status / 100 == 2 && json_is_object(answer))
        return json_incref(answer);
    const char *message = json_string_value(json_object_get(answer, "message"));
    error_format(err, "the API server answered %ld: %s", a->status,
                 message ? message : "it is not what Kubernetes sends");
    return NULL;
}

static void append_escaped(struct apiserver *a, struct buf *path, const char *before, const char *text)
{
    char *escaped = curl_easy_escape(a->curl, text, 0);
    buf_printf(path, "%s%s", before, escaped ? escaped : "");
    curl_free(escaped);
}

static json_t *call_on_pod(struct apiserver *a, const char *method, struct pod_name pod, const char *part,
                           const json_t *body, struct error *err)
{
    SCOPED(buf_free) struct buf path = {0};
    append_escaped(a, &path, "/api/v1/namespaces/", pod.namespace);
    append_escaped(a, &path, "/pods/", pod.name);
    buf_printf(&path, "%s", part);
    return call(a, method, path.data, body, err);
}

/* It releases the body. */
static int change_pod(struct apiserver *a, const char *method, struct pod_name pod, const char *part,
                      json_t *body, struct error *err)
{
    json_auto_t *answer = call_on_pod(a, method, pod, part, body, err);
    json_decref(body);
    return answer ? 0 : -1;
}

json_t *apiserver_pod(struct apiserver *a, struct pod_name pod, struct error *err)
{
    return call_on_pod(a, "GET", pod, "", NULL, err);
}

json_t *apiserver_budgets(struct apiserver *a, struct error *err)
{
    json_auto_t *list = call(a, "GET", "/apis/policy/v1/poddisruptionbudgets", NULL, err);
    json_t *items = json_object_get(list, "items");
    if (list && !json_is_array(items))
        error_format(err, "the API server sent no list of disruption budgets");
    return json_is_array(items) ? json_incref(items) : NULL;
}

int apiserver_each_pod(struct apiserver *a, const char *node, pod_visitor *visit, void *context,
                       struct phrase *version, struct error *err)
{
    SCOPED(buf_free) struct buf path = {0};
    buf_printf(&path, "%s", LIVE_PODS);
    if (node)
        append_escaped(a, &path, ",spec.nodeName=", node);
    buf_printf(&path, "&limit=500");
    for (size_t first_page = path.size;;) {
        json_auto_t *page = call(a, "GET", path.data, NULL, err);
        const json_t *items = json_object_get(page, "items"), *metadata = json_object_get(page, "metadata");
        if (!json_is_array(items))
            return page ? error_set(err, "the API server sent no list of pods") : -1;
        size_t i;
        const json_t *pod;
        json_array_foreach (items, i, pod)
            visit(context, pod);
        *version = phrase_of("%s", text_at(metadata, "resourceVersion"));
        if (!text_at(metadata, "continue")[0])
            return 0;
        buf_truncate(&path, first_page);
        append_escaped(a, &path, "&continue=", text_at(metadata, "continue"));
    }
}

enum bound apiserver_bind(struct apiserver *a, struct pod_name pod, const char *node, const char *lease,
                          struct error *err)
{
    json_t *binding = json_pack("{s:s, s:s, s:{s:s, s:s, s:{s:s*}}, s:{s:s, s:s}}", "apiVersion", "v1",
                                "kind", "Binding", "metadata", "name", pod.name, "uid", pod.uid,
                                "annotations", POD_LEASE, lease, "target", "kind", "Node", "name", node);
    if (change_pod(a, "POST", pod, "/binding", binding, err) == 0)
        return BOUND_YES;
    return a->status / 100 == 4 ? BOUND_NO : BOUND_PERHAPS;
}

int apiserver_evict(struct apiserver *a, struct pod_name pod, struct error *err)
{
    json_t *eviction = json_pack("{s:s, s:s, s:{s:s, s:s}, s:{s:{s:s}}}", "apiVersion", "policy/v1", "kind",
                                 "Eviction", "metadata", "namespace", pod.namespace, "name", pod.name,
                                 "deleteOptions", "preconditions", "uid", pod.uid);
    return change_pod(a, "POST", pod, "/eviction", eviction, err) == 0 || a->status == 404 ? 0 : -1;
}

/* It goes through the pod's status, which a scheduler may patch. To patch the pod itself is a right to change
 * its image too. */
int apiserver_annotate(struct apiserver *a, struct pod_name pod, const char *key, const char *value,
                       struct error *err)
{
    json_t *patch = json_pack("{s:{s:s, s:{s:s}}}", "metadata", "uid", pod.uid, "annotations", key, value);
    return change_pod(a, "PATCH", pod, "/status", patch, err) == 0 || a->status == 404 ? 0 : -1;
}

void apiserver_warn(struct apiserver *a, struct pod_name pod, const char *reason, const char *message)
{
    char now[NAME_SIZE];
    strftime(now, sizeof now, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    json_auto_t *event =
        json_pack("{s:{s:s}, s:{s:s, s:s, s:s, s:s}, s:{s:s}, s:s, s:s, s:s, s:s, s:s}", "metadata",
                  "generateName", "ogive-", "involvedObject", "kind", "Pod", "namespace", pod.namespace,
                  "name", pod.name, "uid", pod.uid, "source", "component", "ogive-kube", "type", "Warning",
                  "reason", reason, "message", message, "firstTimestamp", now, "lastTimestamp", now);
    SCOPED(buf_free) struct buf path = {0};
    append_escaped(a, &path, "/api/v1/namespaces/", pod.namespace);
    buf_printf(&path, "/events");
    if (event)
        json_decref(call(a, "POST", path.data, event, &(struct error){""}));
}
