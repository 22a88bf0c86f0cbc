#include "common/method/group/grouping.h"

#include <math.h>

#include "common/base/vec.h"
#include "common/method/group/host_counts.h"
#include "common/method/group/mixture.h"

/* The hosts that had an old number and have a new label. */
struct overlap {
    uint32_t old, label;
    size_t hosts;
};

static int by_pair(const void *a, const void *b)
{
    const struct overlap *x = a, *y = b;
    return x->old != y->old ? COMPARE(x->old, y->old) : COMPARE(x->label, y->label);
}

static int largest_first(const void *a, const void *b)
{
    const struct overlap *x = a, *y = b;
    return x->hosts != y->hosts ? COMPARE(y->hosts, x->hosts) : by_pair(a, b);
}

/* Returns how many there are, which is at most `n`. */
static size_t find_overlaps(const struct grouping_host *hosts, size_t n, const uint32_t *labels,
                            struct overlap *overlaps)
{
    for (size_t i = 0; i < n; i++)
        overlaps[i] = (struct overlap){hosts[i].group, labels[i], 1};
    sort(overlaps, n, sizeof *overlaps, by_pair);
    size_t found = 0;
    for (size_t i = 0; i < n; i++) {
        if (found && by_pair(&overlaps[found - 1], &overlaps[i]) == 0)
            overlaps[found - 1].hosts++;
        else
            overlaps[found++] = overlaps[i];
    }
    sort(overlaps, found, sizeof *overlaps, largest_first);
    return found;
}

static bool is_taken(const uint32_t *numbers, size_t n_labels, uint32_t number)
{
    for (size_t label = 0; label < n_labels; label++)
        if (numbers[label] == number)
            return true;
    return false;
}

size_t grouping_number(struct grouping_host *hosts, size_t n, const uint32_t *labels, size_t n_labels)
{
    SCOPED_FREE uint32_t *numbers = alloc_array(n_labels, sizeof *numbers);
    SCOPED_FREE struct overlap *overlaps = alloc_array(n, sizeof *overlaps);
    size_t n_overlaps = find_overlaps(hosts, n, labels, overlaps), groups = 0;
    for (const struct overlap *o = overlaps; o < overlaps + n_overlaps; o++) {
        if (o->old && !numbers[o->label] && !is_taken(numbers, n_labels, o->old)) {
            numbers[o->label] = o->old;
            groups++;
        }
    }
    uint32_t lowest = 1;
    for (size_t i = 0; i < n; i++) {
        if (!numbers[labels[i]]) {
            while (is_taken(numbers, n_labels, lowest))
                lowest++;
            numbers[labels[i]] = lowest++;
            groups++;
        }
        hosts[i].group = numbers[labels[i]];
    }
    return groups;
}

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
    SCOPED_FREE host_ref *order = sorted(hosts, n, by_kind_and_group);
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
    return grouping_number(hosts, n, labels, n_labels);
}

/* The sum of the members' distances from their mean, in which each member weighs the same. */
static double group_loss(const host_ref *members, size_t n, enum resource r)
{
    double mean[LEVEL_COUNT] = {0}, shares[LEVEL_COUNT], loss = 0;
    for (size_t i = 0; i < n; i++) {
        hist_shares(&members[i]->hists[r], shares);
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            mean[level] += shares[level];
    }
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        mean[level] /= (double)n;
    for (size_t i = 0; i < n; i++) {
        hist_shares(&members[i]->hists[r], shares);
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
    SCOPED_FREE host_ref *order = sorted(hosts, n, by_group);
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
    return terms ? loss / (double)terms : 0;
}
