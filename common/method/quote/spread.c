#include "common/method/quote/spread.h"

#include <math.h>

enum { PRIOR_WINDOWS = 4 };

static const double bins_per_unit = 10, bin_of_zero = 76;

static double error_at(double position)
{
    return sinh((position - bin_of_zero) / bins_per_unit);
}

double spread_edge(size_t bin)
{
    return error_at((double)bin);
}

void spread_add(struct spread *s, double error, double weight)
{
    double position =
        copysign(log(fabs(error) + sqrt(error * error + 1)), error) * bins_per_unit + bin_of_zero;
    s->weight[position > 0 ? (size_t)LESSER(position, ERROR_BINS - 1) : 0] += (float)weight;
}

void spread_merge(struct spread *sum, const struct spread *part, double times)
{
    for (size_t bin = 0; bin < ERROR_BINS; bin++)
        sum->weight[bin] += (float)times * part->weight[bin];
}

double spread_total(const struct spread *s)
{
    double total = 0;
    for (size_t bin = 0; bin < ERROR_BINS; bin++)
        total += s->weight[bin];
    return total;
}

double spread_quantile(const struct spread *s, double share)
{
    double total = spread_total(s), left = share * total;
    for (size_t bin = 0; bin < ERROR_BINS; bin++) {
        if (s->weight[bin] > 0 && left <= s->weight[bin])
            return error_at((double)bin + left / s->weight[bin]);
        left -= s->weight[bin];
    }
    return total > 0 ? spread_edge(ERROR_BINS) : NAN;
}

/* 1 / (2 (1 + x)^2) of its errors lie below -x. */
void spread_add_prior(struct spread *s)
{
    /* The edges' sinh is stepped along by its two exponentials, as this runs for every margin. */
    const double step = exp(1 / bins_per_unit), back = 1 / step;
    double rising = exp(-bin_of_zero / bins_per_unit), falling = 1 / rising, below = 0;
    size_t bin = 0;
    for (; bin < (size_t)bin_of_zero; bin++) {
        rising *= step;
        falling *= back;
        double edge = (rising - falling) / 2, share = 0.5 / ((1 - edge) * (1 - edge));
        s->weight[bin] += (float)(PRIOR_WINDOWS * (share - below));
        below = share;
    }
    s->weight[bin] += (float)(PRIOR_WINDOWS * (1 - below));
}

double spread_margin(struct spread errors, double risk)
{
    spread_add_prior(&errors);
    return -fmin(spread_quantile(&errors, fmin(risk, 1)), 0);
}
