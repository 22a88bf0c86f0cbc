/* Core-hours against violations: each scaler's efficient points, on a terminal and as SVG. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sim/backtest/plot.h"
#include "sim/scalers/report.h"

enum { COLUMNS = 64, ROWS = 18 };
/* The axis is in logs. Points with fewer violations cost far more, and would flatten the rest. */
#define FEWEST 0.001

static struct plot_line line_of(const struct sweep *s)
{
    struct plot_line line = {.name = sweep_method_name(s->method), .colour = s->method};
    for (const struct sweep_point *p = s->points; p < s->points + s->n && line.n < PLOT_POINTS_MAX; p++) {
        if (!sweep_is_efficient(s, p) || (line.n && p->result.violations < FEWEST))
            continue;
        line.x[line.n] = log10(fmax(p->result.violations, FEWEST));
        line.y[line.n++] = p->result.core_hours;
    }
    return line;
}

void scaling_write_svg(const struct scaling_report *r, struct buf *out)
{
    struct plot_line lines[SWEEP_METHODS];
    for (size_t i = 0; i < r->n; i++)
        lines[i] = line_of(&r->sweeps[i]);
    plot_document(out, "Core-hours against violations",
                  (struct plot_axis){"Minutes in violation", .percent = true, .whole = true, .decades = true},
                  (struct plot_axis){.name = "Core-hours"}, lines, r->n);
}

struct canvas {
    double low, high;
    char cells[ROWS][COLUMNS + 1];
};

/* Three decades, from FEWEST to all. */
static double column_at(double x)
{
    return (x - log10(FEWEST)) / 3 * (COLUMNS - 1);
}

static char *cell_at(struct canvas *c, double column, double y)
{
    return &c->cells[lround((c->high - y) / (c->high - c->low) * (ROWS - 1))][lround(column)];
}

static void draw(struct canvas *c, const struct plot_line *line, char mark)
{
    for (size_t i = 0; i < line->n; i++) {
        double left = column_at(line->x[i]), right = column_at(line->x[i ? i - 1 : 0]);
        for (long column = lround(left) + 1; column < lround(right); column++) {
            double part = ((double)column - left) / (right - left);
            char *cell = cell_at(c, (double)column, line->y[i] + part * (line->y[i - 1] - line->y[i]));
            if (*cell == ' ')
                *cell = '.';
        }
        *cell_at(c, left, line->y[i]) = mark;
    }
}

void scaling_print_chart(const struct scaling_report *r)
{
    struct plot_line lines[SWEEP_METHODS];
    struct canvas c = {.low = INFINITY, .high = -INFINITY};
    for (size_t i = 0; i < r->n; i++) {
        lines[i] = line_of(&r->sweeps[i]);
        for (size_t j = 0; j < lines[i].n; j++) {
            c.low = fmin(c.low, lines[i].y[j]);
            c.high = fmax(c.high, lines[i].y[j]);
        }
    }
    c.high = fmax(c.high, 1.01 * c.low);
    for (size_t row = 0; row < ROWS; row++)
        memset(c.cells[row], ' ', COLUMNS);
    for (size_t i = 0; i < r->n; i++)
        draw(&c, &lines[i], (char)(r->sweeps[i].tuned ? toupper(*lines[i].name) : *lines[i].name));
    puts("Core-hours, by each method's first letter, which is a capital where it is tuned");
    for (size_t row = 0; row < ROWS; row++) {
        int length = COLUMNS;
        while (length && c.cells[row][length - 1] == ' ')
            length--;
        double hours = c.high - (c.high - c.low) * (double)row / (ROWS - 1);
        printf("%8s |%.*s\n", row % 4 == 1 ? phrase_of("%.*f", hours < 100, hours).text : "", length,
               c.cells[row]);
    }
    const char *decade = "--------------------+";
    printf("%9s+%s%s%s\n", "", decade, decade, decade);
    printf("%8s%-22s%-20s%-20s%s\n", "", "0.1%", "1%", "10%", "100% violations");
}
