#include "common/model/region.h"

#include <limits.h>

#include "common/base/rng.h"

/* With three, a region of 32 sites is mistaken for that of one name in 1,400, and one of 100 for one in 60.
 */
enum { PROBES = 3 };

static size_t bit_for(const char *site, uint64_t probe)
{
    return hash_number(hash_text(0, site), probe) % (CHAR_BIT * (size_t)SITE_FILTER_BYTES);
}

void site_filter_add(struct site_filter *f, const char *site)
{
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        size_t bit = bit_for(site, probe);
        f->bits[bit / CHAR_BIT] |= (uint8_t)(1U << bit % CHAR_BIT);
    }
}

void site_filter_merge(struct site_filter *f, const struct region *r)
{
    for (size_t i = 0; i < SITE_FILTER_BYTES; i++)
        f->bits[i] = r->filter.size == SITE_FILTER_BYTES ? f->bits[i] | r->filter.data[i] : UINT8_MAX;
}

bool region_may_have(const struct region *r, const char *site)
{
    for (uint64_t probe = 0; r->filter.size == SITE_FILTER_BYTES && probe < PROBES; probe++) {
        size_t bit = bit_for(site, probe);
        if (!(r->filter.data[bit / CHAR_BIT] >> bit % CHAR_BIT & 1))
            return false;
    }
    return true;
}
