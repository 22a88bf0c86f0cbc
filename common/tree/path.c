#include "common/tree/path.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/vec.h"

/* The names of a path, without empty ones and dots. */
struct names {
    char *text;
    VEC(const char *) list;
};

static struct names split(const void *path, size_t size)
{
    struct names names = {.text = alloc_printf("%.*s", (int)size, size ? (const char *)path : "")};
    for (char *rest = names.text, *name; (name = strsep(&rest, "/"));)
        if (*name && !text_equal(name, "."))
            VEC_PUSH(&names.list, name);
    return names;
}

static void names_free(struct names *names)
{
    free(names->text);
    VEC_FREE(&names->list);
}

/* Whether the pattern matches the first `most` names, or fewer from the start. After a mismatch only the last
 * `**` takes another name, which is enough and keeps the time quadratic. */
static bool names_match(const struct names *pattern, bool anchored, const struct names *path, size_t most)
{
    size_t at = 0, retry_at = 0, name = 0, retry_name = 0;
    for (bool may_retry = !anchored; at < pattern->list.n;) {
        const char *wanted = pattern->list.items[at];
        if (text_equal(wanted, "**")) {
            may_retry = true;
            retry_at = ++at;
            retry_name = name;
        } else if (name < most && (text_equal(wanted, path->list.items[name]) ||
                                   !fnmatch(wanted, path->list.items[name], 0))) {
            at++;
            name++;
        } else if (name < most && may_retry) {
            at = retry_at;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return true;
}

bool patterns_match(struct patterns p, const char *path, bool is_folder)
{
    if (!p.n)
        return false;
    struct names names = split(path, strlen(path));
    bool matches = false;
    for (const struct bytes *text = p.items; !matches && text != p.items + p.n; text++) {
        if (!text->size)
            continue;
        struct names pattern = split(text->data, text->size);
        bool anchored = text->data[0] == '/' || (text->size > 1 && memcmp(text->data, "./", 2) == 0);
        bool spares_last = text->data[text->size - 1] == '/' && !is_folder && names.list.n;
        matches = names_match(&pattern, anchored, &names, names.list.n - spares_last);
        names_free(&pattern);
    }
    names_free(&names);
    return matches;
}

bool path_normalize(const char *path, struct buf *out)
{
    struct names names = split(path, strlen(path));
    bool inside = path[0] != '/';
    buf_truncate(out, 0);
    VEC_EACH (name, &names.list) {
        if (!text_equal(*name, "..")) {
            buf_separate(out, "/");
            buf_printf(out, "%s", *name);
            continue;
        }
        const char *slash = strrchr(buf_text(out), '/');
        inside &= out->size > 0;
        buf_truncate(out, slash ? (size_t)(slash - out->data) : 0);
    }
    names_free(&names);
    return inside;
}

void path_escape(const char *path, struct buf *out)
{
    char *plain = alloc_string(path);
    text_make_plain(plain);
    for (size_t i = 0; path[i]; i++) {
        if (plain[i] != path[i])
            buf_printf(out, "\\x%02x", (unsigned char)path[i]);
        else if (path[i] == '\\')
            buf_printf(out, "\\\\");
        else
            buf_append(out, &path[i], 1);
    }
    free(plain);
}

struct shown_path path_show(const char *path)
{
    struct shown_path shown;
    struct buf whole = {0};
    path_escape(path, &whole);
    if (whole.size < sizeof shown.text) {
        TEXT_COPY(shown.text, buf_text(&whole));
    } else {
        int half = (int)sizeof shown.text / 2 - 2;
        snprintf(shown.text, sizeof shown.text, "%.*s...%s", half, whole.data,
                 whole.data + whole.size - half);
        text_make_plain(shown.text);
    }
    buf_free(&whole);
    return shown;
}

struct shown_path path_show_for_shell(const char *path)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:@%";
    struct shown_path shown = path_show(path);
    if (!shown.text[strspn(shown.text, safe)])
        return shown;
    SCOPED(buf_free) struct buf inner = {0};
    for (const char *at = shown.text; *at; at++)
        buf_printf(&inner, *at == '\'' ? "'\\%c'" : "%c", *at);
    if (inner.size + 2 >= sizeof shown.text)
        return (struct shown_path){"PATH"};
    snprintf(shown.text, sizeof shown.text, "'%s'", inner.data);
    return shown;
}
