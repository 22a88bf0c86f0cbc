#include "common/method/group/em_rows.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"

enum { SMALL_COUNTS = 256 };

struct count_logs {
    double x_log_x, log_factorial;
};

static size_t round_up(size_t n, size_t step)
{
    return (n + step - 1) / step * step;
}

static struct em_rows with_room(const struct em_kernel *kernel, size_t n, size_t levels)
{
    struct em_rows rows = {.kernel = kernel, .levels = levels, .width = round_up(levels + 1, EM_WIDTH_STEP)};
    rows.memory = alloc_array(round_up(n, EM_TILE) * rows.width + EM_SLACK, sizeof(double));
    rows.tiles = em_aligned(rows.memory);
    rows.alone = alloc_array(n, sizeof *rows.alone);
    return rows;
}

static struct count_logs compute_logs(double x)
{
    int sign; /* Plain lgamma() would write it to a global. */
    return (struct count_logs){x > 0 ? x * log(x) : 0, lgamma_r(x + 1, &sign)};
}

static inline struct count_logs logs_of(const struct count_logs *small, double x)
{
    return x < SMALL_COUNTS && x == (int)x ? small[(int)x] : compute_logs(x);
}

/* Lists the columns in use, and returns how many there are. */
static size_t find_levels(const struct counts *counts, size_t *columns)
{
    size_t levels = 0;
    for (size_t c = 0; c < counts->columns; c++) {
        size_t row = 0;
        while (row < counts->rows && counts->cells[row * counts->columns + c] == 0)
            row++;
        if (row < counts->rows)
            columns[levels++] = c;
    }
    return levels;
}

struct em_rows em_rows_of(const struct counts *counts, const struct em_kernel *kernel, size_t *source,
                          double *constant)
{
    struct count_logs small[SMALL_COUNTS];
    for (int x = 0; x < SMALL_COUNTS; x++)
        small[x] = compute_logs(x);
    SCOPED_FREE size_t *columns = alloc_array(counts->columns, sizeof *columns);
    struct em_rows rows = with_room(kernel, counts->rows, find_levels(counts, columns));
    *constant = 0;
    for (size_t i = 0; i < counts->rows; i++) {
        double *row = em_row(&rows, rows.n), total = 0;
        struct count_logs parts = {0};
        for (size_t c = 0; c < rows.levels; c++) {
            double x = counts->cells[i * counts->columns + columns[c]];
            struct count_logs logs = logs_of(small, x);
            parts.x_log_x += logs.x_log_x;
            parts.log_factorial += logs.log_factorial;
            row[c * EM_TILE] = x;
            total += x;
        }
        if (total == 0)
            continue;
        struct count_logs whole = logs_of(small, total);
        *constant += whole.log_factorial - parts.log_factorial;
        row[rows.levels * EM_TILE] = 1;
        rows.alone[rows.n] = parts.x_log_x - whole.x_log_x;
        source[rows.n++] = i;
    }
    return rows;
}

struct em_rows em_rows_like(const struct em_rows *like)
{
    return with_room(like->kernel, like->n, like->levels);
}

void em_rows_pick(struct em_rows *to, const struct em_rows *from, const size_t *picked, size_t n)
{
    to->n = n;
    for (size_t first = 0; first < n; first += EM_TILE) {
        size_t filled = LESSER(n - first, EM_TILE);
        const double *sources[EM_TILE];
        for (size_t i = 0; i < filled; i++) {
            sources[i] = em_row(from, picked[first + i]);
            to->alone[first + i] = from->alone[picked[first + i]];
        }
        double *tile = em_row(to, first);
        if (filled < EM_TILE)
            memset(tile, 0, to->width * EM_TILE * sizeof *tile);
        for (size_t c = 0; c <= from->levels; c++)
            for (size_t i = 0; i < filled; i++)
                tile[c * EM_TILE + i] = sources[i][c * EM_TILE];
    }
}

void em_rows_free(struct em_rows *rows)
{
    free(rows->memory);
    free(rows->alone);
    *rows = (struct em_rows){0};
}
