/* `ogive-sim train`: PPO on generated scenes. As in the paper, an episode is one whole stream of tasks. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/method/learn/ppo.h"
#include "common/os/args.h"
#include "common/os/file.h"
#include "sim/commands.h"
#include "sim/deadline/scene.h"

enum { EPOCHS = 3, BATCH = 128, CURVE_EVERY = 20, CURVE_SEEDS = 10 };

#define RATE 0.003
#define CLIP 0.2
#define ENTROPY 0.003
#define LAMBDA 0.95
/* The curve is measured on seeds from here up, which neither training nor the published figures use. */
#define CURVE_FIRST_SEED 1001

struct training_plan {
    const char *topology;
    uint64_t seed;
    uint32_t episodes;
    uint32_t tasks_seed; /* 0 for new tasks in each episode. */
    double discount;
    bool all_agents;
};

struct sample {
    enum echelon echelon;
    size_t step, rows;
    const double *features;
    struct ppo_choice choice;
    double value, target;
};

struct trainer {
    struct observer observer;
    const struct training_plan *plan;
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

/* What the other sites proposed did not cause the reward, and would mostly add noise to the gradient. The
 * origin had a row for each site that proposed, in the order of their samples. */
static void keep_winning_site(struct trainer *t, const struct sample *origin)
{
    struct sample *sites = t->samples.items + t->samples.n - origin->rows;
    sites[0] = sites[origin->choice.taken];
    t->samples.n -= origin->rows - 1;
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
    if (c->echelon == ECHELON_ORIGIN && !t->plan->all_agents)
        keep_winning_site(t, &s);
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
    ppo_advantages(t->rewards.items, t->values.items, t->rewards.n, t->plan->discount, LAMBDA, advantages);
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

static int make_scene(const struct trainer *t, uint64_t seed, struct scene *s, struct error *err)
{
    return scene_make(s, &(struct scene_plan){t->plan->topology, .load = 0.9, .seed = seed}, err);
}

/* Gives Φ of the episode, as it was played before the lesson. */
static int run_episode(struct trainer *t, double *phi, struct error *err)
{
    uint64_t fresh = TRAINING_SEEDS | rng_next(&t->rng);
    SCOPED(scene_free) struct scene s;
    if (make_scene(t, t->plan->tasks_seed ? t->plan->tasks_seed : fresh, &s, err) < 0)
        return -1;
    SCOPED(episode_free)
    struct episode e = episode_play(&s, &chooser_learned, t->learned, &t->rng, &t->observer);
    *phi = referee_rule(&s, &e).phi;
    weigh(t);
    for (int i = 0; i < EPOCHS; i++)
        run_epoch(t);
    arena_free(&t->arena);
    VEC_FREE(&t->samples);
    VEC_FREE(&t->rewards);
    VEC_FREE(&t->values);
    return 0;
}

/* It has its own draws, so that asking for a curve does not change the weights. */
static int add_to_curve(const struct trainer *t, uint32_t episodes, double trained_phi, struct buf *curve,
                        struct error *err)
{
    const struct chooser *const choosers[] = {&chooser_learned, &chooser_greedy};
    double phi[LENGTH(choosers)] = {0};
    for (uint64_t seed = CURVE_FIRST_SEED; seed < CURVE_FIRST_SEED + CURVE_SEEDS; seed++) {
        SCOPED(scene_free) struct scene s;
        if (make_scene(t, seed, &s, err) < 0)
            return -1;
        for (size_t i = 0; i < LENGTH(choosers); i++) {
            SCOPED(episode_free)
            struct episode e = episode_play(&s, choosers[i], t->learned, &(struct rng){seed}, NULL);
            phi[i] += referee_rule(&s, &e).phi / CURVE_SEEDS;
        }
    }
    buf_printf(curve, "%u,%s,%.4f,%.4f\n", episodes, episodes ? phrase_of("%.4f", trained_phi).text : "",
               phi[0], phi[1]);
    return 0;
}

static int run_episodes(struct trainer *t, struct buf *curve, struct error *err)
{
    const uint32_t episodes = t->plan->episodes;
    if (curve && add_to_curve(t, 0, 0, curve, err) < 0)
        return -1;
    for (uint32_t done = 0; done < episodes;) {
        uint32_t n = LESSER(episodes - done, CURVE_EVERY);
        double sum = 0, phi;
        for (uint32_t i = 0; i < n; i++, done++) {
            if (isatty(STDERR_FILENO))
                fprintf(stderr, "%u of %u\r", done, episodes);
            t->adam.rate = RATE * (episodes - done) / episodes;
            if (run_episode(t, &phi, err) < 0)
                return -1;
            sum += phi;
        }
        if (curve && add_to_curve(t, done, sum / n, curve, err) < 0)
            return -1;
    }
    return 0;
}

/* `curve` may be NULL. */
static int train(const struct training_plan *plan, struct buf *weights, struct buf *curve, struct error *err)
{
    struct trainer t = {{chose, rewarded}, plan, learned_create(), .adam.longest = 1, .rng = {plan->seed}};
    struct model *model = &t.learned->model;
    t.tape = (struct tape){.model = model, .gradient = alloc_array(model->values.n, sizeof(double))};
    for (enum echelon echelon = 0; echelon < ECHELON_COUNT; echelon++) {
        mlp_randomise(model, t.learned->actors[echelon], &t.rng);
        mlp_randomise(model, t.learned->critics[echelon], &t.rng);
    }
    int result = run_episodes(&t, curve, err);
    model_write(model, weights);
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
        "  ogive-sim train --out common/method/deadline/learned.weights\n"
        "  ogive-sim train --topology network.csv --curve curve.csv --out network.weights\n",
    };
    const char *model, *path = NULL, *curve_path = NULL;
    struct training_plan plan = {0};
    const struct option options[] = {
        {"MODEL", NULL, parse_text, &model, "Which network: deadline", .fallback = "deadline"},
        {"--out", "FILE", parse_text, &path, .help = "Where the weights go; by default to stdout"},
        {"--curve", "FILE", parse_text, &curve_path,
         .help = "Save phi every 20 episodes as CSV, on the tasks learnt from and on others"},
        {"--topology", "NAME", parse_text, &plan.topology,
         "sym16, caveman56, caveman625, or a CSV file of a,b,mbit_s", .fallback = "sym16"},
        {"--episodes", "N", parse_whole, &plan.episodes, "Streams of tasks to learn from", .fallback = "400"},
        {"--discount", "SHARE", parse_share, &plan.discount, "What a reward counts for, one task later",
         .fallback = "0.98"},
        {"--all-agents", .out = &plan.all_agents,
         .help = "Reward every site that proposed a host, as the paper does, and not only the winner"},
        {"--tasks-seed", "N", parse_count, &plan.tasks_seed,
         .help = "Play the tasks of this seed in every episode, as the paper does"},
        {"--seed", "N", parse_u64, &plan.seed, "Of the first weights, the workloads and the draws",
         .fallback = "1"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (!text_equal(model, "deadline"))
        return complain(STATUS_USAGE, "'%s' is not a model; there is deadline", model);
    SCOPED(buf_free) struct buf text = {0}, curve = {0};
    buf_printf(&curve, "episodes,phi_trained_on,phi_unseen,phi_unseen_greedy\n");
    struct error err;
    if (train(&plan, &text, curve_path ? &curve : NULL, &err) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (!path)
        fputs(text.data, stdout);
    if ((path && file_write(path, text.data, text.size, 0644, FILE_SYNCED, &err) < 0) ||
        (curve_path && file_write(curve_path, curve.data, curve.size, 0644, FILE_CACHED, &err) < 0))
        return complain(STATUS_FAILED, "%s", err.text);
    return STATUS_DONE;
}
