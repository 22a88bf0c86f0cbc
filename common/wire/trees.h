/* trees.h: the pages of a tree, to bytes and back. */
#pragma once

#include "common/base/arena.h"
#include "common/model/tree.h"

/* Appends to `out`. */
void wire_encode_page(const struct tree_page *page, struct buf *out);
/* It validates each item, but not how they fit together. */
int wire_decode_page(struct bytes body, struct arena *arena, struct tree_page *page, struct error *err);
