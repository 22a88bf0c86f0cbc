#include "snschedd/http/page.h"

#include <string.h>

const struct api_key *page_keys(struct page *p)
{
    p->keys[0] = (struct api_key){"limit", parse_count, .out = &p->limit};
    p->keys[1] = (struct api_key){"offset", parse_whole, .out = &p->offset};
    p->keys[2] = (struct api_key){"after", parse_text, .out = &p->after};
    return p->keys;
}

struct cursor cursor_of(const char *format, ...)
{
    struct cursor c;
    FORMAT_ARGUMENTS(c.text, format);
    return c;
}

static int compare_cursors(struct cursor a, struct cursor b)
{
    char *left = a.text, *right = b.text;
    int order = 0;
    while (!order && left && right)
        order = text_compare_natural(strsep(&left, "/"), strsep(&right, "/"));
    return order ? order : !!left - !!right;
}

struct span page_span(const struct page *p, const void *rows, size_t n, size_t size, cursor_fn *name)
{
    const char *bytes = rows;
    size_t from = 0;
    for (size_t to = p->after ? n : 0; from < to;) {
        size_t middle = from + (to - from) / 2;
        if (compare_cursors(name(bytes + middle * size), cursor_of("%s", p->after)) > 0)
            to = middle;
        else
            from = middle + 1;
    }
    struct span s = {.from = LESSER(from + p->offset, n), .total = n};
    s.n = p->limit ? LESSER(p->limit, n - s.from) : n - s.from;
    if (s.from + s.n < n)
        s.next = name(bytes + (s.from + s.n - 1) * size);
    return s;
}

json_t *page_mark(const struct page *p, const struct span *s, json_t *listing)
{
    if (p->limit || p->offset || p->after)
        json_object_update_new(listing, json_pack("{s:I, s:s?}", "rows", (json_int_t)s->total, "next",
                                                  s->next.text[0] ? s->next.text : NULL));
    return listing;
}
