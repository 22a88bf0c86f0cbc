/* The search over numbers of groups. It grows a model one split at a time. After each split it merges the
 * closest two groups, and steps back if that beats the smaller model, so an early mistake is not for good. */
#include "common/method/group/mixture.h"

#include <assert.h>
#include <math.h>

#include "common/base/alloc.h"
#include "common/method/group/em_moves.h"

enum { SEARCH_STEPS = 100, FINAL_STEPS = 500, REPAIRS_PER_GROUP = 2 };

/* Gains in score, as shares of what BIC charges for a group. The search only has to rank sizes, so it stops
 * EM early, and only the chosen model is run to the end. */
#define SEARCH_TOLERANCE 0.005
#define FINAL_TOLERANCE 0.00001
#define COLD_MARGIN 0.05
#define WARM_MARGIN 0.5

struct mixture {
    struct em_rows rows;
    size_t *source, source_rows; /* Where each of `rows` is among the caller's. */
    double constant;
    double group_cost;                              /* The score that a group must add to lower BIC. */
    double margin;                                  /* The score that a model must add to replace another. */
    struct em_model models[MIXTURE_GROUPS_MAX + 2]; /* The best found of each size. */
    size_t least, most;                             /* Every size between these has a model. */
    size_t start;                                   /* The size that the search began with. */
    size_t best;
};

/* Runs EM from `model`, and keeps the result if it is the best of its size. */
static bool offer(struct mixture *m, struct em_model model)
{
    em_run(&m->rows, &model, SEARCH_TOLERANCE * m->group_cost, SEARCH_STEPS);
    m->least = LESSER(m->least, model.groups);
    m->most = GREATER(m->most, model.groups);
    return em_model_keep_better(&m->models[model.groups], &model, m->margin + em_rounding(model.score));
}

static void reach_down_to(struct mixture *m, size_t groups)
{
    while (m->least > groups) {
        const struct em_model *model = &m->models[m->least];
        offer(m, em_merge(&m->rows, model, em_closest(&m->rows, model)));
    }
}

/* BIC on the scale of a score, where higher is better. A warm start's own size has the margin on its side. */
static double merit(const struct mixture *m, size_t groups)
{
    double favour = groups == m->start && groups > 1 ? m->margin : 0;
    return m->models[groups].score - (double)groups * m->group_cost + favour;
}

static size_t choose(const struct mixture *m, size_t max_groups)
{
    size_t best = m->least;
    for (size_t groups = best + 1; groups <= LESSER(m->most, max_groups); groups++)
        if (merit(m, groups) > merit(m, best) + em_rounding(m->models[best].score))
            best = groups;
    return best;
}

/* Renumbers labels from 0 as they first appear, and returns how many there are. MIXTURE_NO_LABEL stays. */
static size_t number_in_order(uint32_t *labels, size_t n)
{
    uint32_t numbers[MIXTURE_GROUPS_MAX] = {0}, groups = 0;
    for (size_t i = 0; i < n; i++) {
        if (labels[i] >= MIXTURE_GROUPS_MAX)
            continue;
        if (!numbers[labels[i]])
            numbers[labels[i]] = ++groups;
        labels[i] = numbers[labels[i]] - 1;
    }
    return groups;
}

/* No model if no row has a label. */
static struct em_model model_of_start(const struct mixture *m, const uint32_t *start)
{
    SCOPED_FREE uint32_t *labels = alloc_array(m->rows.n, sizeof *labels);
    for (size_t i = 0; i < m->rows.n; i++)
        labels[i] = start[m->source[i]];
    size_t groups = number_in_order(labels, m->rows.n);
    return groups ? em_model_of_labels(&m->rows, labels, groups) : (struct em_model){0};
}

static void begin(struct mixture *m, const uint32_t *start, size_t max_groups)
{
    struct em_model model = start ? model_of_start(m, start) : (struct em_model){0};
    m->margin = (model.groups ? WARM_MARGIN : COLD_MARGIN) * m->group_cost;
    if (!model.groups)
        model = em_model_of_all(&m->rows);
    m->start = m->least = m->most = model.groups;
    offer(m, model);
    reach_down_to(m, max_groups);
}

