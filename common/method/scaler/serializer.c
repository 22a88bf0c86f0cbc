#include "common/method/scaler/serializer.h"

#include <math.h>
#include <string.h>

static uint64_t keep_bits(struct serializer *k, uint64_t bits, size_t bytes)
{
    if (k->out) {
        uint8_t *to = buf_extend(k->out, bytes);
        for (size_t i = 0; i < bytes; i++)
            to[i] = (uint8_t)(bits >> 8 * i);
        return bits;
    }
    if (k->in.size < bytes) {
        k->bad = true;
        return 0;
    }
    bits = 0;
    for (size_t i = 0; i < bytes; i++)
        bits |= (uint64_t)k->in.data[i] << 8 * i;
    k->in = (struct bytes){k->in.data + bytes, k->in.size - bytes};
    return bits;
}

void keep_word(struct serializer *k, uint64_t *word)
{
    *word = keep_bits(k, *word, sizeof *word);
}

void keep_int(struct serializer *k, int *value, int least, int most)
{
    int kept = (int32_t)keep_bits(k, (uint32_t)*value, sizeof(int32_t));
    if (kept < least || kept > most)
        k->bad = true;
    else
        *value = kept;
}

void keep_doubles(struct serializer *k, double *values, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        keep_word(k, &bits);
        memcpy(&values[i], &bits, sizeof bits);
        k->bad |= !isfinite(values[i]);
    }
}

void keep_floats(struct serializer *k, float *values, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits = (uint32_t)keep_bits(k, bits, sizeof bits);
        memcpy(&values[i], &bits, sizeof bits);
        k->bad |= !isfinite(values[i]);
    }
}
