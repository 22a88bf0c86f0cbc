#include "client/kube/apiserver.h"

#include <curl/curl.h>
#include <string.h>

#include "client/kube/pod.h"
#include "common/base/alloc.h"
#include "common/os/file.h"

enum { TIMEOUT_MS = 10000, ANSWER_MAX = 256 << 20, TOKEN_MAX = 1 << 16 };

#define LIVE_PODS \
    "/api/v1/pods?limit=500&fieldSelector=spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"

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
    bool usable =
        read_token(settings, &scratch, err) == 0 && file_read(settings->ca, ANSWER_MAX, &scratch, err) == 0;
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

static size_t collect(const char *data, size_t size, size_t count, void *context)
{
    struct buf *answer = context;
    if (answer->size + size * count > ANSWER_MAX)
        return 0;
    buf_append(answer, data, size * count);
    return size * count;
}

static int transfer(struct apiserver *a, const char *path, const char *body, const char *token,
                    struct buf *answer, struct error *err)
{
    char *url = alloc_printf("%s%s", a->settings->server, path), why[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    CURL *c = a->curl;
    curl_easy_setopt(c, CURLOPT_URL, url);
    curl_easy_setopt(c, CURLOPT_PROXY, "");
    curl_easy_setopt(c, CURLOPT_CAINFO, a->settings->ca);
    curl_easy_setopt(c, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(c, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(c, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(c, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(c, CURLOPT_USERAGENT, "ogive-kube/" OGIVE_VERSION);
    curl_easy_setopt(c, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(c, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(c, CURLOPT_ERRORBUFFER, why);
    curl_easy_setopt(c, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(c, CURLOPT_WRITEDATA, answer);
    if (body)
        curl_easy_setopt(c, CURLOPT_POSTFIELDS, body);
    CURLcode code = curl_easy_perform(c);
    if (code == CURLE_OK)
        curl_easy_getinfo(c, CURLINFO_RESPONSE_CODE, &a->status);
    curl_easy_reset(c); /* The connection stays open. */
    curl_slist_free_all(headers);
    free(url);
    return code == CURLE_OK ? 0
                            : error_set(err, "cannot reach %s: %s", a->settings->server,
                                        why[0] ? why : curl_easy_strerror(code));
}

/* A POST if there is a body. NULL on failure. */
static json_t *call(struct apiserver *a, const char *path, const char *body, struct error *err)
{
    SCOPED(buf_free) struct buf token = {0}, text = {0};
    json_t *answer = NULL;
    a->status = 0;
    if (read_token(a->settings, &token, err) == 0 && transfer(a, path, body, token.data, &text, err) == 0) {
        answer = json_loadb(buf_text(&text), text.size, JSON_ALLOW_NUL, NULL);
        const char *message = json_string_value(json_object_get(answer, "message"));
        if (a->status / 100 != 2 || !json_is_object(answer)) {
            error_format(err, "the API server answered %ld: %s", a->status,
                         message ? message : "it is not what Kubernetes sends");
            json_decref(answer);
            answer = NULL;
        }
    }
    return answer;
}

static void append_escaped(struct apiserver *a, struct buf *path, const char *before, const char *text)
{
    char *escaped = curl_easy_escape(a->curl, text, 0);
    buf_printf(path, "%s%s", before, escaped ? escaped : "");
    curl_free(escaped);
}

static json_t *call_on_pod(struct apiserver *a, const struct binding *pod, const char *body,
                           struct error *err)
{
    SCOPED(buf_free) struct buf path = {0};
    append_escaped(a, &path, "/api/v1/namespaces/", pod->namespace);
    append_escaped(a, &path, "/pods/", pod->name);
    buf_printf(&path, "%s", body ? "/binding" : "");
    return call(a, path.data, body, err);
}

json_t *apiserver_pod(struct apiserver *a, const char *namespace, const char *name, struct error *err)
{
    return call_on_pod(a, &(struct binding){.namespace = namespace, .name = name}, NULL, err);
}

int apiserver_each_pod(struct apiserver *a, void (*visit)(void *context, const json_t *pod), void *context,
                       struct error *err)
{
    SCOPED(buf_free) struct buf path = {0};
    buf_printf(&path, "%s", LIVE_PODS);
    int result = 0;
    while (path.size && result == 0) {
        json_auto_t *page = call(a, path.data, NULL, err);
        const json_t *items = json_object_get(page, "items"), *pod;
        if (!json_is_array(items))
            result = page ? error_set(err, "the API server sent no list of pods") : -1;
        size_t i;
        json_array_foreach (items, i, pod)
            visit(context, pod);
        const char *next = json_string_value(json_object_get(json_object_get(page, "metadata"), "continue"));
        buf_truncate(&path, 0);
        if (next && next[0])
            append_escaped(a, &path, LIVE_PODS "&continue=", next);
    }
    return result;
}

enum bound apiserver_bind(struct apiserver *a, const struct binding *b, struct error *err)
{
    json_auto_t *binding =
        json_pack("{s:s, s:s, s:{s:s, s:s, s:{s:s*}}, s:{s:s, s:s}}", "apiVersion", "v1", "kind", "Binding",
                  "metadata", "name", b->name, "uid", b->uid, "annotations", POD_LEASE, b->lease, "target",
                  "kind", "Node", "name", b->node);
    SCOPED_FREE char *body = json_dumps(binding, JSON_COMPACT);
    json_auto_t *answer = call_on_pod(a, b, body, err);
    return answer ? BOUND_YES : a->status / 100 == 4 ? BOUND_NO : BOUND_PERHAPS;
}
