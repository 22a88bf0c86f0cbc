#include "common/tree/blob.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <zstd.h>

/* The fastest of the usual levels, which keeps up with a 1 Gbit link on one core. */
enum { LEVEL = 1 };

_Static_assert(ZSTD_COMPRESSBOUND(BLOB_MAX) <= BLOB_PACKED_MAX, "any blob fits when packed");

/* These libraries fail only for want of memory: see alloc.h. */
static void must(bool worked)
{
    if (!worked)
        abort();
}

void hasher_add(struct hasher *h, struct bytes more)
{
    if (!h->state) {
        h->state = EVP_MD_CTX_new();
        must(h->state && EVP_DigestInit_ex(h->state, EVP_sha256(), NULL));
    }
    must(EVP_DigestUpdate(h->state, more.data, more.size));
}

struct hash hasher_finish(struct hasher *h)
{
    struct hash hash;
    hasher_add(h, (struct bytes){0});
    must(EVP_DigestFinal_ex(h->state, hash.bytes, NULL));
    EVP_MD_CTX_free(h->state);
    h->state = NULL;
    return hash;
}

struct blob_ref blob_name(struct bytes content)
{
    struct hasher h = {0};
    hasher_add(&h, content);
    return (struct blob_ref){hasher_finish(&h), (uint32_t)content.size};
}

void blob_compress(struct bytes content, struct buf *packed)
{
    size_t room = ZSTD_compressBound(content.size);
    buf_truncate(packed, 0);
    size_t size = ZSTD_compress(buf_extend(packed, room), room, content.data, content.size, LEVEL);
    must(!ZSTD_isError(size));
    buf_truncate(packed, size);
}

static int expand(const struct blob_ref *ref, struct bytes packed, struct buf *content, struct error *err)
{
    if (!ref->size || ref->size > BLOB_MAX)
        return error_set(err, "no blob has %" PRIu32 " bytes", ref->size);
    /* Whoever stores it counts its content, so it must not carry much more than that. */
    if (packed.size > ZSTD_compressBound(ref->size))
        return error_set(err, "it takes %zu bytes for a content of %" PRIu32, packed.size, ref->size);
    unsigned long long stated = ZSTD_getFrameContentSize(packed.data, packed.size);
    if (stated < ZSTD_CONTENTSIZE_ERROR && stated > ref->size)
        return error_set(err, "it unpacks past its stated size of %" PRIu32 " bytes", ref->size);
    size_t size = ZSTD_decompress(buf_extend(content, ref->size), ref->size, packed.data, packed.size);
    if (ZSTD_isError(size))
        return error_set(err, "it does not unpack to its stated size of %" PRIu32 " bytes: %s", ref->size,
                         ZSTD_getErrorName(size));
    if (size != ref->size)
        return error_set(err, "it unpacks to %zu bytes, not the stated %" PRIu32, size, ref->size);
    struct blob_ref found = blob_name(bytes_of(content));
    return hash_equal(&found.hash, &ref->hash) ? 0 : error_set(err, "its content does not match its SHA-256");
}

int blob_open(const struct blob_ref *ref, struct bytes packed, struct buf *content, struct error *err)
{
    buf_truncate(content, 0);
    if (expand(ref, packed, content, err) == 0)
        return 0;
    buf_truncate(content, 0);
    return error_wrap(err, "blob %.12s is damaged", hash_format(&ref->hash).text);
}
