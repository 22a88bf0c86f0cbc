#include "common/os/config/document.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "common/base/text.h"

/* A list or a map that has not ended yet. */
struct level {
    struct item *parent, *last;
    const char *key; /* Waits for its value. */
    size_t key_line;
};

struct builder {
    struct arena *arena;
    struct level levels[DOCUMENT_DEPTH_MAX];
    size_t depth;
    struct item *root;
};

static const char *keep(struct builder *b, const char *text)
{
    return arena_copy(b->arena, text, strlen(text) + 1);
}

static bool awaits_key(const struct builder *b)
{
    return b->depth && b->levels[b->depth - 1].parent->kind == ITEM_MAP && !b->levels[b->depth - 1].key;
}

static struct item *add(struct builder *b, enum item_kind kind, size_t line)
{
    struct item *item = arena_array(b->arena, 1, sizeof *item);
    *item = (struct item){.kind = kind, .line = line, .text = ""};
    if (!b->depth)
        return b->root = item;
    struct level *level = &b->levels[b->depth - 1];
    if (level->key) {
        item->key = level->key;
        item->line = level->key_line;
    }
    *(level->last ? &level->last->next : &level->parent->first) = item;
    level->parent->n_children++;
    *level = (struct level){.parent = level->parent, .last = item};
    return item;
}

static bool means_null(const char *text)
{
    return !text[0] || text_equal(text, "~") || strcasecmp(text, "null") == 0;
}

static int take_scalar(struct builder *b, const yaml_event_t *ev, size_t line, struct error *err)
{
    const char *text = (const char *)ev->data.scalar.value;
    if (ev->data.scalar.tag)
        return error_set(err, "tags (!) are not supported");
    if (strlen(text) != ev->data.scalar.length || !text_is_plain(text))
        return error_set(err, "a value cannot hold a line break or another control character");
    if (awaits_key(b)) {
        b->levels[b->depth - 1].key = keep(b, text);
        b->levels[b->depth - 1].key_line = line;
        return text_equal(text, "<<") ? error_set(err, "merge keys (<<) are not supported") : 0;
    }
    if (ev->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && means_null(text))
        add(b, ITEM_EMPTY, line);
    else
        add(b, ITEM_TEXT, line)->text = keep(b, text);
    return 0;
}

static int descend(struct builder *b, enum item_kind kind, size_t line, struct error *err)
{
    if (awaits_key(b))
        return error_set(err, "a key must be a word; put an address such as \"[::1]:7410\" in quotes");
    if (b->depth == DOCUMENT_DEPTH_MAX)
        return error_set(err, "it is nested more than %d deep", DOCUMENT_DEPTH_MAX);
    struct item *parent = add(b, kind, line);
    b->levels[b->depth++] = (struct level){.parent = parent};
    return 0;
}

static int take_event(struct builder *b, const yaml_event_t *ev, size_t line, struct error *err)
{
    switch (ev->type) {
    case YAML_DOCUMENT_START_EVENT:
        return b->root ? error_set(err, "a second document starts here; a config is one document") : 0;
    case YAML_ALIAS_EVENT:
        return error_set(err, "aliases (*) are not supported; write the value out");
    case YAML_SCALAR_EVENT:
        return take_scalar(b, ev, line, err);
    case YAML_SEQUENCE_START_EVENT:
        return descend(b, ITEM_LIST, line, err);
    case YAML_MAPPING_START_EVENT:
        return descend(b, ITEM_MAP, line, err);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        b->depth -= b->depth > 0;
        return 0;
    default:
        return 0;
    }
}

static bool has_range(const char *line, size_t length)
{
    for (size_t i = 1; i + 1 < length; i++)
        if (line[i] == '[' && isdigit((unsigned char)line[i + 1]) && !strchr(" \"'", line[i - 1]))
            return true;
    return false;
}

static const char *syntax_hint(const char *line)
{
    size_t length = strcspn(line, "\n");
    if (memchr(line, '\t', strspn(line, " \t")))
        return "; indent with spaces, not tabs";
    if (line[0] == '`')
        return "; remove the Markdown fence";
    if (has_range(line, length))
        return "; within [ ] or { }, put a range in quotes: \"n[1-4]\"";
    if (memmem(line, length, "]:", 2) || memmem(line, length, "::", 2))
        return "; put an IPv6 address in quotes";
    return memchr(line, '*', length) ? "; put a value that starts with * in quotes" : "";
}

static int explain(const yaml_parser_t *parser, const char *text, size_t *line, struct error *err)
{
    /* An encoding error has an offset and no line. */
    bool by_offset = parser->error == YAML_READER_ERROR;
    const char *start = text;
    *line = 1;
    for (const char *end; (end = strchr(start, '\n')); start = end + 1, ++*line)
        if (by_offset ? (size_t)(end - text) >= parser->problem_offset : *line > parser->problem_mark.line)
            break;
    const char *problem = parser->problem ? parser->problem : "it cannot be parsed";
    if (by_offset)
        return error_set(err, "%s; save the file as UTF-8", problem);
    if (parser->context && parser->context_mark.line + 1 < *line)
        return error_set(err, "not valid YAML: %s %s that starts on line %zu%s", problem, parser->context,
                         parser->context_mark.line + 1, syntax_hint(start));
    return error_set(err, "not valid YAML: %s%s", problem, syntax_hint(start));
}

const struct item *document_parse(const char *text, struct arena *arena, size_t *line, struct error *err)
{
    struct builder b = {.arena = arena};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        abort();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    int result = 0;
    for (bool ended = false; !ended && result == 0;) {
        yaml_event_t ev;
        if (!yaml_parser_parse(&parser, &ev)) {
            result = explain(&parser, text, line, err);
            break;
        }
        *line = ev.start_mark.line + 1;
        result = take_event(&b, &ev, *line, err);
        ended = ev.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&ev);
    }
    yaml_parser_delete(&parser);
    if (result < 0)
        return NULL;
    return b.root ? b.root : add(&b, ITEM_EMPTY, 1);
}
