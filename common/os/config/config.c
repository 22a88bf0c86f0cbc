/* Puts a document's items into the fields that a table of keys names. */
#include "common/os/config/config.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/os/config/document.h"
#include "common/os/config/keys.h"
#include "common/os/text_file.h"

typedef LIST(char) any_list;

/* The whole file, or one row of a list. */
struct scope {
    struct config *config;
    struct keys *keys;
    struct map *given;
    char *out;
    size_t *line; /* Where an error is; 0 for nowhere. */
};

static int bind(struct scope scope, const struct config_key *table, const struct item *map,
                struct error *err);

int parse_path(const char *text, void *out, struct error *err)
{
    return text[0] ? parse_text(text, out, err) : error_set(err, "a path cannot be empty");
}

static const char *join(struct config *c, const char *head, size_t length, const char *glue, const char *tail)
{
    SCOPED_FREE char *joined = alloc_printf("%.*s%s%s", (int)length, head, glue, tail);
    return arena_copy(&c->arena, joined, strlen(joined) + 1);
}

static int take_text(struct config *c, const struct config_key *key, const char *text, void *field,
                     struct error *err)
{
    const char *slash = strrchr(c->path, '/');
    if (key->parse == parse_path && text[0] && text[0] != '/' && slash)
        text = join(c, c->path, (size_t)(slash - c->path), "/", text);
    return key->parse(text, field, err);
}

static int take_one(const struct scope *s, const struct config_key *key, const struct item *item, void *field,
                    struct error *err)
{
    if (item->kind == ITEM_EMPTY)
        return error_set(err, "it has no value");
    if (item->kind != ITEM_TEXT)
        return error_set(err, "it takes a single value, not a %s", item->kind == ITEM_LIST ? "list" : "map");
    const char *text = item->text;
    if (key->shape == CONFIG_MAP)
        text = join(s->config, item->key, strlen(item->key), "=", text);
    return take_text(s->config, key, text, field, err);
}

