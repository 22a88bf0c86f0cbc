/* ogive: buys a replica when the risk that it removes is worth its cost. A violation has a price in replicas;
 * the size with the least cost plus price times risk is best. Equal risk at all hours would cost more, since
 * safety is cheap when the load is calm. The price that yields the asked share of violations is found by
 * running a shadow of the service at each of many prices. */
#include <limits.h>
#include <math.h>

#include "common/method/scaler/outlook.h"

enum { PRICES = 44, CHOICES = 48, STAGES = 4 };
/* A starting replica is paid for and serves nothing. So it is bought at a price this many steps lower than
 * the shadow's own, and kept at one as many higher. */
#define BAND 1
/* However dear safety is, a period's risk stays within this many times the asked share. */
#define RISK_CAP 15.0
/* Shadows remember as many periods as should hold this many violations, and are heard once they have seen
 * a few. Until then, every period gets the same risk. */
#define MEMORY 60.0
#define FIRST_HEARD 8.0
/* This many violations too many halve the share that is aimed at. */
#define DEBT_SCALE 12.0

struct shadow {
    int rung;
    int stages[STAGES]; /* The least rung since each was begun. The oldest is what serves. */
    double violations;  /* A fading count. */
};

struct pricer {
    struct outlook outlook;
    struct shadow shadows[PRICES];
    double periods; /* A fading count. */
    double debt;    /* Real violations beyond the asked share, lately. */
};

/* The sizes worth a look, from the smallest up. */
struct choices {
    size_t n;
    int rungs[CHOICES];
    double costs[CHOICES], risks[CHOICES];
};

/* Prices are a factor of the root of 2 apart. */
static double price_at(double index)
{
    return exp2(index / 2);
}

static void list_choices(const struct pricer *p, const struct scaler_view *v, struct choices *c)
{
    double asked = v->goal->violations;
    int first = scaler_rung_for(v, outlook_rate(&p->outlook, fmin(RISK_CAP * asked, 0.6)));
    int last = scaler_rung_for(v, outlook_rate(&p->outlook, asked / 30));
    c->n = 0;
    for (int rung = first; c->n < CHOICES;) {
        c->rungs[c->n] = rung;
        c->costs[c->n] = ladder_cores(&v->ladder, rung) * 1000 / (double)v->goal->usual_cpu;
        c->risks[c->n++] = outlook_chance(&p->outlook, scaler_capacity(v, rung));
        if (rung >= last)
            break;
        /* Strides grow, so that the choices are densest where the answer tends to be. */
        int left = CHOICES - (int)c->n;
        rung += GREATER(1, (last - rung) / GREATER(left * (left + 1) / 2, 1));
    }
}

/* No lower than `from`, which a lower price has chosen. */
static size_t best_at(const struct choices *c, size_t from, double price)
{
    size_t best = from;
    for (size_t i = from + 1; i < c->n && c->costs[i] - c->costs[best] < price * c->risks[best]; i++)
        if (c->costs[i] - c->costs[best] < price * (c->risks[best] - c->risks[i]))
            best = i;
    return best;
}

static int within(int rung, int low, int high)
{
    return LESSER(GREATER(rung, low), high);
}

static void judge_shadows(struct pricer *p, const struct scaler_view *v)
{
    double asked = v->goal->violations, fade = 1 - asked / MEMORY;
    int needed = scaler_rung_for(v, v->rate);
    /* What no size could have carried says nothing about a price. */
    bool avoidable = scaler_capacity(v, needed) >= v->rate;
    for (struct shadow *s = p->shadows; s < p->shadows + PRICES; s++)
        s->violations = fade * s->violations + (avoidable && s->stages[0] < needed);
    p->periods = fade * p->periods + 1;
    bool missed = isnan(v->seen->latency_s) ? v->rung < needed : v->late;
    p->debt = fmin(fmax(fade * p->debt + (avoidable && missed) - asked, -DEBT_SCALE / 2), 2 * DEBT_SCALE);
}

static void move_shadows(struct pricer *p, const struct scaler_view *v, const struct choices *c)
{
    int best[PRICES + 2 * BAND];
    size_t at = 0;
    double price = price_at(-BAND);
    for (int i = 0; i < PRICES + 2 * BAND; i++) {
        at = best_at(c, at, price);
        best[i] = c->rungs[at];
        price *= M_SQRT2;
    }
    /* A long start is covered by fewer, longer stages. */
    int stride = v->startup / STAGES + 1, depth = v->startup / stride + 1;
    bool shift = p->outlook.steps % (uint64_t)stride == 0, first = p->outlook.steps == 1;
    for (int i = 0; i < PRICES; i++) {
        struct shadow *s = &p->shadows[i];
        s->rung = within(s->rung, best[i], best[i + 2 * BAND]);
        for (int j = 0; j < STAGES; j++)
            s->stages[j] = first || j + shift >= depth ? s->rung : LESSER(s->stages[j + shift], s->rung);
    }
}

/* Where, between the shadows, violations fall to the share aimed at. If none does so well, where they come
 * close to the fewest. */
static double price_index(const struct pricer *p, double share)
{
    double allowed = fmax(share * p->periods, 1.1 * p->shadows[PRICES - 1].violations);
    int i = PRICES - 1;
    while (i > 0 && p->shadows[i - 1].violations <= allowed)
        i--;
    if (i == 0)
        return 0;
    double more = p->shadows[i - 1].violations, fewer = p->shadows[i].violations;
    return i - (allowed - fewer) / (more - fewer);
}

static int decide(void *state, const struct scaler_view *v, char *reason)
{
    struct pricer *p = state;
    if (p->outlook.steps)
        judge_shadows(p, v);
    outlook_step(&p->outlook, v);
    struct choices c;
    list_choices(p, v, &c);
    move_shadows(p, v, &c);

    double asked = v->goal->violations;
    int rung;
    if (p->periods * asked < FIRST_HEARD) {
        rung = within(v->rung, scaler_rung_for(v, outlook_steady_rate(&p->outlook, 2 * asked)),
                      scaler_rung_for(v, outlook_steady_rate(&p->outlook, asked)));
    } else {
        double index = price_index(p, asked * exp2(-p->debt / DEBT_SCALE));
        size_t low = best_at(&c, 0, price_at(index - BAND));
        rung = within(v->rung, c.rungs[low], c.rungs[best_at(&c, low, price_at(index + BAND))]);
    }
    double capacity = scaler_capacity(v, rung);
    scaler_say(reason,
               "%.4g requests/s now and a peak of %.4g expected; this size carries %.4g, with a %.1f%% risk "
               "of more",
               v->seen->rate, outlook_expected(&p->outlook), capacity,
               100 * outlook_chance(&p->outlook, capacity));
    return rung;
}

static void keep(void *state, struct serializer *k)
{
    struct pricer *p = state;
    outlook_keep(&p->outlook, k);
    for (struct shadow *s = p->shadows; s < p->shadows + PRICES; s++) {
        keep_int(k, &s->rung, INT_MIN, INT_MAX);
        for (size_t i = 0; i < STAGES; i++)
            keep_int(k, &s->stages[i], INT_MIN, INT_MAX);
        keep_doubles(k, &s->violations, 1);
    }
    keep_doubles(k, &p->periods, 1);
    keep_doubles(k, &p->debt, 1);
}

const struct scaler_method scaler_ogive = {
    .name = "ogive", .needs_rate = true, .size = sizeof(struct pricer), .decide = decide, .keep = keep};
