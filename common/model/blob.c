#include "common/model/blob.h"

#include <stdlib.h>

static const char digits[] = "0123456789abcdef";

bool hash_is_zero(const struct hash *h)
{
    return hash_equal(h, &(struct hash){0});
}

struct hash_text hash_format(const struct hash *h)
{
    struct hash_text out = {0};
    for (size_t i = 0; i < HASH_SIZE; i++) {
        out.text[2 * i] = digits[h->bytes[i] >> 4];
        out.text[2 * i + 1] = digits[h->bytes[i] & 15];
    }
    return out;
}

bool hash_parse(const char *text, struct hash *out)
{
    size_t length = strspn(text, digits);
    if (length != sizeof(struct hash_text) - 1 || text[length])
        return false;
    for (size_t i = 0; i < HASH_SIZE; i++)
        out->bytes[i] = (uint8_t)((strchr(digits, text[2 * i]) - digits) << 4 |
                                  (strchr(digits, text[2 * i + 1]) - digits));
    return true;
}

struct phrase blob_ref_format(const struct blob_ref *ref)
{
    return phrase_of("%s-%u", hash_format(&ref->hash).text, ref->size);
}

bool blob_ref_parse(const char *text, struct blob_ref *out)
{
    size_t length = strcspn(text, "-");
    out->size = text[length] ? (uint32_t)strtoul(text + length + 1, NULL, 10) : 0;
    return out->size && hash_parse(phrase_of("%.*s", (int)length, text).text, &out->hash);
}
