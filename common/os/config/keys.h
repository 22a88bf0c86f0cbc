/* keys.h: a table of keys with the tables that it includes written out. For common/os/config only. */
#pragma once

#include "common/os/config/config.h"

enum { KEYS_MAX = 128 };

struct keys {
    struct config_key row[KEYS_MAX];
    size_t n;
};

/* The caller frees it. */
struct keys *keys_flatten(const struct config_key *table);
/* NULL if there is none. */
const struct config_key *keys_find(const struct keys *keys, const char *name);
/* Whether some key starts with `name` and a dot. */
bool keys_have_section(const struct keys *keys, const char *name);
/* "; did you mean 'X'?", or "". */
struct phrase keys_hint(const struct keys *keys, const char *typed);
