/* `ogive-sim balance`: one stream of leases on a trace's hosts, placed by three rules. Forecasts and costs
 * are the daemons' own. A host is feasible when it has the amounts free at that moment, and a lease uses all
 * of them. */
#include <math.h>

#include "common/api/json.h"
#include "common/base/rng.h"
#include "common/base/vec.h"
#include "common/method/forecast/curve.h"
#include "common/method/forecast/foresight.h"
#include "common/method/policy/policy.h"
#include "common/os/table.h"
#include "sim/commands.h"
#include "sim/forecast/excerpt.h"

/* Shares of some host's size, and durations, each as likely as the others. */
static const double smallest = 0.02, largest = 0.1;
static const int64_t durations_ms[] = {HOUR_MS, 4 * HOUR_MS, 12 * HOUR_MS};

/* Kubernetes' default score: it counts what leases hold, and does not see other load. */
static double least_allocated_cost(const struct policy_host *host, const struct demand *d)
{
    struct policy_host on_paper = *host;
    on_paper.free = amounts_less(host->total, host->held);
    return -policy_share_left(&on_paper, d);
}

static const struct policy least_allocated = {.name = "least_allocated", .cost = least_allocated_cost};
static const struct policy *const rules[] = {&least_allocated, &policy_spread, &policy_forecast};
enum { RULES = LENGTH(rules) };

struct member {
    const struct trace_node *node;
    struct foresight foresight;
    struct expected expected;
    int64_t foreseen_ms;
    struct amounts now; /* The last slot's background. */
    struct amounts held[RULES];
};

struct placed_lease {
    struct member *host;
    struct amounts amounts;
    int64_t until_ms;
};

struct outcome_of_rule {
    VEC(struct placed_lease) leases;
    double placed, refused, imbalance, readings, overloaded, host_slots;
};

struct comparison {
    const struct excerpt *x;
    const struct forecaster *forecaster;
    struct member *hosts;
    struct rng rng;
    struct outcome_of_rule of[RULES];
};

static void observe(const struct comparison *c, struct member *m, int64_t slot, int64_t now_ms)
{
    const struct trace *t = &c->x->trace;
    struct series past[EXPECTED_RESOURCES];
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        past[r] = series_slice(trace_series(t, m->node, r), slot - RECENT_MS / SECOND_MS / t->slot_s, slot);
        m->now.of[r] = amount_from_slot(series_at(past[r], slot - 1));
    }
    if (m->foreseen_ms && now_ms - m->foreseen_ms < FORESIGHT_EVERY_MS)
        return;
    foresight_observe(&m->foresight, c->forecaster, past, m->node->size, m->now);
    m->expected = foresight_look(&m->foresight);
    m->foreseen_ms = now_ms;
}

static void place(struct comparison *c, size_t rule, const struct demand *d, int64_t now_ms)
{
    struct member *best = NULL;
    double least = INFINITY;
    for (struct member *m = c->hosts; m < c->hosts + c->x->n_hosts; m++) {
        struct policy_host view = {
            .total = m->node->size, .free = amounts_less(m->now, m->held[rule]), .held = m->held[rule]};
        policy_expect(&view, &m->expected);
        double cost = amounts_cover(view.free, d->amounts) ? rules[rule]->cost(&view, d) : INFINITY;
        if (cost < least)
            least = cost, best = m;
    }
    struct outcome_of_rule *o = &c->of[rule];
    *(best ? &o->placed : &o->refused) += 1;
    if (best) {
        best->held[rule] = amounts_add(best->held[rule], d->amounts);
        VEC_PUSH(&o->leases, (struct placed_lease){best, d->amounts, now_ms + d->duration_ms});
    }
}

static void arrive(struct comparison *c, int64_t now_ms)
{
    const struct trace_node *like = c->hosts[rng_below(&c->rng, c->x->n_hosts)].node;
    double share = smallest + (largest - smallest) * rng_uniform(&c->rng);
    struct demand d = {.duration_ms = durations_ms[rng_below(&c->rng, LENGTH(durations_ms))]};
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++)
        d.amounts.of[r] = (uint64_t)ceil(share * (double)like->size.of[r]);
    for (size_t rule = 0; rule < RULES; rule++)
        place(c, rule, &d, now_ms);
}

static void expire(struct outcome_of_rule *o, size_t rule, int64_t now_ms)
{
    size_t kept = 0;
    VEC_EACH (l, &o->leases) {
        if (l->until_ms > now_ms)
            o->leases.items[kept++] = *l;
        else
            l->host->held[rule] = amounts_less(l->host->held[rule], l->amounts);
    }
    o->leases.n = kept;
}

