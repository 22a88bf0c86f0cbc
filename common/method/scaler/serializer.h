/* serializer.h: a scaler's numbers as bytes, the same on every machine. One walk over a struct both saves and
 * restores it, so the two cannot drift apart. */
#pragma once

#include "common/base/buf.h"

/* Set `out` to save, or `in` to restore. */
struct serializer {
    struct buf *out;
    struct bytes in;
    bool bad; /* The bytes ran out, or held a value that saving never writes. */
};

void keep_word(struct serializer *k, uint64_t *word);
/* From `least` to `most`. */
void keep_int(struct serializer *k, int *value, int least, int most);
/* Finite ones. */
void keep_doubles(struct serializer *k, double *values, size_t n);
void keep_floats(struct serializer *k, float *values, size_t n);
