#include "common/model/alert.h"

#include <math.h>
#include <string.h>

#define CERTIFICATE_URGENT_MS (7 * DAY_MS)

/* Both, as a few percent of a large disk is plenty. */
#define DISK_LOW_BYTES (5 * GIB)
static const double disk_low_share = 0.05;

static const double slip_factor = 1.2, slip_chance = 0.01;

struct alert alert_of(const char *name, bool critical, const char *site, const struct identity *who,
                      const char *format, ...)
{
    struct alert a = {.critical = critical, .count = 1};
    TEXT_COPY(a.name, name);
    TEXT_COPY(a.site, site);
    TEXT_COPY(a.subject, who ? identity_describe(who).text : "");
    FORMAT_ARGUMENTS(a.text, format);
    return a;
}

static void check_expiry(const char *what, int64_t ends_ms, const struct identity *who, int64_t wall_ms,
                         alert_list *out)
{
    int64_t left_ms = ends_ms - wall_ms, unit_ms = left_ms > HOUR_MS ? HOUR_MS : SECOND_MS;
    if (!ends_ms || left_ms > CERTIFICATE_NOTICE_MS)
        return;
    struct phrase when = left_ms <= 0
                             ? phrase_of("is no longer valid")
                             : phrase_of("expires in %s", format_duration(left_ms / unit_ms * unit_ms).text);
    VEC_PUSH(out, alert_of("certificate_expiring", left_ms <= CERTIFICATE_URGENT_MS, who->site, who,
                           "the %s of %s, or its CA, %s; replace it and reload", what,
                           identity_describe(who).text, when.text));
}

void alerts_from_vitals(const struct vitals *v, const struct identity *who, int64_t wall_ms, alert_list *out)
{
    check_expiry("certificate", v->certificate_wall_ms, who, wall_ms, out);
    check_expiry("HTTPS certificate", v->https_wall_ms, who, wall_ms, out);
    if (v->damaged_file[0])
        VEC_PUSH(out,
                 alert_of("state_damaged", true, who->site, who,
                          "%s found its state damaged, and kept what was sound; its log says what was lost. "
                          "Remove %s from its state folder to clear this",
                          identity_describe(who).text, v->damaged_file));
    if (v->cannot_store)
        VEC_PUSH(
            out,
            alert_of("disk_full", true, who->site, who,
                     "%s cannot write its state, and takes on nothing new; free its disk, and see its log",
                     identity_describe(who).text));
    else if (v->disk_free < DISK_LOW_BYTES && (double)v->disk_free < disk_low_share * (double)v->disk_size)
        VEC_PUSH(out, alert_of("disk_full", !v->disk_free, who->site, who, "%s has %s of %s left on its disk",
                               identity_describe(who).text, format_bytes(v->disk_free).text,
                               format_bytes(v->disk_size).text));
}

/* The binomial's upper tail. Past the mean its terms only shrink. */
static double chance_of_at_least(uint64_t least, uint64_t of, double p)
{
    double k = (double)least, n = (double)of, sum = 0;
    double term = exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(p) + (n - k) * log1p(-p));
    for (uint64_t i = least; i <= of && term > 1e-9 * sum; i++) {
        sum += term;
        term *= (n - (double)i) / ((double)i + 1) * p / (1 - p);
    }
    return sum;
}

bool promises_are_slipping(uint64_t broken, uint64_t judged, double allowed)
{
    if ((double)broken <= slip_factor * allowed * (double)judged)
        return false;
    return allowed <= 0 || chance_of_at_least(broken, judged, allowed) < slip_chance;
}

static int by_kind(const struct alert *a, const struct alert *b)
{
    return a->critical != b->critical ? COMPARE(b->critical, a->critical) : strcmp(a->name, b->name);
}

static int by_urgency(const void *left, const void *right)
{
    const struct alert *a = left, *b = right;
    int order = by_kind(a, b);
    order = order ? order : text_compare_natural(a->site, b->site);
    order = order ? order : COMPARE(!a->subject[0], !b->subject[0]);
    order = order ? order : text_compare_natural(a->subject, b->subject);
    return order ? order : strcmp(a->text, b->text);
}

void alerts_sort(alert_list *list)
{
    VEC_SORT(list, by_urgency);
}

void alerts_fold(alert_list *list, size_t most)
{
    alerts_sort(list);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < list->n; first = end) {
        struct alert like = list->items[first];
        while (end < list->n && !by_kind(&like, &list->items[end]))
            end++;
        size_t shown = end - first > most + 1 ? most : end - first, rest = end - first - shown;
        memmove(&list->items[kept], &list->items[first], shown * sizeof like);
        kept += shown;
        if (!rest)
            continue;
        list->items[kept] = alert_of(like.name, like.critical, like.site, NULL,
                                     "the same goes for %zu more at site %s", rest, like.site);
        list->items[kept++].count = (uint32_t)rest;
    }
    list->n = kept;
}
