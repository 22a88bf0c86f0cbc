/* qnet.h: deep Q-learning for `dqn`: the network, its target network and the replay memory (equations 23 and
 * 24 of Mao, Shi and Ren). */
#pragma once

#include "common/method/learn/mlp.h"
#include "common/method/scaler/serializer.h"

enum { QNET_INPUTS = 3, QNET_ACTIONS = 5, QNET_MEMORY = 16384 };

/* The actions that the bounds leave, both ends included. */
struct qnet_range {
    int first, last;
};

struct qnet_move {
    float from[QNET_INPUTS], to[QNET_INPUTS], reward;
    int action;
    struct qnet_range next;
};

/* The last QNET_MEMORY moves. Zero is empty. */
struct qnet_memory {
    uint64_t added;
    struct qnet_move moves[QNET_MEMORY];
};

struct qnet {
    struct model online, target;
    struct mlp layers;
    struct adam adam;
    struct rng rng;
};

void qnet_init(struct qnet *q, uint64_t seed);
struct qnet qnet_copy(const struct qnet *q);
void qnet_free(struct qnet *q);

/* The allowed action with the highest value, and that value. */
int qnet_best(const struct qnet *q, const float *state, struct qnet_range allowed, double *value);
void qnet_remember(struct qnet_memory *m, struct qnet_move move);
/* The memory must hold a move. */
void qnet_train(struct qnet *q, const struct qnet_memory *m, size_t updates);

void qnet_keep(struct qnet *q, struct qnet_memory *m, struct serializer *k);
