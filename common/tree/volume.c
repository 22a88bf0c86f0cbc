#include "common/tree/volume.h"

#include "common/base/quantity.h"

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
    return volume_path_of("%s/blobs/%s", owner, hash_format(&ref->hash).text);
}

int blob_load(const struct volume *v, const char *owner, const struct blob_ref *ref, struct buf *content,
              struct error *err)
{
    SCOPED(buf_free) struct buf packed = {0};
    int64_t size = v->read(v, blob_path(owner, ref).text, 0, BLOB_PACKED_MAX, &packed, err);
    if (!size)
        error_format(err, "blob %.12s is missing", hash_format(&ref->hash).text);
    return size <= 0 ? (int)size : blob_open(ref, bytes_of(&packed), content, err) == 0;
}
