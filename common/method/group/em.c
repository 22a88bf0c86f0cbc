#include "common/method/group/em.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/base/alloc.h"

/* What a pass over the rows works in. */
struct pass {
    double *logs;   /* For each group, the log of each level's probability, then of the group's weight. */
    double *scores; /* Of one tile. */
    void *memory;
};

struct em_model em_model_empty(const struct em_rows *rows, size_t groups)
{
    return (struct em_model){groups, alloc_array(groups * rows->width, sizeof(double)), -INFINITY};
}

struct em_model em_model_of_all(const struct em_rows *rows)
{
    struct em_model model = em_model_empty(rows, 1);
    for (size_t first = 0; first < rows->n; first += EM_TILE) {
        const double *tile = em_row(rows, first), *ones = tile + rows->levels * EM_TILE;
        rows->kernel->add(tile, rows->width, ones, 1, model.sums);
    }
    return model;
}

struct em_model em_model_of_labels(const struct em_rows *rows, const uint32_t *labels, size_t groups)
{
    struct em_model model = em_model_empty(rows, groups);
    for (size_t i = 0; i < rows->n; i++)
        for (size_t c = 0; c <= rows->levels && labels[i] < groups; c++)
            em_group(rows, &model, labels[i])[c] += em_row(rows, i)[c * EM_TILE];
    return model;
}

bool em_model_keep_better(struct em_model *kept, struct em_model *offer, double margin)
{
    bool better = offer->groups && (!kept->groups || offer->score > kept->score + margin);
    em_model_free(better ? kept : offer);
    if (better)
        *kept = *offer;
    *offer = (struct em_model){0};
    return better;
}

void em_model_free(struct em_model *model)
{
    free(model->sums);
    *model = (struct em_model){0};
}

static void take_logs(const struct em_rows *rows, const struct em_model *model, double *logs)
{
    double weights = 0, lent = EM_PRIOR / (double)GREATER(rows->levels, 1);
    for (size_t g = 0; g < model->groups; g++)
        weights += em_group(rows, model, g)[rows->levels] + EM_PRIOR;
    for (size_t g = 0; g < model->groups; g++, logs += rows->width) {
        const double *sums = em_group(rows, model, g);
        double total = 0;
        for (size_t c = 0; c < rows->levels; c++)
            total += sums[c] + lent;
        for (size_t c = 0; c < rows->levels; c++)
            logs[c] = log((sums[c] + lent) / total);
        logs[rows->levels] = log((sums[rows->levels] + EM_PRIOR) / weights);
    }
}

static struct pass pass_start(const struct em_rows *rows, const struct em_model *model)
{
    struct pass p = {.memory =
                         alloc_array(model->groups * (EM_TILE + rows->width) + EM_SLACK, sizeof(double))};
    p.scores = em_aligned(p.memory);
    p.logs = p.scores + model->groups * EM_TILE;
    take_logs(rows, model, p.logs);
    return p;
}

static void step(const struct em_rows *rows, struct em_model *model, const struct pass *p)
{
    memset(model->sums, 0, model->groups * rows->width * sizeof *model->sums);
    double score = 0;
    size_t first = 0;
    for (; first < rows->n; first += EM_TILE) {
        const double *tile = em_row(rows, first);
        rows->kernel->score(tile, rows->width, p->logs, model->groups, p->scores);
        score += rows->kernel->share(p->scores, model->groups);
        rows->kernel->add(tile, rows->width, p->scores, model->groups, model->sums);
    }
    /* A row of padding scored 0 in every group. */
    model->score = score - (double)(first - rows->n) * log((double)model->groups);
}

double em_rounding(double score)
{
    return fabs(score) * 1e-13;
}

void em_run(const struct em_rows *rows, struct em_model *model, double tolerance, size_t max_steps)
{
    struct pass p = pass_start(rows, model);
    for (size_t steps = 1;; steps++) {
        double before = model->score;
        step(rows, model, &p);
        if (steps >= max_steps || model->score - before < tolerance + em_rounding(model->score))
            break;
        take_logs(rows, model, p.logs);
    }
    free(p.memory);
}

void em_label(const struct em_rows *rows, const struct em_model *model, uint32_t *labels)
{
    struct pass p = pass_start(rows, model);
    for (size_t first = 0; first < rows->n; first += EM_TILE) {
        rows->kernel->score(em_row(rows, first), rows->width, p.logs, model->groups, p.scores);
        for (size_t i = 0; i < LESSER(rows->n - first, EM_TILE); i++) {
            size_t best = 0;
            for (size_t g = 1; g < model->groups; g++)
                best = p.scores[g * EM_TILE + i] > p.scores[best * EM_TILE + i] ? g : best;
            labels[first + i] = (uint32_t)best;
        }
    }
    free(p.memory);
}

void em_draw(const struct em_rows *rows, const struct em_model *model, struct rng *rng, uint32_t *labels)
{
    struct pass p = pass_start(rows, model);
    for (size_t first = 0; first < rows->n; first += EM_TILE) {
        rows->kernel->score(em_row(rows, first), rows->width, p.logs, model->groups, p.scores);
        rows->kernel->share(p.scores, model->groups);
        for (size_t i = 0; i < LESSER(rows->n - first, EM_TILE); i++) {
            double left = rng_uniform(rng);
            uint32_t passed = 0;
            for (size_t g = 0; g + 1 < model->groups; g++) {
                left -= p.scores[g * EM_TILE + i];
                passed += left >= 0;
            }
            labels[first + i] = passed;
        }
    }
    free(p.memory);
}

double em_misfit(const struct em_rows *rows, const struct em_model *model, double *misfit)
{
    assert(model->groups == 1);
    struct pass p = pass_start(rows, model);
    double score = 0;
    for (size_t first = 0; first < rows->n; first += EM_TILE) {
        rows->kernel->score(em_row(rows, first), rows->width, p.logs, 1, p.scores);
        for (size_t i = 0; i < LESSER(rows->n - first, EM_TILE); i++) {
            misfit[first + i] = rows->alone[first + i] - p.scores[i];
            score += p.scores[i];
        }
    }
    free(p.memory);
    return score;
}
