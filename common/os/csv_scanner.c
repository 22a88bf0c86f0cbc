#include "common/os/csv_scanner.h"

#include <string.h>

#include "common/base/quantity.h"

#define ROW_MAX_BYTES MIB
#define STRAY_QUOTE "a quotation mark is out of place; quote the whole cell, and double the marks inside it"

/* Spreadsheets pad with no-break spaces, and files joined with `cat` hold byte-order marks. */
static const char *const wide_padding[] = {"\xc2\xa0", "\xef\xbb\xbf", "\xe2\x80\x8b"};

/* The length of the padding character that starts the text, or with `at_end` ends it. */
static size_t padding(const char *text, size_t size, bool at_end)
{
    unsigned char edge = size ? (unsigned char)text[at_end ? size - 1 : 0] : 0;
    if (edge < 0x80)
        return edge == ' ' || edge == '\t' || edge == '\n';
    for (size_t i = 0; i < LENGTH(wide_padding); i++) {
        size_t length = strlen(wide_padding[i]);
        if (length <= size && memcmp(at_end ? text + size - length : text, wide_padding[i], length) == 0)
            return length;
    }
    return 0;
}

static size_t keep(struct csv_scanner *s, const char *text, size_t size)
{
    size_t offset = s->bytes.size;
    char *copy = buf_extend(&s->bytes, size + 1);
    if (size)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return offset;
}

static bool has_odd_quotes(const char *text, size_t size)
{
    bool odd = false;
    for (size_t i = 0; i < size; i++)
        odd ^= text[i] == '"';
    return odd;
}

static void on_cell(void *data, size_t whole_size, void *scanner)
{
    struct csv_scanner *s = scanner;
    const char *text = data;
    size_t size = whole_size;
    for (size_t cut; (cut = padding(text, size, false)); size -= cut)
        text += cut;
    for (size_t cut; (cut = padding(text, size, true));)
        size -= cut;
    struct csv_cell cell = {.trimmed = keep(s, text, size)};
    cell.exact = s->quoted && size < whole_size ? keep(s, data, whole_size) : cell.trimmed;
    VEC_PUSH(&s->cells, cell);
    s->width++;
    s->filled = size ? s->width : s->filled;
    /* As in: echo "a,b", which the separator has cut in two. */
    if (s->odd_quotes && size)
        s->fault = STRAY_QUOTE;
    s->odd_quotes = s->has_quotes && !s->quoted && has_odd_quotes(text, size);
    s->quoted = false;
}

static void on_row(int terminator, void *scanner)
{
    (void)terminator;
    ((struct csv_scanner *)scanner)->complete = true;
}

void csv_scanner_start(struct csv_scanner *s, struct csv_place from, char separator, bool strict)
{
    *s = (struct csv_scanner){.next = from, .start = from, .strict = strict};
    csv_init(&s->parser, CSV_REPALL_NL);
    csv_set_delim(&s->parser, (unsigned char)separator);
    csv_set_blk_size(&s->parser, 4096);
}

void csv_scanner_free(struct csv_scanner *s)
{
    csv_free(&s->parser);
    buf_free(&s->bytes);
    VEC_FREE(&s->cells);
}

/* libcsv does not tell which cells are quoted, and is strict with all or none. So a line with quotation marks
 * goes to it a cell at a time. */
static bool feed_line(struct csv_scanner *s, const char *at, const char *end)
{
    char separator = (char)csv_get_delim(&s->parser);
    s->has_quotes = s->quoted || memchr(at, '"', (size_t)(end - at));
    while (at < end) {
        const char *cut = s->has_quotes ? memchr(at, separator, (size_t)(end - at)) : NULL;
        size_t size = (size_t)((cut ? cut + 1 : end) - at);
        s->quoted |=
            s->has_quotes && at[strspn(at, separator == '\t' ? " " : " \t")] == '"' && *at != separator;
        csv_set_opts(&s->parser, CSV_REPALL_NL | (s->strict && s->quoted ? CSV_STRICT | CSV_STRICT_FINI : 0));
        if (csv_parse(&s->parser, at, size, on_cell, on_row, s) != size)
            return false;
        at += size;
    }
    return true;
}

/* libcsv gets a line at a time, so that it stops after one row and lines can be counted. */
static int read_row(struct csv_scanner *s, struct error *err)
{
    s->start = s->next;
    s->width = s->filled = s->cells.n = s->bytes.size = 0;
    s->complete = s->quoted = s->odd_quotes = false;
    s->fault = NULL;
    bool good = true;
    do {
        const char *line = s->next.text, *end = strchrnul(line, '\n');
        s->next = (struct csv_place){*end ? end + 1 : end, s->next.line + 1};
        if ((size_t)(end - s->start.text) > ROW_MAX_BYTES)
            return error_set(err, "the row is longer than %s; is a quotation mark left open?",
                             format_bytes(ROW_MAX_BYTES).text);
        good = feed_line(s, line, s->next.text);
    } while (good && !s->complete && *s->next.text && strncmp(s->start.text, "# ", 2) != 0);
    if (good && (s->complete || csv_fini(&s->parser, on_cell, on_row, s) == 0))
        return 0;
    s->fault = good ? "a quotation mark is never closed" : STRAY_QUOTE;
    csv_set_opts(&s->parser, CSV_REPALL_NL);
    csv_fini(&s->parser, on_cell, on_row, s);
    return *s->start.text == '#' && s->next.line == s->start.line + 1 ? 0 : error_set(err, "%s", s->fault);
}

int csv_scanner_next(struct csv_scanner *s, struct error *err)
{
    while (*s->next.text) {
        if (read_row(s, err) < 0)
            return -1;
        if (s->filled)
            return 1;
    }
    return 0;
}

const char *csv_scanner_cell(const struct csv_scanner *s, size_t i)
{
    return i < s->width ? s->bytes.data + s->cells.items[i].trimmed : "";
}

const char *csv_scanner_exact_cell(const struct csv_scanner *s, size_t i)
{
    return i < s->width ? s->bytes.data + s->cells.items[i].exact : "";
}
