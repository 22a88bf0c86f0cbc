#include "snschedd/s3/volume.h"

#include "common/base/alloc.h"
#include "common/os/clock.h"
#include "common/os/dates.h"
#include "snschedd/s3/touches.h"
#include "snschedd/s3/xml.h"

struct s3_volume {
    struct volume volume;
    struct s3_bucket *bucket;
    struct touches *touches;
    char *folder;
};

static const struct s3_volume *own(const struct volume *v)
{
    return (const struct s3_volume *)v;
}

static struct s3_request request_for(const struct volume *v, const char *method, const char *path)
{
    struct buf target = {0};
    SCOPED_FREE char *key = alloc_printf("/%s%s", own(v)->folder, path);
    s3_escape(key, true, &target);
    return (struct s3_request){.method = method, .target = target.data};
}

/* An object that S3 has acknowledged is whole and durable. */
static int put(const struct volume *v, const struct volume_file *files, size_t n, bool durable,
               struct error *err)
{
    (void)durable;
    SCOPED_FREE struct s3_request *all = alloc_array(n, sizeof *all);
    for (size_t i = 0; i < n; i++) {
        all[i] = request_for(v, "PUT", files[i].path);
        all[i].body = files[i].data;
    }
    int result = s3_perform(own(v)->bucket, all, n, err);
    for (size_t i = 0; i < n; i++) {
        if (result == 0)
            touches_note(own(v)->touches, files[i].path, files[i].data.size);
        s3_request_free(&all[i]);
    }
    return result;
}

static int64_t read_part(const struct volume *v, const char *path, uint64_t offset, size_t most,
                         struct buf *out, struct error *err)
{
    SCOPED(s3_request_free) struct s3_request r = request_for(v, "GET", path);
    if (s3_perform(own(v)->bucket, &r, 1, err) < 0)
        return -1;
    if (r.status == 404) {
        touches_note(own(v)->touches, path, 0);
        return 0;
    }
    if (offset < r.content.size)
        buf_append(out, r.content.data + offset, LESSER(r.content.size - (size_t)offset, most));
    return (int64_t)r.content.size;
}

/* A submit touches every blob that its upload has just found or put, and must not wait for as many answers.
 */
static int64_t touch(const struct volume *v, const char *path, struct error *err)
{
    int64_t size = (int64_t)touches_find(own(v)->touches, path).size;
    if (!size) {
        SCOPED(s3_request_free) struct s3_request r = request_for(v, "HEAD", path);
        if (s3_perform(own(v)->bucket, &r, 1, err) < 0)
            return -1;
        size = r.status == 404 ? 0 : GREATER(r.size, 0);
    }
    if (size)
        touches_note(own(v)->touches, path, (uint64_t)size);
    return size;
}

static int remove_one(const struct volume *v, const char *path, struct error *err)
{
    SCOPED(s3_request_free) struct s3_request r = request_for(v, "DELETE", path);
    touches_note(own(v)->touches, path, 0);
    return s3_perform(own(v)->bucket, &r, 1, err);
}

struct listing {
    const struct volume *volume;
    const char *prefix;
    volume_visit_fn *visit;
    void *context;
    int64_t now_s;
    bool is_listing;
    struct buf key, next;
    struct volume_entry entry;
};

/* An age that cannot be told is 0, so that nothing is taken for expired. */
static int64_t age_of(const char *modified, int64_t now_s)
{
    double then_s;
    for (size_t style = 0; now_s && style < DATE_STYLES; style++)
        if (date_scan(modified, style, &then_s))
            return GREATER(now_s - (int64_t)then_s, 0) * SECOND_MS;
    return 0;
}

static void visit_entry(struct listing *l)
{
    size_t start = strlen(l->prefix);
    if (l->key.size && l->key.data[l->key.size - 1] == '/')
        buf_truncate(&l->key, l->key.size - 1);
    if (l->key.size > start && strncmp(l->key.data, l->prefix, start) == 0) {
        struct touch last =
            touches_find(own(l->volume)->touches, l->key.data + strlen(own(l->volume)->folder));
        l->entry.name = l->key.data + start;
        l->entry.age_ms = last.size ? clock_boot_ms() - last.at_ms : l->entry.age_ms;
        l->visit(l->context, &l->entry);
    }
    l->entry = (struct volume_entry){0};
}

static void take_element(void *listing, const char *element, const char *text)
{
    struct listing *l = listing;
    if (text_equal(element, "Key") || text_equal(element, "Prefix")) {
        buf_truncate(&l->key, 0);
        buf_printf(&l->key, "%s", text);
    } else if (text_equal(element, "Size")) {
        l->entry.size = strtoull(text, NULL, 10);
    } else if (text_equal(element, "LastModified")) {
        l->entry.age_ms = age_of(text, l->now_s);
    } else if (text_equal(element, "Contents") || text_equal(element, "CommonPrefixes")) {
        visit_entry(l);
    } else if (text_equal(element, "NextContinuationToken")) {
        buf_printf(&l->next, "%s", text);
    }
    l->is_listing = text_equal(element, "ListBucketResult");
}

static int list_page(struct listing *l, struct error *err)
{
    struct buf target = {0};
    buf_printf(&target, "?%s", l->next.size ? "continuation-token=" : "");
    s3_escape(buf_text(&l->next), false, &target);
    buf_printf(&target, "%sdelimiter=%%2F&list-type=2&prefix=", l->next.size ? "&" : "");
    s3_escape(l->prefix, false, &target);
    SCOPED(s3_request_free) struct s3_request r = {.method = "GET", .target = target.data};
    if (s3_perform(own(l->volume)->bucket, &r, 1, err) < 0)
        return -1;
    l->now_s = r.date_s;
    buf_truncate(&l->next, 0);
    if (!xml_read(bytes_of(&r.content), take_element, l) || !l->is_listing)
        return error_set(
            err, "the S3 store's answer is no list of objects; check the scheduler's files.s3.endpoint");
    return 0;
}

static int list(const struct volume *v, const char *folder, volume_visit_fn *visit, void *context,
                struct error *err)
{
    SCOPED_FREE char *prefix = alloc_printf("%s%s%s", own(v)->folder, folder, folder[0] ? "/" : "");
    struct listing l = {.volume = v, .prefix = prefix, .visit = visit, .context = context};
    int result;
    do
        result = list_page(&l, err);
    while (result == 0 && l.next.size);
    buf_free(&l.key);
    buf_free(&l.next);
    return result;
}

static struct volume_room room(const struct volume *v)
{
    (void)v;
    return (struct volume_room){0};
}

struct volume *s3_volume_create(const char *bucket, const char *folder, const struct s3_settings *settings)
{
    struct s3_volume *v = alloc_array(1, sizeof *v);
    v->volume = (struct volume){
        .put = put, .read = read_part, .touch = touch, .remove = remove_one, .list = list, .room = room};
    v->bucket = s3_bucket_create(bucket, settings);
    v->touches = alloc_array(1, sizeof *v->touches);
    pthread_mutex_init(&v->touches->lock, NULL);
    v->folder = alloc_string(folder);
    return &v->volume;
}

void s3_volume_configure(struct volume *v, const struct s3_settings *settings)
{
    s3_bucket_configure(own(v)->bucket, settings);
}

void s3_volume_destroy(struct volume *v)
{
    if (!v)
        return;
    s3_bucket_destroy(own(v)->bucket);
    touches_free(own(v)->touches);
    free(own(v)->touches);
    free(own(v)->folder);
    free(v);
}
