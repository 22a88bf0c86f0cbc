#include "common/api/host/hostlist.h"

#include <string.h>

enum { DIGITS_MAX = 9 };

struct range {
    unsigned long from, to;
    int width;
};

static bool take_number(const char **at, unsigned long *number, int *width)
{
    *at += strspn(*at, " ");
    *width = (int)strspn(*at, "0123456789");
    *number = strtoul(*at, NULL, 10);
    *at += *width;
    *at += strspn(*at, " ");
    return *width > 0 && *width <= DIGITS_MAX;
}

/* Leaves `at` on the comma or bracket that ends it. Ansible writes a range with a colon. */
static int take_range(const char **at, struct range *r, struct error *err)
{
    bool good = take_number(at, &r->from, &r->width);
    r->to = r->from;
    if (good && (**at == '-' || **at == ':')) {
        ++*at;
        good = take_number(at, &r->to, &(int){0});
    }
    if (!good || (**at != ',' && **at != ']'))
        return error_set(err, "write a range like n[001-100] or n[1-4,7]");
    return r->from <= r->to ? 0 : error_set(err, "the range %lu-%lu runs backwards", r->from, r->to);
}

static int add_machine(void *context, const char *name, struct error *err)
{
    address_list *out = context;
    struct address machine;
    if (out->n >= HOSTLIST_MAX)
        return error_set(err, "that is more than %d machines", HOSTLIST_MAX);
    if (address_parse(name, GATEWAY_PORT, &machine, err) < 0)
        return error_set(err, "'%s' is not a host name; put commas between names", name);
    if (!text_equal(machine.host, name))
        return error_set(err, "a host has a name or an address, and no port");
    machine.port = 0;
    VEC_PUSH(out, machine);
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each range
static int expand(const char *head, const char *rest, hostlist_fn *visit, void *context, struct error *err)
{
    const char *at = strchr(rest, '[');
    if (!at)
        return visit(context, phrase_of("%s%s", head, rest).text, err);
    int before = (int)(at - rest);
    const char *end = strchr(at, ']');
    if (!end)
        return error_set(err, "a ] is missing");
    while (at++ != end) {
        struct range r;
        if (take_range(&at, &r, err) < 0)
            return -1;
        for (unsigned long i = r.from; i <= r.to; i++)
            if (expand(phrase_of("%s%.*s%0*lu", head, before, rest, r.width, i).text, end + 1, visit, context,
                       err) < 0)
                return -1;
    }
    return 0;
}

/* Up to a comma outside brackets, without the spaces before it. */
static size_t pattern_length(const char *text)
{
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || text[length] != ','); length++)
        inside = text[length] == '[' || (inside && text[length] != ']');
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

int hostlist_visit(const char *text, hostlist_fn *visit, void *context, struct error *err)
{
    enum { BRACKETS_MAX = 8 };
    if (!text[strspn(text, ", ")])
        return error_set(err, "it names no machine");
    for (const char *at = text; *(at += strspn(at, ", "));) {
        size_t length = pattern_length(at), brackets = 0;
        for (size_t i = 0; i < length; i++)
            brackets += at[i] == '[';
        SCOPED_FREE char *pattern = alloc_printf("%.*s", (int)length, at);
        int result = brackets > BRACKETS_MAX ? error_set(err, "it has over %d ranges", BRACKETS_MAX)
                                             : expand("", pattern, visit, context, err);
        if (result < 0 && brackets)
            error_prepend(err, "%.100s", pattern);
        if (result < 0)
            return -1;
        at += length;
    }
    return 0;
}

int hostlist_expand(const char *text, address_list *out, struct error *err)
{
    return hostlist_visit(text, add_machine, out, err);
}
