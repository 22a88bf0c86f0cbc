#include "common/method/policy/policy.h"

static const struct policy *const policies[] = {&policy_spread, &policy_pack, &policy_energy,
                                                &policy_suitability, &policy_forecast};

const struct policy *policy_named(const char *name)
{
    for (size_t i = 0; i < LENGTH(policies); i++)
        if (text_equal(name, policies[i]->name))
            return policies[i];
    return NULL;
}

int parse_policy(const char *text, void *out, struct error *err)
{
    if (policy_named(text)) {
        *(const struct policy **)out = policy_named(text);
        return 0;
    }
    SCOPED(buf_free) struct buf known = {0};
    for (size_t i = 0; i < LENGTH(policies); i++) {
        buf_separate(&known, ", ");
        buf_printf(&known, "%s", policies[i]->name);
    }
    return error_set(err, "'%s' is not a policy; choose one of %s", text, buf_text(&known));
}

struct policy_host policy_range_of(struct policy_host host)
{
    host.room = 0;
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        host.room += host.total.of[r] ? (double)host.free.of[r] / (double)host.total.of[r] : 0;
    return host;
}

void factors_add(struct factors *f, const char *name, double value)
{
    if (f->n == FACTORS_MAX)
        return;
    TEXT_COPY(f->items[f->n].name, name);
    f->items[f->n++].value = value;
}

void policy_widen(struct policy_host *low, struct policy_host *high, const struct policy_host *other_low,
                  const struct policy_host *other_high)
{
#define WIDEN(figure)                                      \
    (low->figure = LESSER(low->figure, other_low->figure), \
     high->figure = GREATER(high->figure, other_high->figure))
    EACH_RESOURCE (r) {
        WIDEN(total.of[r]);
        WIDEN(free.of[r]);
        WIDEN(held.of[r]);
    }
    for (size_t span = 0; span < EXPECTED_SPANS; span++)
        for (size_t r = 0; r < EXPECTED_RESOURCES; r++)
            WIDEN(expected[span][r]);
    WIDEN(room);
    WIDEN(gpus);
    WIDEN(gpus_free);
    WIDEN(rating.speed);
    WIDEN(rating.idle_watts);
    WIDEN(rating.busy_watts);
    WIDEN(rating.gpu_speed);
    WIDEN(rating.gpu_idle_watts);
    WIDEN(rating.gpu_busy_watts);
}

bool policy_has_all(const struct policy_host *host, const struct demand *d)
{
    EACH_RESOURCE (r)
        if (d->amounts.of[r] && !host->total.of[r])
            return false;
    return !d->gpus || host->gpus;
}

double policy_share_left(const struct policy_host *host, const struct demand *d)
{
    double sum = 0, parts = 0;
    EACH_RESOURCE (r) {
        if (d->amounts.of[r] && host->total.of[r]) {
            sum += (double)less_or_zero(host->free.of[r], d->amounts.of[r]) / (double)host->total.of[r];
            parts++;
        }
    }
    if (d->gpus && host->gpus) {
        sum += (double)less_or_zero(host->gpus_free, d->gpus) / host->gpus;
        parts++;
    }
    return parts > 0 ? sum / parts : 0;
}
