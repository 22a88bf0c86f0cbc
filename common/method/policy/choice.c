#include "common/method/policy/choice.h"

const struct policy *choice_policy(const struct request *r)
{
    const struct policy *policy = policy_named(r->policy);
    return policy && policy->merit ? policy : NULL;
}

const struct hardware_type *choice_type(const struct policy *policy, const struct hardware_type *types,
                                        size_t n, const struct request *r, double *merit)
{
    const struct hardware_type *best = NULL;
    *merit = 0;
    for (size_t i = 0; i < n; i++) {
        double each = hardware_type_suits(&types[i], r) ? policy->merit(&types[i], &r->demand) : 0;
        if (each > *merit) {
            best = &types[i];
            *merit = each;
        }
    }
    return best;
}

size_t choice_implementation(const double *merits, size_t n, uint32_t tried)
{
    size_t best = n;
    for (size_t i = 0; i < n; i++)
        if (!(tried >> i & 1) && (best == n || merits[i] > merits[best]))
            best = i;
    return best;
}