/* Whether merging two groups of the model one larger improved the model of this size. */
static bool repair(struct mixture *m, size_t groups, size_t just_split)
{
    const struct em_model *larger = &m->models[groups + 1];
    struct em_pair pair = em_closest(&m->rows, larger);
    bool undoes_split = pair.low == just_split && pair.high == groups;
    return groups > 1 && !undoes_split && offer(m, em_merge(&m->rows, larger, pair));
}

static void grow(struct mixture *m, size_t max_groups, const struct mixture_options *options)
{
    struct rng rng = {options->seed};
    SCOPED(em_rows_free) struct em_rows scratch = em_rows_like(&m->rows);
    size_t repairs_left = REPAIRS_PER_GROUP * max_groups;
    for (size_t groups = m->least; groups <= max_groups;) {
        /* Past the limit, a split is only worth making to repair the model that will be chosen. */
        size_t lead = less_or_zero(groups, choose(m, max_groups));
        if (lead && (groups == max_groups || (options->patience && lead >= options->patience)))
            break;
        size_t parent = 0;
        struct em_model grown =
            em_split(&m->rows, &m->models[groups], &scratch, SEARCH_TOLERANCE * m->group_cost, &rng, &parent);
        if (!grown.groups)
            break;
        if (offer(m, grown) && repairs_left && repair(m, groups, parent)) {
            repairs_left--;
            while (groups > m->least && repair(m, groups - 1, SIZE_MAX))
                groups--;
        } else {
            groups++;
        }
    }
}

struct mixture *mixture_create(const struct counts *counts, const struct mixture_options *options)
{
    struct mixture *m = alloc_array(1, sizeof *m);
    m->source_rows = counts->rows;
    m->source = alloc_array(counts->rows, sizeof *m->source);
    m->rows =
        em_rows_of(counts, options->kernel ? options->kernel : em_kernel_fastest(), m->source, &m->constant);
    m->group_cost = (double)m->rows.levels * log((double)GREATER(m->rows.n, 1)) / 2;
    size_t max_groups = LESSER(options->max_groups, MIXTURE_GROUPS_MAX);
    max_groups = LESSER(max_groups, m->rows.n);
    max_groups = GREATER(max_groups, 1);

    begin(m, options->start, max_groups);
    grow(m, max_groups, options);
    while (m->least > 1 && choose(m, max_groups) == m->least)
        reach_down_to(m, m->least - 1);
    m->most = LESSER(m->most, max_groups);
    m->best = choose(m, max_groups);
    em_run(&m->rows, &m->models[m->best], FINAL_TOLERANCE * m->group_cost, FINAL_STEPS);
    return m;
}

void mixture_destroy(struct mixture *m)
{
    if (!m)
        return;
    for (size_t groups = 0; groups < LENGTH(m->models); groups++)
        em_model_free(&m->models[groups]);
    em_rows_free(&m->rows);
    free(m->source);
    free(m);
}

size_t mixture_best(const struct mixture *m)
{
    return m->best;
}

size_t mixture_most(const struct mixture *m)
{
    return m->most;
}

static const struct em_model *model_of_size(struct mixture *m, size_t groups)
{
    assert(groups >= 1 && groups <= m->most);
    reach_down_to(m, groups);
    return &m->models[groups];
}

struct mixture_score mixture_score(struct mixture *m, size_t groups)
{
    double log_likelihood = model_of_size(m, groups)->score + m->constant;
    double parameters = (double)(groups * m->rows.levels) - 1;
    return (struct mixture_score){log_likelihood,
                                  parameters * log((double)GREATER(m->rows.n, 1)) - 2 * log_likelihood};
}

void mixture_labels(struct mixture *m, size_t groups, uint32_t *labels)
{
    const struct em_model *model = model_of_size(m, groups);
    /* Only the weights say where a row of zeros belongs. */
    size_t heaviest = 0, weight = m->rows.levels;
    for (size_t g = 1; g < groups; g++)
        if (em_group(&m->rows, model, g)[weight] > em_group(&m->rows, model, heaviest)[weight])
            heaviest = g;
    for (size_t i = 0; i < m->source_rows; i++)
        labels[i] = (uint32_t)heaviest;
    SCOPED_FREE uint32_t *fitted = alloc_array(m->rows.n, sizeof *fitted);
    em_label(&m->rows, model, fitted);
    for (size_t i = 0; i < m->rows.n; i++)
        labels[m->source[i]] = fitted[i];
    /* The search's own order can turn on rounding, and so on the kernel. */
    number_in_order(labels, m->source_rows);
}
