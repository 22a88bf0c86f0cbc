#include "common/os/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/base/quantity.h"

enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8, STEP_BYTES = 1 << 16 };

bool gzip_detect(const struct buf *b)
{
    return b->size >= 2 && memcmp(b->data, "\x1f\x8b", 2) == 0;
}

/* Runs zlib once, on as much as its 32-bit counts can take. */
static int step(z_stream *z, int (*run)(z_stream *, int), const struct buf *in, size_t *at, struct buf *out)
{
    size_t offered = LESSER(in->size - *at, (size_t)STEP_BYTES);
    z->next_in = (Bytef *)buf_text(in) + *at;
    z->avail_in = (uInt)offered;
    z->next_out = buf_extend(out, STEP_BYTES);
    z->avail_out = STEP_BYTES;
    int status = run(z, run == deflate && *at + offered == in->size ? Z_FINISH : Z_NO_FLUSH);
    *at += offered - z->avail_in;
    buf_truncate(out, out->size - z->avail_out);
    return status;
}

static int expand_members(z_stream *z, const struct buf *packed, size_t max_bytes, struct buf *out,
                          struct error *err)
{
    for (size_t at = 0;;) {
        if (!buf_reserve(out, STEP_BYTES))
            return error_set(err, "it expands to more than %s, and there is no memory for that",
                             format_bytes(out->size).text);
        int status = step(z, inflate, packed, &at, out);
        if (out->size > max_bytes)
            return error_set(err, "it expands to more than %s", format_bytes(max_bytes).text);
        if (status == Z_STREAM_END && at == packed->size)
            return 0;
        if (status == Z_STREAM_END)
            inflateReset(z);
        else if (status == Z_BUF_ERROR)
            return error_set(err, "the gzip data is truncated; copy the file again");
        else if (status != Z_OK)
            return error_set(err, "the gzip data is damaged: %s", z->msg ? z->msg : zError(status));
    }
}

int gzip_expand(const struct buf *packed, size_t max_bytes, struct buf *out, struct error *err)
{
    z_stream z = {0};
    if (inflateInit2(&z, GZIP_WINDOW) != Z_OK)
        abort(); /* Out of memory: see alloc.h. */
    int result = expand_members(&z, packed, max_bytes, out, err);
    inflateEnd(&z);
    return result;
}

void gzip_compress(const struct buf *plain, struct buf *out)
{
    z_stream z = {0};
    if (deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    size_t at = 0;
    while (step(&z, deflate, plain, &at, out) == Z_OK)
        continue;
    deflateEnd(&z);
}
