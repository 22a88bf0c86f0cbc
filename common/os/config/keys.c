#include "common/os/config/keys.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/base/buf.h"

// NOLINTNEXTLINE(misc-no-recursion): tables nest
static void flatten(const struct config_key *table, size_t offset, struct keys *keys)
{
    for (; table->name || table->more; table++) {
        if (!table->name) {
            flatten(table->more, offset + table->offset, keys);
            continue;
        }
        assert(keys->n < KEYS_MAX);
        keys->row[keys->n] = *table;
        keys->row[keys->n++].offset += offset;
    }
}

struct keys *keys_flatten(const struct config_key *table)
{
    struct keys *keys = alloc_array(1, sizeof *keys);
    flatten(table, 0, keys);
    return keys;
}

const struct config_key *keys_find(const struct keys *keys, const char *name)
{
    for (size_t i = 0; i < keys->n; i++)
        if (text_equal(keys->row[i].name, name))
            return &keys->row[i];
    return NULL;
}

bool keys_have_section(const struct keys *keys, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < keys->n; i++)
        if (strncmp(keys->row[i].name, name, length) == 0 && keys->row[i].name[length] == '.')
            return true;
    return false;
}

static const char *last_word(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

struct phrase keys_hint(const struct keys *keys, const char *typed)
{
    struct suggestion near = {.typed = typed};
    for (size_t i = 0; i < keys->n; i++) {
        const char *name = keys->row[i].name;
        suggestion_offer(&near, phrase_of("%.*s", (int)strcspn(name, "."), name).text);
        suggestion_offer(&near, name);
    }
    /* The right word with the wrong indent. */
    for (size_t i = 0; i < keys->n && !near.best[0]; i++)
        if (text_equal(last_word(keys->row[i].name), last_word(typed)))
            TEXT_COPY(near.best, keys->row[i].name);
    return suggestion_hint(&near);
}

static bool same_value(const struct config_key *key, const void *a, const void *b)
{
    if (key->parse != parse_text && key->parse != parse_path)
        return memcmp(a, b, key->size) == 0;
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    return left && right ? text_equal(left, right) : left == right;
}

struct phrase config_keep_fixed(const struct config_key *keys, const void *running, void *next)
{
    SCOPED_FREE struct keys *all = keys_flatten(keys);
    SCOPED(buf_free) struct buf changed = {0};
    for (const struct config_key *key = all->row; key < all->row + all->n; key++) {
        const void *from = (const char *)running + key->offset;
        void *to = (char *)next + key->offset;
        if (!key->fixed || same_value(key, from, to))
            continue;
        buf_separate(&changed, ", ");
        buf_printf(&changed, "%s", key->name);
        memcpy(to, from, key->size);
    }
    return phrase_of("%s", buf_text(&changed));
}

void config_print_help(const struct config_key *keys)
{
    SCOPED_FREE struct keys *all = keys_flatten(keys);
    int width = 0;
    for (size_t i = 0; i < all->n; i++)
        width = GREATER(width, (int)strlen(all->row[i].name));
    for (const struct config_key *key = all->row; key < all->row + all->n; key++) {
        printf("  %-*s  %s%s", width, key->name, key->help, key->required ? " (required)" : "");
        if (key->fallback)
            printf(key->shape == CONFIG_ONE ? " (default %s)" : " (default [%s])", key->fallback);
        puts(key->fixed ? " *" : "");
    }
}
