#include "common/tree/volume.h"

#include "common/base/quantity.h"
#include "common/tree/reader.h"

enum { BLOCK_BYTES = 4096 };

struct volume_path volume_path_of(const char *format, ...)
{
    struct volume_path path;
    FORMAT_ARGUMENTS(path.text, format);
    return path;
}

uint64_t volume_footprint(uint64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

uint64_t volume_reserve(struct volume_room room)
{
    return LESSER(room.total / 20, GIB);
}

struct volume_path blob_folder(const char *owner)
{
    return volume_path_of("%s/blobs", owner);
}

struct volume_path blob_path(const char *owner, const struct blob_ref *ref)
{
    return volume_path_of("%s/blobs/%s", owner, blob_ref_format(ref).text);
}

struct volume_path outbox_folder(const char *run)
{
    return volume_path_of("outbox/%s", run);
}

struct volume_path outbox_path(const char *run, const struct blob_ref *ref)
{
    return volume_path_of("outbox/%s/%s", run, blob_ref_format(ref).text);
}

int blob_load(const struct volume *v, const char *owner, const struct blob_ref *ref, struct buf *content,
              struct error *err)
{
    SCOPED(buf_free) struct buf packed = {0};
    int64_t size = v->read(v, blob_path(owner, ref).text, 0, BLOB_PACKED_MAX, &packed, err);
    if (!size)
        error_format(err, "blob %.12s is missing", hash_format(&ref->hash).text);
    if (size <= 0)
        return (int)size;
    if (blob_open(ref, bytes_of(&packed), content, err) == 0)
        return 1;
    v->remove(v, blob_path(owner, ref).text, &(struct error){""});
    return 0;
}

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    (void)n;
    struct volume_blobs *from = context;
    int found = blob_load(from->volume, from->owner, refs, content, err);
    from->failed |= found < 0;
    return found > 0 ? 0 : -1;
}

struct blob_source volume_source(struct volume_blobs *from)
{
    return (struct blob_source){get, from};
}

static int touch_blob(void *context, const struct blob_ref *ref, struct error *err)
{
    struct volume_blobs *in = context;
    int64_t size = in->volume->touch(in->volume, blob_path(in->owner, ref).text, err);
    in->failed |= size < 0;
    if (!size)
        error_format(err, "blob %.12s is missing", hash_format(&ref->hash).text);
    return size > 0 ? 0 : -1;
}

int volume_touch_tree(const struct volume *v, const char *owner, const struct blob_ref *root,
                      struct error *err)
{
    struct volume_blobs in = {.volume = v, .owner = owner};
    return tree_each_blob(root, volume_source(&in), touch_blob, &in, NULL, err) == 0 ? 1 : in.failed ? -1 : 0;
}