/* Imbalance is the standard deviation of the hosts' loads, for each resource. */
static void judge(struct comparison *c, size_t rule, int64_t slot)
{
    struct outcome_of_rule *o = &c->of[rule];
    SCOPED_FREE double *loads = alloc_array(c->x->n_hosts, sizeof *loads);
    for (enum resource r = RESOURCE_CPU; r <= RESOURCE_MEMORY; r++) {
        for (size_t i = 0; i < c->x->n_hosts; i++) {
            const struct member *m = &c->hosts[i];
            double free = series_at(trace_series(&c->x->trace, m->node, r), slot);
            loads[i] = 1 - (free - (double)m->held[rule].of[r]) / (double)m->node->size.of[r];
            o->overloaded += loads[i] > 1;
            o->host_slots += isnan(loads[i]) ? 0 : 1;
        }
        double deviation = curve_deviation((struct curve){loads, c->x->n_hosts, 0});
        if (!isnan(deviation))
            o->imbalance += deviation, o->readings++;
    }
}

static void run(struct comparison *c, double load, int64_t for_ms)
{
    const struct trace *t = &c->x->trace;
    int64_t slot_ms = t->slot_s * SECOND_MS, first = t->first_slot + (int64_t)c->x->first;
    int64_t end = LESSER(first + (for_ms - 1) / slot_ms + 1, t->first_slot + (int64_t)t->n_slots);
    double taken_ms = 0, due = 0; /* Of one host, by the mean lease. */
    for (size_t i = 0; i < LENGTH(durations_ms); i++)
        taken_ms += (double)durations_ms[i] * (smallest + largest) / 2;
    taken_ms /= (double)(size_t)LENGTH(durations_ms);
    for (int64_t slot = first; slot < end; slot++) {
        for (size_t i = 0; i < c->x->n_hosts; i++)
            observe(c, &c->hosts[i], slot, slot * slot_ms);
        for (size_t rule = 0; rule < RULES; rule++)
            expire(&c->of[rule], rule, slot * slot_ms);
        due += load * (double)c->x->n_hosts * (double)slot_ms / taken_ms;
        for (size_t i = (size_t)due; i > 0; i--)
            arrive(c, slot * slot_ms);
        due -= floor(due);
        for (size_t rule = 0; rule < RULES; rule++)
            judge(c, rule, slot);
    }
}

static void print_comparison(const struct comparison *c, bool json)
{
    json_auto_t *methods = json_object();
    struct table t = json ? (struct table){0} : table_start("METHOD >IMBALANCE >OVERLOADED >PLACED >REFUSED");
    for (size_t rule = 0; rule < RULES; rule++) {
        const struct outcome_of_rule *o = &c->of[rule];
        double imbalance = o->imbalance / fmax(o->readings, 1),
               overloaded = o->overloaded / fmax(o->host_slots, 1);
        json_object_set_new(methods, rules[rule]->name,
                            json_pack("{s:o, s:o, s:o, s:o}", "imbalance", json_figure(imbalance),
                                      "overloaded", json_figure(overloaded), "placed", json_figure(o->placed),
                                      "refused", json_figure(o->refused)));
        if (json)
            continue;
        table_add(&t, "%s", rules[rule]->name);
        table_add(&t, "%.4f", imbalance);
        table_add(&t, "%.2f%%", 100 * overloaded);
        table_add(&t, "%.0f", o->placed);
        table_add(&t, "%.0f", o->refused);
    }
    if (json)
        json_print(json_pack("{s:I, s:O}", "hosts", (json_int_t)c->x->n_hosts, "methods", methods));
    else
        table_print(&t);
}

int cmd_balance(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim balance",
        "Places one stream of leases on a trace's hosts by three rules, and compares how evenly they are "
        "loaded.",
        "  ogive-sim balance TRACE --load 30% --hosts 100\n",
    };
    SCOPED(excerpt_close) struct excerpt x = {0};
    struct comparison c = {.x = &x};
    double load;
    int64_t for_ms;
    bool json = false;
    const struct option options[] = {
        {.more = excerpt_options(&x, "60")},
        {"--for", "DURATION", parse_period, &for_ms, "How long to run", .fallback = "3d"},
        {"--load", "SHARE", parse_share, &load, "What leases ask for, of all the hosts have",
         .fallback = "20%"},
        {"--forecaster", "NAME", parse_forecaster, &c.forecaster, "The hosts' method",
         .fallback = "seasonal"},
        {"--seed", "N", parse_u64, &c.rng.state, "Fixes the leases", .fallback = "1"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    struct error err;
    if (excerpt_open(&x, RESOURCE_CPU, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    c.hosts = alloc_array(x.n_hosts, sizeof *c.hosts);
    for (size_t i = 0; i < x.n_hosts; i++)
        c.hosts[i].node = x.hosts[i];
    run(&c, load, for_ms);
    print_comparison(&c, json);
    for (size_t i = 0; i < x.n_hosts; i++)
        foresight_free(&c.hosts[i].foresight);
    for (size_t rule = 0; rule < RULES; rule++)
        VEC_FREE(&c.of[rule].leases);
    free(c.hosts);
    return STATUS_DONE;
}
