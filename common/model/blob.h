/* blob.h: the name of a piece of content. proto/tree.proto explains how pieces make up files. */
#pragma once

#include <string.h>

#include "common/base/base.h"
#include "common/base/text.h"

enum {
    HASH_SIZE = 32,
    BLOB_MAX = 512 << 10,
    BLOB_PACKED_MAX = BLOB_MAX + (4 << 10), /* What does not compress grows a little. */
};

struct hash {
    uint8_t bytes[HASH_SIZE];
};

/* A tree is named by the reference of its root. A size of 0 means no blob, and so an empty tree. */
struct blob_ref {
    struct hash hash;
    uint32_t size;
};

struct hash_text {
    char text[2 * HASH_SIZE + 1];
};

static inline bool hash_equal(const struct hash *a, const struct hash *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

bool hash_is_zero(const struct hash *h);
/* In lower-case hexadecimal, as sha256sum prints it. */
struct hash_text hash_format(const struct hash *h);
/* Takes exactly what hash_format() gives. */
bool hash_parse(const char *text, struct hash *out);
/* HASH-SIZE, which also names its file. */
struct phrase blob_ref_format(const struct blob_ref *ref);
bool blob_ref_parse(const char *text, struct blob_ref *out);
