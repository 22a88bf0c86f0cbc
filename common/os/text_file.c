#include "common/os/text_file.h"

#include <iconv.h>
#include <string.h>

#include "common/os/file.h"
#include "common/os/gzip.h"

static bool starts_with(const struct buf *b, const char *bytes, size_t size)
{
    return b->size >= size && memcmp(b->data, bytes, size) == 0;
}

static int replace(struct buf *text, struct buf *next, int result)
{
    buf_free(text);
    *text = *next;
    return result;
}

/* NULL for UTF-8 and the one-byte encodings. */
static const char *wide_encoding(const struct buf *b)
{
    if (starts_with(b, "\xff\xfe\0\0", 4) || starts_with(b, "\0\0\xfe\xff", 4))
        return "UTF-32";
    if (starts_with(b, "\xff\xfe", 2) || starts_with(b, "\xfe\xff", 2))
        return "UTF-16";
    /* Without a mark, ASCII at the start still gives UTF-16 away. */
    const char *c = b->data;
    if (b->size >= 4 && c[0] && !c[1] && c[2] && !c[3])
        return "UTF-16LE";
    return b->size >= 4 && !c[0] && c[1] && !c[2] && c[3] ? "UTF-16BE" : NULL;
}

static int convert(const char *encoding, const struct buf *wide, struct buf *out, struct error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return error_set(err, "this system cannot convert %s; save the file as UTF-8", encoding);
    size_t left = wide->size, room = wide->size / 2 * 3;
    char *from = wide->data, *to = buf_extend(out, room);
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    buf_truncate(out, out->size - room);
    return left ? error_set(err, "byte %zu is not valid %s", wide->size - left + 1, encoding) : 0;
}

static void unify_line_ends(struct buf *text)
{
    if (!strchr(buf_text(text), '\r'))
        return;
    size_t kept = 0;
    for (const char *c = buf_text(text); *c; c++) {
        if (*c != '\r')
            text->data[kept++] = *c;
        else if (c[1] != '\n')
            text->data[kept++] = '\n';
    }
    buf_truncate(text, kept);
}

static int decode(struct buf *text, size_t max_bytes, struct error *err)
{
    struct buf expanded = {0}, narrow = {0};
    if (gzip_detect(text) && replace(text, &expanded, gzip_expand(text, max_bytes, &expanded, err)) < 0)
        return -1;
    const char *encoding = wide_encoding(text);
    if (encoding && replace(text, &narrow, convert(encoding, text, &narrow, err)) < 0)
        return -1;
    if (starts_with(text, "PK\3\4", 4))
        return error_set(err, "it is a zip archive or a workbook, not text; unpack it or save it as text");
    size_t length = strlen(buf_text(text));
    if (length < text->size)
        return error_set(err, "it is not text: byte %zu is a NUL", length + 1);
    while (starts_with(text, "\xef\xbb\xbf", 3) && length - text->size < 6) /* Some tools add a second. */
        buf_drop_front(text, 3);
    unify_line_ends(text);
    return 0;
}

int text_file_read(const char *path, size_t max_bytes, struct buf *out, struct error *err)
{
    if (file_read(path, max_bytes, out, err) < 0)
        return -1;
    return decode(out, max_bytes, err) < 0 ? error_wrap(err, "%s", path) : 0;
}
