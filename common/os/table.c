#include "common/os/table.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

enum { COLUMNS_MAX = 32 };

static bool wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !(terminal && text_equal(terminal, "dumb"));
}

void print_coloured(enum colour colour, const char *text)
{
    static const int codes[] = {
        [COLOUR_GOOD] = 32, [COLOUR_WARN] = 33, [COLOUR_BAD] = 31, [COLOUR_FAINT] = 2};
    if (colour != COLOUR_NONE && wants_colour())
        printf("\033[%dm%s\033[0m", codes[colour], text);
    else
        fputs(text, stdout);
}

struct table table_start(const char *headings)
{
    struct table t = {0};
    while (*headings) {
        assert(t.columns < COLUMNS_MAX);
        if (*headings == '>') {
            t.right |= 1U << t.columns;
            headings++;
        }
        size_t length = strcspn(headings, " ");
        table_add(&t, "%.*s", (int)length, headings);
        table_colour(&t, COLOUR_FAINT);
        headings += length + strspn(headings + length, " ");
        t.columns++;
    }
    return t;
}

void table_add(struct table *t, const char *format, ...)
{
    char text[1024];
    FORMAT_ARGUMENTS(text, format);
    text_make_plain(text);
    VEC_PUSH(&t->cells, (struct table_cell){alloc_string(text), COLOUR_NONE});
}

void table_add_texts(struct table *t, const char *const *texts)
{
    for (; *texts; texts++)
        table_add(t, "%s", *texts);
}

void table_colour(struct table *t, enum colour colour)
{
    t->cells.items[t->cells.n - 1].colour = colour;
}

static int characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

void table_print(struct table *t)
{
    assert(t->columns && t->cells.n % t->columns == 0);
    int widths[COLUMNS_MAX] = {0};
    for (size_t i = 0; i < t->cells.n; i++)
        widths[i % t->columns] = GREATER(widths[i % t->columns], characters(t->cells.items[i].text));
    int owed = 0; /* Spaces wait for the next text, so that no line ends in them. */
    for (size_t i = 0; i < t->cells.n; i++) {
        struct table_cell *cell = &t->cells.items[i];
        size_t column = i % t->columns;
        int padding = widths[column] - characters(cell->text), before = t->right >> column & 1 ? padding : 0;
        if (cell->text[0]) {
            printf("%*s", owed + before, "");
            print_coloured(cell->colour, cell->text);
            owed = -before;
        }
        owed += padding + 2;
        if (column + 1 == t->columns) {
            putchar('\n');
            owed = 0;
        }
        free(cell->text);
    }
    VEC_FREE(&t->cells);
}
