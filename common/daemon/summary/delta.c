#define ZLIB_CONST
#include "common/daemon/summary/delta.h"

#include <string.h>
#include <zlib.h>

enum { LEAST_WINDOW_BITS = 10, MEMORY_LEVEL = 5, CHUNK = 4096 };

/* Setting up takes longer than the work, so the window is no larger than it must be to reach the base. */
static int window_bits(size_t base_size)
{
    int bits = LEAST_WINDOW_BITS;
    while (bits < MAX_WBITS && (size_t)1 << bits < 2 * base_size + 512)
        bits++;
    return bits;
}

bool delta_make(const struct sealed *before, const struct sealed *after, struct buf *patch)
{
    struct bytes base = before->payload, known = before->certificates;
    buf_truncate(patch, 0);
    if (!base.size || known.size != after->certificates.size ||
        (known.size && memcmp(known.data, after->certificates.data, known.size) != 0))
        return false;
    z_stream z = {.next_in = after->payload.data, .avail_in = (uInt)after->payload.size};
    if (deflateInit2(&z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -window_bits(base.size), MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    z.avail_out = z.avail_in;
    z.next_out = buf_extend(patch, z.avail_out);
    bool made =
        deflateSetDictionary(&z, base.data, (uInt)base.size) == Z_OK && deflate(&z, Z_FINISH) == Z_STREAM_END;
    buf_truncate(patch, made ? z.total_out : 0);
    deflateEnd(&z);
    return made;
}

static bool unpatch(struct bytes base, struct bytes patch, struct buf *payload)
{
    z_stream z = {.next_in = patch.data, .avail_in = (uInt)patch.size};
    if (inflateInit2(&z, -MAX_WBITS) != Z_OK)
        return false;
    int status = inflateSetDictionary(&z, base.data, (uInt)base.size);
    while (status == Z_OK && payload->size <= PAYLOAD_MAX) {
        z.next_out = buf_extend(payload, CHUNK);
        z.avail_out = CHUNK;
        status = inflate(&z, Z_NO_FLUSH);
        buf_truncate(payload, z.total_out);
    }
    inflateEnd(&z);
    return status == Z_STREAM_END;
}

struct packet *delta_apply(const struct sealed *before, const struct delta *d, struct error *err)
{
    SCOPED(buf_free) struct buf payload = {0}, frame = {0};
    struct packet *flood = NULL;
    if (unpatch(before->payload, d->patch, &payload)) {
        struct sealed after = {bytes_of(&payload), d->signature, before->certificates, d->age_ms};
        wire_encode(&(struct message){.flood = &after}, &frame);
        flood = wire_decode(bytes_of(&frame), err);
    } else {
        error_format(err, "its delta is damaged, or makes over %d bytes", PAYLOAD_MAX);
    }
    return flood;
}
