/* `ogive-sim train`: PPO on generated scenes. As in the paper, an episode is one whole stream of tasks, and
 * every agent that chose for a task gets that task's reward. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/method/learn/ppo.h"
#include "common/os/args.h"
#include "common/os/file.h"
#include "sim/commands.h"
#include "sim/deadline/scene.h"

enum { EPOCHS = 3, BATCH = 128, TASKS = 500, LARGE_EVERY = 4 };

#define RATE 0.003
#define CLIP 0.2
#define ENTROPY 0.003
#define DISCOUNT 0.9
#define LAMBDA 0.8

struct sample {
    enum echelon echelon;
    size_t step, rows;
    const double *features;
    struct ppo_choice choice;
    double value, target;
};

struct trainer {
    struct observer observer;
    struct learned *learned;
    struct adam adam;
    struct tape tape;
    struct rng rng;

    /* Of one episode. A step is a task that was placed. */
    struct arena arena;
    VEC(struct sample) samples;
    VEC(double) rewards, values;
};

static tensor_ref value_of(struct trainer *t, const struct sample *s, tensor_ref features)
{
    return mlp_apply(&t->tape, t->learned->critics[s->echelon], tape_pool(&t->tape, features));
}

static void chose(struct observer *o, const struct contest *c, size_t chosen, const double *scores)
{
    struct trainer *t = (struct trainer *)o;
    struct host_sum all = contest_host_sum(c);
    double *rows = arena_array(&t->arena, c->n * LEARNED_FEATURES, sizeof *rows);
    struct sample s = {c->echelon, t->rewards.n, learned_features(c, &all, rows), rows,
                       .choice.log_chance = scores[chosen]};
    for (size_t i = 0; i < chosen; i++)
        s.choice.taken += c->candidate_bids[i].bid.fits;
    s.value = value_of(t, &s, tape_input(&t->tape, s.rows, LEARNED_FEATURES, rows))->values[0];
    tape_clear(&t->tape);
    VEC_PUSH(&t->samples, s);
    if (c->echelon == ECHELON_ORIGIN)
        VEC_PUSH(&t->values, s.value);
}

/* A task that no host could take left no choice to make, so its penalty falls on the one before. */
static void rewarded(struct observer *o, double reward)
{
    struct trainer *t = (struct trainer *)o;
    if (t->rewards.n < t->values.n)
        VEC_PUSH(&t->rewards, reward);
    else if (t->rewards.n)
        t->rewards.items[t->rewards.n - 1] += reward;
}

/* Returns come from the origin's critic, which sees every site. Each agent's own is its baseline. */
static void weigh(struct trainer *t)
{
    double *advantages = arena_array(&t->arena, t->rewards.n, sizeof *advantages);
    ppo_advantages(t->rewards.items, t->values.items, t->rewards.n, DISCOUNT, LAMBDA, advantages);
    double sum = 0, squares = 0, n = (double)t->samples.n;
    VEC_EACH (s, &t->samples) {
        s->target = advantages[s->step] + t->values.items[s->step];
        s->choice.advantage = s->target - s->value;
        sum += s->choice.advantage;
        squares += s->choice.advantage * s->choice.advantage;
    }
    double deviation = sqrt(fmax(squares / n - sum * sum / n / n, 1e-12));
    VEC_EACH (s, &t->samples)
        s->choice.advantage = (s->choice.advantage - sum / n) / deviation;
}

static void learn_from(struct trainer *t, const struct sample *s)
{
    tensor_ref features = tape_input(&t->tape, s->rows, LEARNED_FEATURES, s->features);
    tensor_ref loss = ppo_critic_loss(&t->tape, value_of(t, s, features), s->target);
    if (s->rows > 1) {
        tensor_ref logits = mlp_apply(&t->tape, t->learned->actors[s->echelon], features);
        loss = tape_add(&t->tape, loss, ppo_actor_loss(&t->tape, logits, s->choice, CLIP, ENTROPY));
    }
    tape_backward(&t->tape, tape_linear(&t->tape, loss, 1.0 / BATCH, 0));
    tape_clear(&t->tape);
}

