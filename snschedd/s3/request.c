#include "snschedd/s3/request.h"

#include <pthread.h>
#include <strings.h>

#include "common/base/quantity.h"
#include "common/base/vec.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/tree/blob.h"
#include "snschedd/s3/xml.h"

#define ANSWER_MAX (8 * MIB)

enum { TRIES = 3, PAUSE_MS = 200, CONNECT_S = 5, STALL_S = 20, POLL_MS = 1000 };

struct s3_bucket {
    char *name;
    pthread_mutex_t lock;
    char *endpoint, *signing, *access_key, *secret, *ca;
    VEC(CURLM *) idle; /* Each has open connections, and serves one thread at a time. */
};

static void forget_settings(struct s3_bucket *b)
{
    char *texts[] = {b->endpoint, b->signing, b->access_key, b->secret, b->ca};
    for (size_t i = 0; i < LENGTH(texts); i++)
        free(texts[i]);
}

/* The libcurl of the archive was built for no distribution. These are Red Hat's, Debian's and SUSE's. */
static const char *system_ca(void)
{
    static const char *const bundles[] = {"/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem"};
    for (size_t i = 0; i < LENGTH(bundles); i++)
        if (file_exists(bundles[i]))
            return bundles[i];
    return NULL;
}

void s3_bucket_configure(struct s3_bucket *b, const struct s3_settings *settings)
{
    size_t length = strlen(settings->endpoint);
    pthread_mutex_lock(&b->lock);
    forget_settings(b);
    b->endpoint =
        alloc_printf("%.*s", (int)length - (settings->endpoint[length - 1] == '/'), settings->endpoint);
    b->signing = alloc_printf("aws:amz:%s:s3", settings->region);
    b->access_key = alloc_string(settings->access_key);
    b->secret = alloc_string(settings->secret);
    const char *ca = settings->ca ? settings->ca : system_ca();
    b->ca = ca ? alloc_string(ca) : NULL;
    pthread_mutex_unlock(&b->lock);
}

struct s3_bucket *s3_bucket_create(const char *name, const struct s3_settings *settings)
{
    struct s3_bucket *b = alloc_array(1, sizeof *b);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    b->name = alloc_string(name);
    pthread_mutex_init(&b->lock, NULL);
    s3_bucket_configure(b, settings);
    return b;
}

void s3_bucket_destroy(struct s3_bucket *b)
{
    VEC_EACH (multi, &b->idle)
        curl_multi_cleanup(*multi);
    VEC_FREE(&b->idle);
    forget_settings(b);
    pthread_mutex_destroy(&b->lock);
    free(b->name);
    free(b);
}

void s3_request_free(struct s3_request *r)
{
    free(r->target);
    buf_free(&r->content);
}

void s3_escape(const char *text, bool is_path, struct buf *out)
{
    while (*text) {
        size_t length = is_path ? strcspn(text, "/") : strlen(text);
        char *escaped = length ? curl_easy_escape(NULL, text, (int)length) : NULL;
        buf_printf(out, "%s", length ? escaped : "/");
        curl_free(escaped);
        text += GREATER(length, 1);
    }
}

struct attempt {
    struct s3_request *request;
    CURL *curl;
    struct curl_slist *headers;
    CURLcode code;
    char why[CURL_ERROR_SIZE];
};

static size_t take_content(char *data, size_t one, size_t size, void *request)
{
    (void)one;
    struct buf *content = &((struct s3_request *)request)->content;
    if (content->size + size > ANSWER_MAX)
        return 0;
    buf_append(content, data, size);
    return size;
}

static size_t take_header(char *line, size_t one, size_t size, void *request)
{
    (void)one;
    static const char date[] = "Date:";
    if (size > strlen(date) && strncasecmp(line, date, strlen(date)) == 0) {
        time_t seconds =
            curl_getdate(phrase_of("%.*s", (int)(size - strlen(date)), line + strlen(date)).text, NULL);
        ((struct s3_request *)request)->date_s = GREATER(seconds, 0);
    }
    return size;
}

static void address(struct s3_bucket *b, struct attempt *a)
{
    pthread_mutex_lock(&b->lock);
    SCOPED_FREE char *url = alloc_printf("%s/%s%s", b->endpoint, b->name, a->request->target);
    curl_easy_setopt(a->curl, CURLOPT_URL, url);
    curl_easy_setopt(a->curl, CURLOPT_AWS_SIGV4, b->signing);
    curl_easy_setopt(a->curl, CURLOPT_USERNAME, b->access_key);
    curl_easy_setopt(a->curl, CURLOPT_PASSWORD, b->secret);
    if (b->ca)
        curl_easy_setopt(a->curl, CURLOPT_CAINFO, b->ca);
    pthread_mutex_unlock(&b->lock);
}

