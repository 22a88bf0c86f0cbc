/* The methods by name, and a scaler's life apart from its steps. */
#include <math.h>

#include "common/base/alloc.h"
#include "common/method/scaler/state.h"

static const struct scaler_method *const methods[] = {&scaler_threshold, &scaler_hpa, &scaler_predictive,
                                                      &scaler_dqn, &scaler_ogive};

const struct scaler_method *scaler_method_at(size_t index)
{
    return index < LENGTH(methods) ? methods[index] : NULL;
}

const struct scaler_method *scaler_named(const char *name)
{
    for (size_t i = 0; i < LENGTH(methods); i++)
        if (text_equal(name, methods[i]->name))
            return methods[i];
    return NULL;
}

int parse_scaler(const char *text, void *out, struct error *err)
{
    if (scaler_named(text)) {
        *(const struct scaler_method **)out = scaler_named(text);
        return 0;
    }
    SCOPED(buf_free) struct buf known = {0};
    for (size_t i = 0; i < LENGTH(methods); i++) {
        buf_separate(&known, ", ");
        buf_printf(&known, "%s", methods[i]->name);
    }
    return error_set(err, "'%s' is not a scaler; choose one of %s", text, buf_text(&known));
}

int scaler_check_goal(const struct scaler_goal *g, struct error *err)
{
    if (!g->min_replicas || g->min_replicas > g->max_replicas || g->max_replicas > SCALER_REPLICAS_MAX)
        return error_set(err, "replicas from %u to %u: the bounds must be in order, from 1 to %d",
                         g->min_replicas, g->max_replicas, SCALER_REPLICAS_MAX);
    if (!g->min_cpu || g->min_cpu > g->usual_cpu || g->usual_cpu > g->max_cpu || g->max_cpu > QUANTITY_MAX)
        return error_set(err,
                         "a replica's least, usual and most CPU are %s, %s and %s: they must be in order, "
                         "and above 0",
                         format_cpu(g->min_cpu).text, format_cpu(g->usual_cpu).text,
                         format_cpu(g->max_cpu).text);
    if (!isfinite(g->latency_s) || g->latency_s < 0)
        return error_set(err, "the latency limit is %g s, but must be 0 or more", g->latency_s);
    if (!(g->violations >= 0 && g->violations <= 0.5))
        return error_set(err, "the share of violations is %g%%, but can be 50%% at most",
                         100 * g->violations);
    if (!(g->target_use >= 0 && g->target_use <= 1))
        return error_set(err, "the target use is %g%%, but can be 100%% at most", 100 * g->target_use);
    if (!(g->penalty >= 0 && g->penalty <= 1000))
        return error_set(err, "the penalty is %g, but must be from 0 to 1000", g->penalty);
    if (g->startup_ms < 0 || g->settle_ms < 0)
        return error_set(err, "the times to start and to settle must be 0 or more");
    return 0;
}

struct scaler *scaler_create(const struct scaler_method *method, uint64_t seed)
{
    struct scaler *s = alloc_array(1, sizeof *s);
    s->method = method;
    s->seed = seed;
    s->state = alloc_array(method->size, 1);
    if (method->start)
        method->start(s->state, seed);
    return s;
}

void scaler_destroy(struct scaler *s)
{
    if (!s)
        return;
    if (s->method->finish)
        s->method->finish(s->state);
    free(s->state);
    free(s);
}

const struct scaler_method *scaler_method_of(const struct scaler *s)
{
    return s->method;
}

struct scaler_study {
    const struct scaler_method *method;
    void *copy;
    bool done;
};

struct scaler_study *scaler_study_begin(struct scaler *s)
{
    void *copy = s->method->study_begin && !s->studying ? s->method->study_begin(s->state) : NULL;
    if (!copy)
        return NULL;
    s->studying = true;
    return alloc_copy(&(struct scaler_study){s->method, copy, false}, sizeof(struct scaler_study));
}

void scaler_study_run(struct scaler_study *study)
{
    study->method->study_run(study->copy);
    study->done = true;
}

void scaler_study_end(struct scaler *s, struct scaler_study *study)
{
    /* The scaler may have been replaced or restored since, and then the study is not its own. */
    if (s->studying && s->method == study->method) {
        s->studying = false;
        if (study->done)
            s->method->study_take(s->state, study->copy);
    }
    scaler_study_free(study);
}

void scaler_study_free(struct scaler_study *study)
{
    if (study)
        study->method->study_free(study->copy);
    free(study);
}
