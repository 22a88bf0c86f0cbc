#include "common/os/config/settings.h"

#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "common/base/text.h"

json_t *settings_section(json_t *settings, const char *key)
{
    if (!json_is_object(json_object_get(settings, key)))
        json_object_set_new(settings, key, json_object());
    return json_object_get(settings, key);
}

json_t *settings_list(json_t *settings, const char *key)
{
    if (!json_is_array(json_object_get(settings, key)))
        json_object_set_new(settings, key, json_array());
    return json_object_get(settings, key);
}

// NOLINTBEGIN(misc-no-recursion): a document is at most DOCUMENT_DEPTH_MAX deep

static int merge_map(json_t *into, const struct item *map, bool dots_nest, struct error *err);

static int convert(const struct item *item, json_t **out, struct error *err)
{
    *out = item->kind == ITEM_MAP    ? json_object()
           : item->kind == ITEM_LIST ? json_array()
                                     : json_string(item->text);
    if (item->kind == ITEM_EMPTY)
        return error_set(err, "%zu: a value is missing", item->line);
    if (item->kind == ITEM_MAP)
        return merge_map(*out, item, true, err);
    for (const struct item *each = item->first; each; each = each->next) {
        json_t *value;
        int result = convert(each, &value, err);
        json_array_append_new(*out, value);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int merge_item(json_t *into, const struct item *item, bool dots_nest, struct error *err)
{
    const char *key = item->key;
    for (size_t depth = 0, length; dots_nest && key[length = strcspn(key, ".")]; key += length + 1) {
        if (++depth > DOCUMENT_DEPTH_MAX)
            return error_set(err, "%zu: the key has too many dots", item->line);
        into = settings_section(into, phrase_of("%.*s", (int)length, key).text);
        if (!into)
            return error_set(err, "%zu: the key is too long", item->line);
    }
    if (item->kind == ITEM_MAP)
        return merge_map(settings_section(into, key), item, !text_equal(key, "labels"), err);
    json_t *value;
    int result = convert(item, &value, err);
    json_object_set_new(into, key, value);
    return result;
}

static int merge_map(json_t *into, const struct item *map, bool dots_nest, struct error *err)
{
    for (const struct item *item = map->first; item; item = item->next) {
        for (const struct item *earlier = map->first; earlier != item; earlier = earlier->next)
            if (text_equal(earlier->key, item->key))
                return error_set(err, "%zu: '%s' is given twice, first on line %zu", item->line, item->key,
                                 earlier->line);
        if (merge_item(into, item, dots_nest, err) < 0)
            return -1;
    }
    return 0;
}

int settings_merge(json_t *settings, const struct item *map, struct error *err)
{
    if (!map || map->kind == ITEM_EMPTY)
        return 0;
    if (map->kind != ITEM_MAP)
        return error_set(err, "%zu: %s takes that daemon's config keys, as lines of 'key: value'", map->line,
                         map->key);
    for (const struct item *item = map->first; item; item = item->next)
        if (text_equal(item->key, "site") || text_equal(item->key, "name"))
            return error_set(err, "%zu: '%s' is in the certificate, and cannot be set here", item->line,
                             item->key);
    return merge_map(settings, map, true, err);
}

static int add_text(yaml_document_t *d, const char *text)
{
    bool reads_as_empty = !text[0] || text_equal(text, "~") || strcasecmp(text, "null") == 0;
    return yaml_document_add_scalar(d, NULL, (yaml_char_t *)text, -1,
                                    reads_as_empty ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static int add_node(yaml_document_t *d, json_t *value)
{
    if (json_is_string(value))
        return add_text(d, json_string_value(value));
    if (json_is_array(value)) {
        int list = yaml_document_add_sequence(d, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        for (size_t i = 0; i < json_array_size(value); i++)
            yaml_document_append_sequence_item(d, list, add_node(d, json_array_get(value, i)));
        return list;
    }
    int map = yaml_document_add_mapping(d, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        int key = add_text(d, json_object_iter_key(at));
        yaml_document_append_mapping_pair(d, map, key, add_node(d, json_object_iter_value(at)));
    }
    return map;
}

// NOLINTEND(misc-no-recursion)

static int take_output(void *out, unsigned char *bytes, size_t size)
{
    buf_append(out, bytes, size);
    return 1;
}

/* With valid UTF-8 and a buffer to write to, only a lack of memory can make libyaml fail. */
void settings_format(json_t *settings, struct buf *out)
{
    yaml_document_t document;
    yaml_emitter_t emitter;
    if (!yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1) || !yaml_emitter_initialize(&emitter))
        abort();
    add_node(&document, settings);
    yaml_emitter_set_output(&emitter, take_output, out);
    yaml_emitter_set_unicode(&emitter, 1);
    if (!yaml_emitter_dump(&emitter, &document))
        abort();
    yaml_emitter_delete(&emitter);
}
