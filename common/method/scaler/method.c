#include "common/method/scaler/method.h"

#include <stdarg.h>
#include <stdio.h>

int scaler_rung_for(const struct scaler_view *v, double rate)
{
    /* No rung carries more than would fill it, and the answer is seldom far above that one. */
    int low = ladder_find(&v->ladder, rate * effort_work(v->effort)), high = low;
    for (int stride = 1; high < v->ladder.highest && scaler_capacity(v, high) < rate; stride *= 2) {
        low = high + 1;
        high = ladder_clamp(&v->ladder, high + stride);
    }
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (scaler_capacity(v, middle) >= rate)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void scaler_say(char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(reason, SCALER_REASON_SIZE, format, args);
    va_end(args);
}
