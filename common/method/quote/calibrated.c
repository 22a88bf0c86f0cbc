/* calibrated.c: the default. A forecast, less a margin that would have kept enough promises on this host and
 * its site. docs/methods/quotes.md gives the reasons. */
#include <math.h>

#include "common/method/quote/like_days.h"
#include "common/method/quote/recent.h"

/* In independent windows: the most that the site's errors count for, and the handicap of like days. */
enum { SITE_WINDOWS = 200, HANDICAP_WINDOWS = 6 };
enum { TESTED_MARKS = 7 * MARKS_PER_DAY };

#define TESTED_RISK 0.04
/* A host whose quotes leave less than this share unused has nothing to gain from its week. */
#define LITTLE_REGRET 0.03
/* Like days have all the say where they would have left this share of what the recent forecast left unused,
 * and none at the second. */
#define TRUSTED_RATIO 0.65
#define DISTRUSTED_RATIO 0.8

static void look(const struct question *q, struct outlook *out)
{
    struct marks m;
    struct ensemble_forecast recent[MARKS_MAX];
    float like[MARKS_MAX];
    recent_look(q, &m, recent, out);
    if (q->regularity > 0)
        like_days_look(q, &m, like, &out->like);
    out->like.trust = isnan(out->like.level) ? 0 : q->regularity;
}

/* What a quote left unused. One that broke counts as lost. */
static double regret(double quote, double truth)
{
    return quote > truth ? quote : truth - fmax(quote, 0);
}

/* Fills in the regret at each of the latest marks, the latest first, or NAN. Returns whether it is worth
 * lessening. */
static bool test_recent(const struct question *q, double regrets[TESTED_MARKS])
{
    struct marks m;
    struct outlook o = {0};
    struct ensemble_forecast said[MARKS_MAX];
    recent_look(q, &m, said, &o);
    double margin = spread_margin(o.errors, TESTED_RISK), sum = 0, had = 0;
    int tested = 0;
    for (int ago = 0; ago < TESTED_MARKS; ago++) {
        int i = m.n - 1 - m.span - ago;
        regrets[ago] = NAN;
        if (i < 0 || !said[i].seasoned || isnan(m.level[i]))
            continue;
        recent_describe(&said[i], q->size, &o);
        sum += regrets[ago] = regret(o.level - recent_drop(&o, margin), m.level[i]);
        had += m.level[i];
        tested++;
    }
    return tested >= MARKS_PER_DAY && sum > LITTLE_REGRET * had;
}

/* Both forecasts are tried on the last week. Windows of four hours are many enough for a fair test, and its
 * verdict holds for all terms, so that their quotes make sense together. */
static double regularity(const struct question *asked)
{
    struct question q = *asked;
    q.width = GREATER(4 * HOUR_MS / SECOND_MS / q.past.slot_s, 1);
    q.lead = 0;
    q.availability = asked->availability == ON_AVERAGE ? ON_AVERAGE : 0.95;
    double regrets[TESTED_MARKS], of_recent = 0, of_like = 0;
    if (!test_recent(&q, regrets))
        return 0;
    struct marks m;
    struct like_outlook o = {0};
    float said[MARKS_MAX];
    like_days_look(&q, &m, said, &o);
    double drop = like_days_drop(&o, TESTED_RISK, q.size);
    for (int ago = 0, i; ago < TESTED_MARKS && (i = m.n - 1 - m.span - ago) >= 0; ago++) {
        if (isnan(regrets[ago] + said[i] + m.level[i]))
            continue;
        of_recent += regrets[ago];
        of_like += regret(said[i] - drop, m.level[i]);
    }
    double windows = o.windows;
    if (of_recent <= 0 || windows <= 0)
        return 0;
    double ratio = of_like / of_recent * (1 + HANDICAP_WINDOWS / windows);
    return fmin(fmax((DISTRUSTED_RATIO - ratio) / (DISTRUSTED_RATIO - TRUSTED_RATIO), 0), 1);
}

static double drop_of_recent(const struct outlook *o, const struct prospect *p, double aim)
{
    /* Aim lower on few windows: a site's hosts share their bad days, so pooling them cannot make up for that.
     */
    double windows = (double)LESSER(p->seen_ms, recent_ms(p->lead_ms, p->duration_ms)) /
                     (double)GREATER(p->duration_ms, HOUR_MS);
    double risk = aim * windows / (windows + 1);
    struct spread errors = o->errors;
    double pooled = spread_total(&p->site);
    if (pooled > o->windows)
        spread_merge(&errors, &p->site, fmin(pooled - o->windows, SITE_WINDOWS) / pooled);
    /* A host unlike its site may break more than its share, but only so much more. */
    double margin = fmax(spread_margin(errors, risk), spread_margin(o->errors, 5 * risk));
    /* The scale is itself an estimate, and a poor one on a host that has seen only some days of the week. */
    double youth = 2.0 * DAY_MS / (double)GREATER(p->seen_ms, DAY_MS) - 2.0 * DAY_MS / RECENT_MS;
    return recent_drop(o, margin * (1 + fmax(youth, 0)));
}

static double margin(const struct outlook *o, const struct prospect *p)
{
    /* Aim a fifth below the risk, since the future brings what the past lacked, and the more so the later it
     * is. */
    double aim = 0.8 * p->risk * (1 - 0.6 * (double)p->lead_ms / (double)(p->lead_ms + 2 * HOUR_MS));
    double drop = fmax(drop_of_recent(o, p, aim), p->reserve * o->level);
    if (o->like.trust <= 0)
        return drop;
    double like_drop =
        o->level - o->like.level + fmax(like_days_drop(&o->like, aim, p->size), p->reserve * o->like.level);
    /* A warning is heeded sooner than a hope. */
    return drop + (like_drop - drop) * (like_drop > drop ? cbrt(o->like.trust) : o->like.trust);
}

static double amount(const struct outlook *o, const struct prospect *p)
{
    double seen = (double)p->seen_ms;
    /* 1 for a new host; it falls fast over the first day, and reaches 0 when the host is proven. */
    double doubt = fmax(1 - seen / (double)p->proof_ms, 0) / (1 + seen / (6 * HOUR_MS));
    if (isnan(o->level))
        return fmin(o->ceiling, p->now) * (1 - fmax(doubt, 0.2) / 2);
    double level = o->level - p->margin;
    if (doubt <= 0)
        return level;
    return fmin(fmin(level, o->ceiling), p->now) * (1 - doubt / 2);
}

const struct quote_method calibrated_method = {.name = "calibrated",
                                               .errors_name = "calibrated-2",
                                               .joint = true,
                                               .ladder = true,
                                               .regularity = regularity,
                                               .look = look,
                                               .margin = margin,
                                               .amount = amount};