static int note_once(struct map *given, const char *name, const struct item *item, struct error *err)
{
    const struct item *earlier = map_get(given, name);
    if (earlier)
        return error_set(err, "'%s' is given twice, first on line %zu", name, earlier->line);
    map_put(given, name, (void *)item);
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the tables nest

static int take_row(const struct scope *s, const struct config_key *key, const struct item *item, void *field,
                    struct error *err)
{
    SCOPED(map_free) struct map given = {0};
    if (key->blank)
        memcpy(field, key->blank, key->size);
    if (key->parse && item->kind == ITEM_TEXT)
        return key->parse(item->text, field, err);
    struct scope row = {.config = s->config, .given = &given, .out = field, .line = s->line};
    return bind(row, key->more, item, err);
}

static int take_list(const struct scope *s, const struct config_key *key, const struct item *item,
                     struct error *err)
{
    if (key->shape == CONFIG_MAP && item->kind != ITEM_MAP && item->kind != ITEM_EMPTY)
        return error_set(err, "it takes a map, such as {zone: east}");
    bool alone = item->kind == ITEM_TEXT || (item->kind == ITEM_MAP && key->shape != CONFIG_MAP);
    any_list list = {.n = alone ? 1 : item->n_children};
    if (list.n > CONFIG_ITEMS_MAX)
        return error_set(err, "it has more than %d items", CONFIG_ITEMS_MAX);
    if (!list.n && key->required)
        return error_set(err, "it needs at least one item");
    list.items = arena_array(&s->config->arena, list.n, key->size);
    memcpy(s->out + key->offset, &list, sizeof list);

    SCOPED(map_free) struct map names = {0};
    int result = 0;
    const struct item *each = alone ? item : item->first;
    for (size_t i = 0; i < list.n && result == 0; i++, each = each->next) {
        void *field = list.items + i * key->size;
        *s->line = each->line;
        if (key->shape == CONFIG_MAP && note_once(&names, each->key, each, err) < 0)
            result = -1;
        else
            result = (key->shape == CONFIG_ROWS ? take_row : take_one)(s, key, each, field, err);
    }
    return result;
}

static int take_key(const struct scope *s, const struct config_key *key, const struct item *item,
                    struct error *err)
{
    if (key->shape == CONFIG_TREE) {
        memcpy(s->out + key->offset, (const void *)&item, sizeof(void *));
        return 0;
    }
    int result = key->shape == CONFIG_ONE ? take_one(s, key, item, s->out + key->offset, err)
                                          : take_list(s, key, item, err);
    return result < 0 ? error_wrap(err, "%s", key->name) : 0;
}

static int take_section(const struct scope *s, const char *section, const struct item *map, struct error *err)
{
    if (map->kind != ITEM_MAP && map->kind != ITEM_EMPTY) {
        *s->line = map->line;
        error_format(err, "expected lines of 'key: value', with a space after the colon");
        return section[0] ? error_wrap(err, "%s", section) : -1;
    }
    for (const struct item *item = map->first; item; item = item->next) {
        struct phrase name = phrase_of("%s%s%s", section, section[0] ? "." : "", item->key);
        const struct config_key *key = keys_find(s->keys, name.text);
        *s->line = item->line;
        if (!key && !keys_have_section(s->keys, name.text)) {
            if (keys_find(s->keys, CONFIG_ANY_OTHER))
                continue;
            return error_set(err, "unknown key '%s'%s", name.text, keys_hint(s->keys, name.text).text);
        }
        if (note_once(s->given, name.text, item, err) < 0 ||
            (key ? take_key(s, key, item, err) : take_section(s, name.text, item, err)) < 0)
            return -1;
    }
    return 0;
}

static int take_fallback(const struct scope *s, const struct config_key *key, struct error *err)
{
    struct arena *arena = &s->config->arena;
    char *rest = arena_copy(arena, key->fallback, strlen(key->fallback) + 1);
    struct item value = {.kind = key->shape == CONFIG_ONE ? ITEM_TEXT : ITEM_LIST, .text = rest};
    const struct item **tail = &value.first;
    for (const char *word; value.kind == ITEM_LIST && (word = strtok_r(rest, ", ", &rest));) {
        struct item *item = arena_array(arena, 1, sizeof *item);
        *item = (struct item){.kind = ITEM_TEXT, .text = word};
        *tail = item;
        tail = &item->next;
        value.n_children++;
    }
    return take_key(s, key, &value, err);
}

static int bind(struct scope scope, const struct config_key *table, const struct item *map, struct error *err)
{
    size_t line = *scope.line;
    scope.keys = keys_flatten(table);
    int result = take_section(&scope, "", map, err);
    for (size_t i = 0; i < scope.keys->n && result == 0; i++) {
        const struct config_key *key = &scope.keys->row[i];
        *scope.line = line;
        if (map_get(scope.given, key->name))
            continue;
        if (key->required)
            result = error_set(err, "the key '%s' is missing (%s)", key->name, key->help);
        else if (key->fallback)
            result = take_fallback(&scope, key, err);
    }
    free(scope.keys);
    return result;
}

// NOLINTEND(misc-no-recursion)

static int blame_line(const struct config *c, size_t line, struct error *err)
{
    return line ? error_wrap(err, "%s:%zu", c->path, line) : error_wrap(err, "%s", c->path);
}

int config_parse(struct config *c, const char *path, const char *text, const struct config_key *keys,
                 void *out, struct error *err)
{
    *c = (struct config){0};
    c->path = arena_copy(&c->arena, path, strlen(path) + 1);
    size_t line = 0;
    const struct item *root = document_parse(text, &c->arena, &line, err);
    if (!root)
        return blame_line(c, line, err);
    line = 0;
    struct scope file = {.config = c, .given = &c->given, .out = out, .line = &line};
    return bind(file, keys, root, err) < 0 ? blame_line(c, line, err) : 0;
}

/* The quotation mark that closes the one at `open` on the same line, or else `open`. */
static const char *closing_quote(const char *open)
{
    for (const char *at = open + 1; *at && *at != '\n'; at++) {
        if (*at == *open)
            return at;
        at += *open == '"' && at[0] == '\\' && at[1] && at[1] != '\n';
    }
    return open;
}

/* They come with text that is copied from a web page, and cannot be seen. One in quotes is meant. */
static void replace_no_break_spaces(struct buf *text)
{
    size_t kept = 0;
    for (const char *at = buf_text(text), *unquoted = at; *at; at++) {
        if (at >= unquoted && (*at == '"' || *at == '\''))
            unquoted = closing_quote(at) + 1;
        bool no_break = at >= unquoted && at[0] == '\xc2' && at[1] == '\xa0';
        text->data[kept++] = *(no_break ? " " : at);
        at += no_break;
    }
    buf_truncate(text, kept);
}

int config_read_text(const char *path, struct buf *text, struct error *err)
{
    if (text_file_read(path, CONFIG_BYTES_MAX, text, err) < 0)
        return -1;
    replace_no_break_spaces(text);
    return 0;
}

int config_read(struct config *c, const char *path, const struct config_key *keys, void *out,
                struct error *err)
{
    *c = (struct config){0};
    SCOPED(buf_free) struct buf text = {0};
    return config_read_text(path, &text, err) < 0 ? -1
                                                  : config_parse(c, path, buf_text(&text), keys, out, err);
}

void config_free(struct config *c)
{
    map_free(&c->given);
    arena_free(&c->arena);
}

bool config_has(const struct config *c, const char *key)
{
    return map_get(&c->given, key);
}

int config_blame(const struct config *c, const char *key, struct error *err)
{
    const struct item *item = map_get(&c->given, key);
    error_prepend(err, "%s", key);
    return blame_line(c, item ? item->line : 0, err);
}
