/* A backtest's results as JSON. docs/methods/backtest.md explains the fields. */
#include "common/api/json.h"

#include "sim/backtest/output.h"

static void put(json_t *object, const char *key, double figure)
{
    json_object_set_new(object, key, json_figure(figure));
}

static json_t *at_availability(const struct backtest *b, size_t method, size_t i)
{
    struct method_figures f = backtest_figures(b, method, i);
    json_t *row = json_object();
    put(row, "availability", b->plan.availabilities[i]);
    put(row, "accuracy", f.accuracy);
    put(row, "coverage", f.coverage);
    put(row, "delivered", f.delivered);
    put(row, "matched", (double)b->methods[method].at[i].matched);
    put(row, "kept", (double)b->methods[method].at[i].kept);
    put(row, "eligible", (double)b->eligible[i]);
    return row;
}

static json_t *put_queries(json_t *row, const struct backtest *b, size_t method, enum search_kind kind)
{
    const struct query_traffic *q = &b->methods[method].queries[kind];
    put(row, "query_bytes", (double)q->bytes);
    put(row, "query_signature_bytes", (double)q->signature_bytes);
    put(row, "host_query_bytes", (double)q->host_bytes);
    put(row, "sites_asked", (double)q->sites);
    put(row, "hosts_asked", (double)q->hosts);
    put(row, "saving_with_queries", backtest_saving_with_queries(b, method, kind));
    return row;
}

static json_t *of_method(const struct backtest *b, size_t method)
{
    const struct method_result *m = &b->methods[method];
    struct method_figures asked = backtest_figures(b, method, b->plan.asked);
    struct method_figures always = backtest_figures(b, method, b->plan.n_availabilities - 1);
    json_t *row = json_object(), *each = json_array();
    put(row, "accuracy", asked.accuracy);
    put(row, "coverage", asked.coverage);
    put(row, "accuracy_at_100", always.accuracy);
    put(row, "coverage_at_100", always.coverage);
    put(row, "announced_bytes", (double)m->announced_bytes);
    put(row, "signature_bytes", (double)backtest_signature_bytes(b));
    put(row, "saving", backtest_saving(b, method, false));
    put(row, "saving_signed", backtest_saving(b, method, true));
    put_queries(row, b, method, SEARCH_ALL);
    if (backtest_matchers[method]->search) {
        json_object_set_new(row, "one_host", put_queries(json_object(), b, method, SEARCH_ONE));
        json_object_set_new(row, "one_host_blind", put_queries(json_object(), b, method, SEARCH_ONE_BLIND));
    }
    for (size_t i = 0; i < b->plan.n_availabilities; i++)
        json_array_append_new(each, at_availability(b, method, i));
    json_object_set_new(row, "by_availability", each);
    return row;
}

void backtest_print_json(const struct backtest *b)
{
    json_t *methods = json_object(), *losses = json_array(), *purities = json_array();
    for (size_t method = 0; method < METHOD_COUNT; method++)
        json_object_set_new(methods, backtest_matchers[method]->name, of_method(b, method));
    for (const struct loss_point *p = b->losses; p < b->losses + b->n_losses; p++)
        json_array_append_new(losses, json_pack("{sI so so}", "groups", (json_int_t)p->groups, "em",
                                                json_figure(p->em), "random", json_figure(p->random)));
    for (const struct purity_point *p = b->purities; p < b->purities + PURITY_MIXTURES; p++)
        json_array_append_new(purities, json_pack("{sI sI so so}", "true_groups", (json_int_t)p->true_groups,
                                                  "groups", (json_int_t)p->groups, "em", json_figure(p->em),
                                                  "random", json_figure(p->random)));
    json_t *all = json_pack("{so so so}", "methods", methods, "ks_loss", losses, "purity", purities);
    put(all, "hosts", (double)b->hosts);
    put(all, "sites", (double)b->sites);
    put(all, "availability", b->plan.availability);
    put(all, "seconds", (double)b->plan.duration_ms / SECOND_MS);
    put(all, "from", (double)b->plan.from_ms / SECOND_MS);
    put(all, "every", (double)b->plan.every_ms / SECOND_MS);
    put(all, "announcements", (double)b->announcements);
    put(all, "requests", (double)b->requests);
    put(all, "judged", (double)b->judged);
    json_print(all);
}
