#include "common/method/learn/ppo.h"

tensor_ref ppo_actor_loss(struct tape *t, tensor_ref logits, struct ppo_choice choice, double clip,
                          double entropy_weight)
{
    tensor_ref logs = tape_log_softmax(t, logits);
    tensor_ref taken = tape_block(t, logs, choice.taken, 0, 1, 1);
    tensor_ref ratio = tape_exp(t, tape_linear(t, taken, 1, -choice.log_chance));
    tensor_ref plain = tape_linear(t, ratio, choice.advantage, 0);
    tensor_ref clipped = tape_linear(t, tape_clip(t, ratio, 1 - clip, 1 + clip), choice.advantage, 0);
    tensor_ref certainty = tape_sum(t, tape_multiply(t, tape_exp(t, logs), logs));
    return tape_add(t, tape_linear(t, tape_least(t, plain, clipped), -1, 0),
                    tape_linear(t, certainty, entropy_weight, 0));
}

tensor_ref ppo_critic_loss(struct tape *t, tensor_ref value, double target)
{
    tensor_ref miss = tape_linear(t, value, 1, -target);
    return tape_linear(t, tape_multiply(t, miss, miss), 0.5, 0);
}

void ppo_advantages(const double *rewards, const double *values, size_t n, double discount, double lambda,
                    double *out)
{
    double later = 0;
    for (size_t i = n; i-- > 0;) {
        double surprise = rewards[i] + (i + 1 < n ? discount * values[i + 1] : 0) - values[i];
        out[i] = later = surprise + discount * lambda * later;
    }
}
