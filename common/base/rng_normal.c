/* It is apart from rng.c so that a job's supervisor starts without the maths library. */
#include <math.h>

#include "common/base/rng.h"

double rng_normal(struct rng *r)
{
    double radius = sqrt(-2 * log(1 - rng_uniform(r)));
    return radius * cos(2 * M_PI * rng_uniform(r));
}