static void run_epoch(struct trainer *t)
{
    for (size_t left = t->samples.n; left-- > 0;) {
        struct sample *drawn = &t->samples.items[rng_below(&t->rng, left + 1)], s = *drawn;
        *drawn = t->samples.items[left];
        t->samples.items[left] = s;
        learn_from(t, &s);
        if (left % BATCH == 0)
            adam_step(&t->adam, &t->learned->model, t->tape.gradient);
    }
}

static int run_episode(struct trainer *t, uint32_t number, struct error *err)
{
    struct scene_plan plan = {number % LARGE_EVERY ? "sym16" : "caveman56", .tasks = TASKS, .load = 0.9,
                              .seed = TRAINING_SEEDS | rng_next(&t->rng)};
    plan.tasks *= number % LARGE_EVERY ? 1 : 2;
    SCOPED(scene_free) struct scene s;
    int result = scene_make(&s, &plan, err);
    if (result == 0) {
        SCOPED(episode_free)
        struct episode e = episode_play(&s, &chooser_learned, t->learned, &t->rng, &t->observer);
        weigh(t);
        for (int i = 0; i < EPOCHS; i++)
            run_epoch(t);
    }
    arena_free(&t->arena);
    VEC_FREE(&t->samples);
    VEC_FREE(&t->rewards);
    VEC_FREE(&t->values);
    return result;
}

static int train(uint64_t seed, uint32_t episodes, struct buf *out, struct error *err)
{
    struct trainer t = {{chose, rewarded}, learned_create(), .adam.longest = 1, .rng = {seed}};
    struct model *model = &t.learned->model;
    t.tape = (struct tape){.model = model, .gradient = alloc_array(model->values.n, sizeof(double))};
    for (enum echelon echelon = 0; echelon < ECHELON_COUNT; echelon++) {
        mlp_randomise(model, t.learned->actors[echelon], &t.rng);
        mlp_randomise(model, t.learned->critics[echelon], &t.rng);
    }
    int result = 0;
    for (uint32_t i = 0; i < episodes && result == 0; i++) {
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "%u of %u\r", i, episodes);
        t.adam.rate = RATE * (episodes - i) / episodes;
        result = run_episode(&t, i + 1, err);
    }
    model_write(model, out);
    free(t.tape.gradient);
    adam_free(&t.adam);
    learned_destroy(t.learned);
    return result;
}

int cmd_train(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive-sim train",
        "Trains a network on generated workloads, and writes its weights. With the defaults it rebuilds "
        "those\n"
        "that are shipped.",
        "  ogive-sim train --out common/method/deadline/learned.weights\n",
    };
    const char *model, *path = NULL;
    uint64_t seed;
    uint32_t episodes;
    const struct option options[] = {
        {"MODEL", NULL, parse_text, &model, "Which network: deadline", .fallback = "deadline"},
        {"--out", "FILE", parse_text, &path, .help = "Where the weights go; by default to stdout"},
        {"--episodes", "N", parse_whole, &episodes, "Streams of tasks to learn from", .fallback = "400"},
        {"--seed", "N", parse_u64, &seed, "Of the first weights, the workloads and the draws",
         .fallback = "1"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (!text_equal(model, "deadline"))
        return complain(STATUS_USAGE, "'%s' is not a model; there is deadline", model);
    SCOPED(buf_free) struct buf text = {0};
    struct error err;
    if (train(seed, episodes, &text, &err) < 0 ||
        (path && file_write(path, text.data, text.size, 0644, FILE_SYNCED, &err) < 0))
        return complain(STATUS_FAILED, "%s", err.text);
    if (!path)
        fputs(text.data, stdout);
    return STATUS_DONE;
}
