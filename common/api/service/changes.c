#include "common/api/service/changes.h"

#include <math.h>

#include "common/os/decimal.h"

int parse_replica_size(const char *text, void *out, struct error *err)
{
    if (parse_cpu(text, out, err) < 0)
        return -1;
    return *(uint64_t *)out ? 0 : error_set(err, "a replica needs some CPU");
}

int parse_request_rate(const char *text, void *out, struct error *err)
{
    struct decimal number;
    const char *rest = decimal_scan(text, &number);
    if (!rest || (rest[0] && !text_equal(rest, "/s")) || number.mark == ',' || number.value < 0)
        return error_set(err, "'%s' is not a number of requests a second, such as 120 or 0.5", text);
    *(double *)out = number.value;
    return 0;
}

int parse_latency(const char *text, void *out, struct error *err)
{
    struct decimal number;
    const char *unit = decimal_scan(text, &number);
    if (!unit || (unit[0] && !text_equal(unit, "s") && !text_equal(unit, "ms")) || number.mark == ',' ||
        number.value < 0)
        return error_set(err, "'%s' is not a latency, such as 80ms or 0.08", text);
    *(double *)out = number.value / (text_equal(unit, "ms") ? (double)SECOND_MS : 1);
    return 0;
}

int scale_wish_check(struct scale_wish w, struct rescaling *out, struct error *err)
{
    if (w.exactly >= 0 && (w.least >= 0 || w.most >= 0))
        return error_set(err, "give a number of replicas, or --min and --max, not both");
    if (w.exactly >= 0)
        w.least = w.most = w.exactly;
    if (w.least < 0 && w.most < 0 && !w.cpu)
        return error_set(err, "give a number of replicas, --min, --max or --cpu");
    *out = (struct rescaling){w.least >= 0, w.most >= 0, (uint32_t)GREATER(w.least, 0),
                              (uint32_t)GREATER(w.most, 0), w.cpu};
    return 0;
}

int service_load_check(struct service_load load, struct error *err)
{
    return isnan(load.rate) && isnan(load.latency_s) ? error_set(err, "give --rate, --latency or both") : 0;
}

bool service_is_settled(const struct service_row *row)
{
    bool in_line = true;
    for (size_t i = 0; i < row->n_replicas; i++)
        in_line &= row->replicas[i].state != REPLICA_READY || row->replicas[i].cpu == row->cpu;
    return row->state == SERVICE_STALLED || (row->state == SERVICE_READY && in_line);
}

int service_check_outcome(const char *name, const struct service_row *row, struct error *err)
{
    if (!row)
        return error_set(err, "service %s has been deleted meanwhile", name);
    if (row->state == SERVICE_STALLED)
        return error_set(err, "the rollout of %s has stalled: %s", name, row->note);
    return 0;
}