static void begin(struct s3_bucket *b, struct attempt *a)
{
    struct s3_request *r = a->request;
    struct hash digest = blob_name(r->body).hash;
    CURL *c = a->curl = curl_easy_init();
    buf_truncate(&r->content, 0);
    a->why[0] = '\0';
    a->headers =
        curl_slist_append(NULL, phrase_of("x-amz-content-sha256: %s", hash_format(&digest).text).text);
    address(b, a);
    if (r->body.size) {
        a->headers = curl_slist_append(a->headers, "Content-Type: application/octet-stream");
        curl_easy_setopt(c, CURLOPT_POSTFIELDSIZE, (long)r->body.size);
        curl_easy_setopt(c, CURLOPT_POSTFIELDS, r->body.data);
    }
    curl_easy_setopt(c, CURLOPT_NOBODY, (long)text_equal(r->method, "HEAD"));
    curl_easy_setopt(c, CURLOPT_CUSTOMREQUEST, r->method);
    curl_easy_setopt(c, CURLOPT_HTTPHEADER, a->headers);
    curl_easy_setopt(c, CURLOPT_USERAGENT, "snschedd/" OGIVE_VERSION);
    curl_easy_setopt(c, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
    curl_easy_setopt(c, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(c, CURLOPT_LOW_SPEED_TIME, (long)STALL_S);
    curl_easy_setopt(c, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(c, CURLOPT_ERRORBUFFER, a->why);
    curl_easy_setopt(c, CURLOPT_WRITEFUNCTION, take_content);
    curl_easy_setopt(c, CURLOPT_WRITEDATA, r);
    curl_easy_setopt(c, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(c, CURLOPT_HEADERDATA, r);
    curl_easy_setopt(c, CURLOPT_PRIVATE, a);
}

static void end(CURLM *multi, struct attempt *a)
{
    curl_off_t size = 0;
    curl_easy_getinfo(a->curl, CURLINFO_RESPONSE_CODE, &a->request->status);
    curl_easy_getinfo(a->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    a->request->size = size;
    curl_multi_remove_handle(multi, a->curl);
    curl_easy_cleanup(a->curl);
    curl_slist_free_all(a->headers);
    a->curl = NULL;
}

/* One that timed out has kept its caller long enough. */
static bool is_due(const struct attempt *a)
{
    return a->code != CURLE_OPERATION_TIMEDOUT && (a->code != CURLE_OK || a->request->status >= 500);
}

/* Returns whether any is due again. */
static bool try_those_due(struct s3_bucket *b, CURLM *multi, struct attempt *all, size_t n)
{
    for (struct attempt *a = all; a != all + n; a++)
        if (is_due(a)) {
            begin(b, a);
            curl_multi_add_handle(multi, a->curl);
        }
    for (int running; curl_multi_perform(multi, &running) == CURLM_OK && running;)
        curl_multi_poll(multi, NULL, 0, POLL_MS, NULL);
    for (const CURLMsg *done; (done = curl_multi_info_read(multi, &(int){0}));) {
        char *attempt;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &attempt);
        ((struct attempt *)attempt)->code = done->data.result;
    }
    bool again = false;
    for (struct attempt *a = all; a != all + n; a++) {
        if (a->curl)
            end(multi, a);
        again |= is_due(a);
    }
    return again;
}

static void take_code(void *code, const char *element, const char *text)
{
    if (text_equal(element, "Code"))
        *(struct phrase *)code = phrase_of("%s", text);
}

static int judge(const struct s3_bucket *b, const struct attempt *a, struct error *err)
{
    const struct s3_request *r = a->request;
    struct phrase code = {""};
    if (a->code != CURLE_OK)
        return error_set(err, "cannot reach the S3 store: %s",
                         a->why[0] ? a->why : curl_easy_strerror(a->code));
    if (r->status / 100 == 2)
        return 0;
    xml_read(bytes_of(&r->content), take_code, &code);
    if (r->status == 404 && !r->body.size && (!r->content.size || text_equal(code.text, "NoSuchKey")))
        return 0;
    text_make_plain(code.text);
    return error_set(err, "the S3 store answers a %s in the bucket %s with %ld%s%s%s", r->method, b->name,
                     r->status, code.text[0] ? " " : "", code.text,
                     r->status == 403 ? "; check the scheduler's files.s3" : "");
}

int s3_perform(struct s3_bucket *b, struct s3_request *requests, size_t n, struct error *err)
{
    SCOPED_FREE struct attempt *all = alloc_array(n, sizeof *all);
    for (size_t i = 0; i < n; i++)
        all[i] = (struct attempt){&requests[i], .code = CURLE_AGAIN};
    pthread_mutex_lock(&b->lock);
    CURLM *multi = b->idle.n ? b->idle.items[--b->idle.n] : curl_multi_init();
    pthread_mutex_unlock(&b->lock);
    for (int tries = 1; try_those_due(b, multi, all, n) && tries < TRIES; tries++)
        clock_pause((int64_t)tries * PAUSE_MS);
    pthread_mutex_lock(&b->lock);
    VEC_PUSH(&b->idle, multi);
    pthread_mutex_unlock(&b->lock);
    for (size_t i = 0; i < n; i++)
        if (judge(b, &all[i], err) < 0)
            return -1;
    return 0;
}
