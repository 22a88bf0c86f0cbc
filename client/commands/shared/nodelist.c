#include "client/commands/shared/nodelist.h"

#include <ctype.h>
#include <string.h>

/* Slurm refuses a longer range. */
enum { DIGITS_MAX = 9, RANGE_MAX = 16384 };

struct numbered {
    const char *name;
    int prefix, digits; /* Lengths. A name that ends in no number is all prefix. */
    unsigned long number;
};

static struct numbered split(const char *name)
{
    int length = (int)strlen(name), prefix = length;
    while (prefix && isdigit((unsigned char)name[prefix - 1]))
        prefix--;
    if (!prefix || length - prefix > DIGITS_MAX)
        prefix = length;
    return (struct numbered){name, prefix, length - prefix, strtoul(name + prefix, NULL, 10)};
}

static int by_prefix(const struct numbered *a, const struct numbered *b)
{
    int order = strncmp(a->name, b->name, (size_t)LESSER(a->prefix, b->prefix));
    return order ? order : COMPARE(a->prefix, b->prefix);
}

static int in_order(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    int order = by_prefix(a, b);
    return order                    ? order
           : a->digits != b->digits ? COMPARE(a->digits, b->digits)
                                    : COMPARE(a->number, b->number);
}

/* A range is expanded at the width of its start: n[08-10], n[8-10]. */
static bool continues(const struct numbered *first, const struct numbered *next)
{
    return next - first < RANGE_MAX &&
           text_equal(phrase_of("%0*lu", first->digits, next[-1].number + 1).text, next->name + next->prefix);
}

static void write_group(const struct numbered *first, const struct numbered *end, struct buf *out)
{
    if (end - first == 1) {
        buf_printf(out, "%s", first->name);
        return;
    }
    buf_printf(out, "%.*s[", first->prefix, first->name);
    for (const struct numbered *next = first; first < end; first = next) {
        for (next++; next < end && continues(first, next);)
            next++;
        buf_printf(out, "%s", first->name + first->prefix);
        if (next - first > 1)
            buf_printf(out, "-%s", next[-1].name + first->prefix);
        buf_printf(out, "%c", next < end ? ',' : ']');
    }
}

size_t nodelist_write(const char *const *names, size_t n, struct buf *out)
{
    SCOPED_FREE struct numbered *all = alloc_array(n, sizeof *all);
    for (size_t i = 0; i < n; i++)
        all[i] = split(names[i]);
    sort(all, n, sizeof *all, in_order);
    size_t distinct = 0;
    for (size_t i = 0; i < n; i++)
        if (!distinct || in_order(&all[distinct - 1], &all[i]))
            all[distinct++] = all[i];
    for (size_t first = 0, end = 0; first < distinct; first = end) {
        for (end++; end < distinct && all[first].digits && !by_prefix(&all[first], &all[end]);)
            end++;
        buf_printf(out, "%s", first ? "," : "");
        write_group(all + first, all + end, out);
    }
    return distinct;
}

size_t nodelist_of_reply(const struct reply *r, struct buf *out)
{
    SCOPED(vec_free) VEC(const char *) names = {0};
    VEC_EACH (p, &r->places)
        VEC_PUSH(&names, p->host);
    VEC_EACH (h, &r->hosts)
        VEC_PUSH(&names, h->name);
    VEC_EACH (l, &r->leases)
        VEC_PUSH(&names, l->place.host);
    return nodelist_write(names.items, names.n, out);
}

void nodelist_print(const struct reply *r)
{
    SCOPED(buf_free) struct buf list = {0};
    if (nodelist_of_reply(r, &list) < GREATER(r->places.n, r->hosts.n))
        complain(STATUS_DONE,
                 "hosts at different sites share a name, which is listed once; --site picks one");
    puts(buf_text(&list));
}
