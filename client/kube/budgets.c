#include "client/kube/budgets.h"

#include "client/kube/pod.h"

static bool meets(const json_t *expression, const json_t *labels)
{
    const json_t *value = json_object_get(labels, text_at(expression, "key")), *each;
    bool listed = false;
    size_t i;
    json_array_foreach (json_object_get(expression, "values"), i, each)
        listed |= json_equal(each, value);
    const char *kind = text_at(expression, "operator");
    if (text_equal(kind, "In") || text_equal(kind, "NotIn"))
        return listed == text_equal(kind, "In");
    return (value != NULL) == text_equal(kind, "Exists");
}

/* An empty selector has every pod of the namespace, and a missing one has none. */
static bool covers(const json_t *budget, const json_t *metadata)
{
    const json_t *selector = json_object_get(json_object_get(budget, "spec"), "selector"), *each;
    const json_t *labels = json_object_get(metadata, "labels");
    bool all =
        json_is_object(selector) &&
        text_equal(text_at(json_object_get(budget, "metadata"), "namespace"), text_at(metadata, "namespace"));
    const char *key;
    json_object_foreach (json_object_get(selector, "matchLabels"), key, each)
        all = all && json_equal(each, json_object_get(labels, key));
    size_t i;
    json_array_foreach (json_object_get(selector, "matchExpressions"), i, each)
        all = all && meets(each, labels);
    return all;
}

bool budgets_spend(const json_t *budgets, json_int_t *spent, const json_t *metadata)
{
    size_t i, found = 0, n_found = 0;
    const json_t *budget;
    json_array_foreach (budgets, i, budget) {
        if (covers(budget, metadata)) {
            found = i;
            n_found++;
        }
    }
    /* Kubernetes evicts no pod that has several budgets. */
    if (n_found != 1)
        return !n_found;
    const json_t *status = json_object_get(json_array_get(budgets, found), "status");
    bool allowed = spent[found] < json_integer_value(json_object_get(status, "disruptionsAllowed"));
    spent[found] += allowed;
    return allowed;
}
