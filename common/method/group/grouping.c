#include "common/method/group/grouping.h"

#include <math.h>

#include "common/base/vec.h"
#include "common/method/group/group_numbers.h"
#include "common/method/group/host_counts.h"
#include "common/method/group/mixture.h"

/* How many more groups to try once BIC has stopped falling. */
enum { PATIENCE = 2 };

typedef const struct grouping_host *host_ref;

/* The hosts of one kind, which are fitted apart from the rest. */
struct part {
    const host_ref *hosts;
    size_t n;
    struct mixture *mixture;
    size_t groups;
};

static int by_group(const void *a, const void *b)
{
    host_ref x = *(const host_ref *)a, y = *(const host_ref *)b;
    return x->group != y->group ? COMPARE(x->group, y->group) : COMPARE(x, y);
}

static int by_kind_and_group(const void *a, const void *b)
{
    host_ref x = *(const host_ref *)a, y = *(const host_ref *)b;
    return x->kind != y->kind ? COMPARE(x->kind, y->kind) : by_group(a, b);
}

static host_ref *sorted(const struct grouping_host *hosts, size_t n,
                        int (*compare)(const void *, const void *))
{
    host_ref *order = alloc_array(n, sizeof *order);
    for (size_t i = 0; i < n; i++)
        order[i] = &hosts[i];
    sort(order, n, sizeof *order, compare);
    return order;
}

static void fit(struct part *part, size_t max_groups, uint64_t seed)
{
    uint32_t *start = alloc_array(part->n, sizeof *start), old_groups = 0;
    for (size_t i = 0; i < part->n; i++) {
        uint32_t old = part->hosts[i]->group;
        old_groups += old && (i == 0 || old != part->hosts[i - 1]->group);
        start[i] = old && old_groups <= MIXTURE_GROUPS_MAX ? old_groups - 1 : MIXTURE_NO_LABEL;
    }
    struct counts counts = host_counts(part->hosts, part->n);
    struct mixture_options options = {
        .max_groups = max_groups, .patience = PATIENCE, .seed = seed, .start = start};
    part->mixture = mixture_create(&counts, &options);
    part->groups = mixture_best(part->mixture);
    free(counts.cells);
    free(start);
}

/* Takes a group from the kind whose BIC rises least for it. Some kind has more than one. */
static void give_up_a_group(struct part *parts, size_t n_parts)
{
    struct part *cheapest = parts;
    double least = INFINITY;
    for (struct part *p = parts; p < parts + n_parts; p++) {
        if (p->groups == 1)
            continue;
        double rise = mixture_score(p->mixture, p->groups - 1).bic - mixture_score(p->mixture, p->groups).bic;
        if (rise < least) {
            least = rise;
            cheapest = p;
        }
    }
    cheapest->groups--;
}

/* Labels the part's hosts from `first_label` on. `labels` runs beside `hosts`. */
static void label(const struct part *part, size_t first_label, const struct grouping_host *hosts,
                  uint32_t *labels)
{
    SCOPED_FREE uint32_t *own = alloc_array(part->n, sizeof *own);
    mixture_labels(part->mixture, part->groups, own);
    for (size_t i = 0; i < part->n; i++)
        labels[part->hosts[i] - hosts] = (uint32_t)first_label + own[i];
}

size_t grouping_run(struct grouping_host *hosts, size_t n, size_t max_groups, uint64_t seed)
{
    host_ref *order = sorted(hosts, n, by_kind_and_group);
    SCOPED(vec_free) VEC(struct part) parts = {0};
    for (size_t i = 0; i < n; i++) {
        if (i == 0 || order[i]->kind != order[i - 1]->kind)
            VEC_PUSH(&parts, (struct part){.hosts = order + i});
        parts.items[parts.n - 1].n++;
    }
    size_t allowed = GREATER(max_groups, parts.n), wanted = 0;
    VEC_EACH (part, &parts) {
        fit(part, allowed - (parts.n - 1), seed);
        wanted += part->groups;
    }
    for (; wanted > allowed; wanted--)
        give_up_a_group(parts.items, parts.n);

    SCOPED_FREE uint32_t *labels = alloc_array(n, sizeof *labels);
    size_t n_labels = 0;
    VEC_EACH (part, &parts) {
        label(part, n_labels, hosts, labels);
        n_labels += part->groups;
        mixture_destroy(part->mixture);
    }
    size_t groups = group_numbers_assign(hosts, n, labels, n_labels);
    free(order);
    return groups;
}

/* The share of slots at each level or above. All 0 for an empty histogram, as in hist_distance(). */
static void shares_from(const struct hist *h, double shares[LEVEL_COUNT])
{
    double per_slot = 1 / fmax((double)hist_total(h), 1);
    uint64_t reached = 0;
    for (size_t level = LEVEL_COUNT; level-- > 0;) {
        reached += h->slots[level];
        shares[level] = (double)reached * per_slot;
    }
}

/* The sum of the members' distances from their mean, in which each member weighs the same. */
static double group_loss(const host_ref *members, size_t n, enum resource r)
{
    double mean[LEVEL_COUNT] = {0}, shares[LEVEL_COUNT], loss = 0;
    for (size_t i = 0; i < n; i++) {
        shares_from(&members[i]->hists[r], shares);
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            mean[level] += shares[level];
    }
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        mean[level] /= (double)n;
    for (size_t i = 0; i < n; i++) {
        shares_from(&members[i]->hists[r], shares);
        double widest = 0;
        for (size_t level = 1; level < LEVEL_COUNT; level++)
            widest = GREATER(widest, fabs(shares[level] - mean[level]));
        loss += widest;
    }
    return loss;
}

static bool any_has(const struct grouping_host *hosts, size_t n, enum resource r)
{
    for (size_t i = 0; i < n; i++)
        if (hist_total(&hosts[i].hists[r]))
            return true;
    return false;
}

double grouping_loss(const struct grouping_host *hosts, size_t n)
{
    host_ref *order = sorted(hosts, n, by_group);
    double loss = 0;
    size_t terms = 0;
    EACH_RESOURCE (r) {
        if (!any_has(hosts, n, r))
            continue;
        terms += n;
        for (size_t first = 0, end = 0; first < n; first = end) {
            while (end < n && order[end]->group == order[first]->group)
                end++;
            loss += group_loss(order + first, end - first, r);
        }
    }
    free(order);
    return terms ? loss / (double)terms : 0;
}
