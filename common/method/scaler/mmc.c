#include "common/method/scaler/mmc.h"

#include <math.h>

enum { HALVINGS = 24 };
#define LATE 0.05

/* Erlang's C. The sum is 1 over Erlang's B, cut short once the rest cannot matter. */
static double chance_of_waiting(uint32_t servers, double load)
{
    if (load <= 0)
        return 0;
    double sum = 1, term = 1, inverse = 1 / load;
    for (uint32_t k = servers; k > 0 && term > 1e-12 * sum && sum < 1e15; k--) {
        term *= k * inverse;
        sum += term;
    }
    double use = load / servers;
    return 1 / (sum * (1 - use) + use);
}

/* A request that waits does so for an exponential time, whose rate is the servers to spare. */
static double late(double waiting, double spare, double time)
{
    double served = exp(-time), gap = spare - 1;
    double more = fabs(gap) < 1e-7 ? time * served : (served - exp(-spare * time)) / gap;
    return served + waiting * more;
}

double mmc_late(uint32_t servers, double load, double time)
{
    return load < servers ? late(chance_of_waiting(servers, load), servers - load, time) : 1;
}

double mmc_p95(uint32_t servers, double load)
{
    if (load >= servers)
        return INFINITY;
    double waiting = chance_of_waiting(servers, load), spare = servers - load, time = MMC_IDLE_P95;
    /* The log of the tail is close to a line, so a few secant steps reach it. */
    double miss = log(late(waiting, spare, time) / LATE), step = miss / fmin(spare, 1);
    for (int i = 0; i < HALVINGS && fabs(step) > 1e-9 * time; i++) {
        double before = miss;
        time += step;
        miss = log(late(waiting, spare, time) / LATE);
        step = miss == before ? 0 : step * miss / (before - miss);
    }
    return time;
}

double mmc_capacity(uint32_t servers, double limit)
{
    double low = 0, high = servers;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(mmc_late(servers, middle, limit) <= LATE ? &low : &high) = middle;
    }
    return low;
}
