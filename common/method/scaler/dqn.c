/* dqn: the scaler of Mao, Shi and Ren. Its state is use, replicas and rate (their equation 18), it adds or
 * removes up to two replicas (19), and its reward is use plus performance (20, 21). Until its network has had
 * some training, `threshold` acts for it, and it learns from that. */
#include <math.h>

#include "common/method/scaler/method.h"
#include "common/method/scaler/qnet.h"

enum { STAY = QNET_ACTIONS / 2, STUDY_EVERY = 256, UPDATES = 96, TRUSTED_AFTER = 1500 };
/* It tries a random action in this share of periods at first, and in none after so many. */
#define EXPLORING 0.3
#define EXPLORING_PERIODS 30000.0

struct learner {
    struct qnet net;
    struct qnet_memory memory;
    struct rng rng;
    struct qnet_move open; /* The last decision, whose reward is still to come. */
    double open_at_ms;
    uint64_t studied; /* Moves, at the last study. */
};

struct training {
    struct qnet net;
    struct qnet_memory memory;
};

/* Equation 21 is misprinted. This is positive below the limit, and from there a penalty that grows with the
 * excess, up to three times the limit. */
static double performance(const struct scaler_view *v)
{
    double share = v->seen->latency_s / v->goal->latency_s;
    if (!isfinite(share)) /* There is no limit, or no latency: the model says how close it came. */
        share = v->rate /
                scaler_capacity(v, ladder_find(&v->ladder, v->seen->ready * (double)v->seen->cpu / 1000));
    return share < 1 ? 1 / (1 + share) : -v->goal->penalty * fmin(share, 3);
}

static double reward(const struct scaler_view *v)
{
    return fmin(v->use, 1) * v->seen->ready / (v->seen->ready + v->seen->starting) + performance(v);
}

/* Sizes and rates are both in usual replicas, and in logs, so that any service's are near 0. */
static void describe(const struct scaler_view *v, float *state)
{
    double usual = (double)v->goal->usual_cpu / 1000;
    state[0] = (float)(4 * fmin(v->use, 1) - 2);
    state[1] = (float)(log1p(ladder_cores(&v->ladder, v->rung) / usual) - 2);
    state[2] = (float)(log1p(v->rate * effort_work(v->effort) / usual) - 1.5);
}

static int choose(struct learner *l, const struct scaler_view *v, struct qnet_range allowed, char *reason)
{
    /* A real service is listening, so no experiment takes away what it is short of. */
    if (rng_uniform(&l->rng) < EXPLORING * (1 - (double)l->memory.added / EXPLORING_PERIODS)) {
        int action = (int)rng_between(&l->rng, v->late ? STAY : allowed.first, allowed.last);
        scaler_say(reason, "trying %+d at random, to learn from it", action - STAY);
        return action;
    }
    if (l->net.adam.steps < TRUSTED_AFTER)
        return STAY + ladder_clamp(&v->ladder, scaler_threshold.decide(NULL, v, reason)) - v->rung;
    double value;
    int action = qnet_best(&l->net, l->open.from, allowed, &value);
    scaler_say(reason, "%+d has the highest learnt value, %.3f, at %s %.0f%% and %.4g requests/s",
               action - STAY, value, v->gauge, 100 * v->use, v->seen->rate);
    return action;
}

static int decide(void *state, const struct scaler_view *v, char *reason)
{
    struct learner *l = state;
    struct qnet_range allowed = {STAY + ladder_clamp(&v->ladder, v->rung - STAY) - v->rung,
                                 STAY + ladder_clamp(&v->ladder, v->rung + STAY) - v->rung};
    /* After periods without metrics, what is seen is not what the last action led to. */
    if (l->open_at_ms > 0 && v->clock_ms - l->open_at_ms < 1.5 * (double)v->seen->period_ms) {
        describe(v, l->open.to);
        l->open.reward = (float)reward(v);
        l->open.next = allowed;
        qnet_remember(&l->memory, l->open);
    }
    describe(v, l->open.from);
    l->open.action = choose(l, v, allowed, reason);
    l->open_at_ms = v->clock_ms;
    return v->rung + l->open.action - STAY;
}

static void start(void *state, uint64_t seed)
{
    struct learner *l = state;
    qnet_init(&l->net, seed);
    l->rng.state = hash_text(seed, "explore");
}

static void finish(void *state)
{
    qnet_free(&((struct learner *)state)->net);
}

static void keep(void *state, struct serializer *k)
{
    struct learner *l = state;
    qnet_keep(&l->net, &l->memory, k);
    keep_word(k, &l->rng.state);
    keep_word(k, &l->studied);
    keep_floats(k, l->open.from, QNET_INPUTS);
    keep_int(k, &l->open.action, 0, QNET_ACTIONS - 1);
    keep_doubles(k, &l->open_at_ms, 1);
}

static void *study_begin(void *state)
{
    struct learner *l = state;
    if (l->memory.added / STUDY_EVERY <= l->studied / STUDY_EVERY)
        return NULL;
    l->studied = l->memory.added;
    struct training *training = alloc_array(1, sizeof *training);
    training->net = qnet_copy(&l->net);
    training->memory = l->memory;
    return training;
}

static void study_run(void *study)
{
    struct training *training = study;
    qnet_train(&training->net, &training->memory, UPDATES);
}

static void study_take(void *state, void *study)
{
    struct learner *l = state;
    struct training *training = study;
    struct qnet old = l->net;
    l->net = training->net;
    training->net = old;
}

static void study_free(void *study)
{
    qnet_free(&((struct training *)study)->net);
    free(study);
}

const struct scaler_method scaler_dqn = {
    .name = "dqn",
    .needs_rate = true,
    .size = sizeof(struct learner),
    .decide = decide,
    .start = start,
    .finish = finish,
    .keep = keep,
    .study_begin = study_begin,
    .study_run = study_run,
    .study_take = study_take,
    .study_free = study_free,
};
