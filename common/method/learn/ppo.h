/* ppo.h: the losses of proximal policy optimisation (Schulman and others, 2017). */
#pragma once

#include "common/method/learn/tape.h"

struct ppo_choice {
    size_t taken;
    double log_chance; /* That it had when it was taken. */
    double advantage;
};

/* `logits` is a column with a row for each choice that was allowed: a masked one has none. */
tensor_ref ppo_actor_loss(struct tape *t, tensor_ref logits, struct ppo_choice choice, double clip,
                          double entropy_weight);
tensor_ref ppo_critic_loss(struct tape *t, tensor_ref value, double target);
/* Generalised advantage estimates for one whole episode. */
void ppo_advantages(const double *rewards, const double *values, size_t n, double discount, double lambda,
                    double *out);
