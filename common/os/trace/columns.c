#include "common/os/trace/columns.h"

#include <math.h>
#include <string.h>

#include "common/base/alloc.h"
#include "common/os/trace/trace.h"

const struct trace_columns trace_columns[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = {"cpu_cores", "cpu_util", 1000, "cores", 4096, true},
    [RESOURCE_MEMORY] = {"mem_gib", "mem_util", GIB, "GiB", 12288, true},
    [RESOURCE_DISK] = {"disk_gib", "disk_util", GIB, "GiB", 0, false},
    [RESOURCE_NETWORK] = {"net_gbit", "net_util", 1e9, "Gbit/s", 1000, false},
};

const struct trace_figure trace_figures[TRACE_FIGURES] = {
    {"speed", offsetof(struct trace_node, speed), NULL},
    {"gpu_speed", offsetof(struct trace_node, hardware.gpu_speed), NULL},
    {"idle_watts", offsetof(struct trace_node, hardware.idle_watts), "W"},
    {"peak_watts", offsetof(struct trace_node, hardware.peak_watts), "W"},
    {"gpu_idle_watts", offsetof(struct trace_node, hardware.gpu_idle_watts), "W"},
    {"gpu_peak_watts", offsetof(struct trace_node, hardware.gpu_peak_watts), "W"},
};

double trace_size_amount(enum resource r, double units)
{
    /* Binary arithmetic can leave 1.001 cores a hair under 1001 millicores. */
    double amount = units * trace_columns[r].per_unit;
    return floor(amount + fmin(amount * 1e-15, 0.25));
}

float trace_free_amount(uint64_t size, double percent)
{
    if (percent >= 100)
        return 0;
    /* Likewise 1000 less 64.4% comes out a hair under 356, which would then count as 355. */
    return slot_from_amount(fmin((double)size * (100 - percent) / 100 * (1 + 1e-13), (double)size));
}

void util_range_add(struct util_range *u, double value)
{
    u->has_zero |= value == 0;
    u->has_one |= value == 1;
    u->has_fraction |= value > 0 && value < 1;
    u->has_percentage |= value > 1.1; /* A measured share can pass 1 by a little. */
}

bool util_range_could_be_shares(const struct util_range *u)
{
    return !u->has_percentage && (u->has_fraction || (u->has_zero && u->has_one));
}

/* Apostrophes that are there already count as part of the formula, so that adding one can be undone. */
static bool starts_formula(const char *text, const char *at)
{
    if (at != text && at[-1] != ';')
        return false;
    const char *sign = at + strspn(at, "'\" ");
    return *sign && strchr("=+-@", *sign);
}

char *labels_escape(const char *labels)
{
    char *cell = alloc_array(2 * strlen(labels) + 1, 1), *to = cell;
    for (const char *at = labels; *at; at++) {
        if (starts_formula(labels, at))
            *to++ = '\'';
        *to++ = *at;
    }
    return cell;
}

char *labels_unescape(const char *cell)
{
    char *labels = alloc_array(strlen(cell) + 1, 1), *to = labels;
    for (const char *at = cell; *at; at++)
        if (*at != '\'' || !starts_formula(cell, at))
            *to++ = *at;
    return labels;
}
