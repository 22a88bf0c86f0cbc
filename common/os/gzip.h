/* gzip.h: compression of bytes in memory. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

bool gzip_detect(const struct buf *b);
/* Appends to `out`. Takes members one after another, as `cat a.gz b.gz` gives; anything else is an error. */
int gzip_expand(const struct buf *packed, size_t max_bytes, struct buf *out, struct error *err);
/* Appends one member to `out`. */
void gzip_compress(const struct buf *plain, struct buf *out);
