#include "tests/support/blob_shelf.h"

#include "common/base/alloc.h"

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    struct blob_shelf *s = context;
    if (!content.size || content.size > BLOB_MAX || content.size != ref->size)
        return error_set(err, "a blob of %zu bytes", content.size);
    if (map_get(&s->packed, hash_format(&ref->hash).text))
        return 0;
    struct buf *packed = alloc_array(1, sizeof *packed);
    blob_compress(content, packed);
    map_put(&s->packed, hash_format(&ref->hash).text, packed);
    s->new_bytes += content.size;
    return 0;
}

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    struct blob_shelf *s = context;
    const struct buf *packed = n ? map_get(&s->packed, hash_format(&refs->hash).text) : NULL;
    if (++s->gets >= s->fail_at_get && s->fail_at_get)
        return error_set(err, "the line is cut");
    s->got_bytes += refs->size;
    return packed ? blob_open(refs, bytes_of(packed), content, err) : error_set(err, "no such blob");
}

struct blob_sink shelf_sink(struct blob_shelf *s)
{
    return (struct blob_sink){put, s};
}

struct blob_source shelf_source(struct blob_shelf *s)
{
    return (struct blob_source){get, s};
}

struct blob_ref shelf_put(struct blob_shelf *s, struct bytes content)
{
    struct error err;
    struct blob_ref ref = blob_name(content);
    if (put(s, &ref, content, &err) < 0)
        abort();
    return ref;
}

void shelf_free(struct blob_shelf *s)
{
    struct buf *packed;
    for (size_t cursor = 0; (packed = map_next(&s->packed, &cursor));)
        buf_free(packed);
    map_free_all(&s->packed);
    *s = (struct blob_shelf){0};
}
