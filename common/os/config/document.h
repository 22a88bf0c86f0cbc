/* document.h: YAML as a tree of texts that know their lines. It takes only the plain part of the language. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

enum { DOCUMENT_DEPTH_MAX = 16 };

enum item_kind { ITEM_EMPTY, ITEM_TEXT, ITEM_LIST, ITEM_MAP };

struct item {
    enum item_kind kind;
    size_t line;      /* In a map, that of the key. */
    const char *key;  /* NULL outside a map. */
    const char *text; /* "" unless it is a text. */
    const struct item *first, *next;
    size_t n_children;
};

/* `text` is UTF-8. On failure `*line` is the line at fault. Repeated keys are the caller's to find. */
const struct item *document_parse(const char *text, struct arena *arena, size_t *line, struct error *err);
