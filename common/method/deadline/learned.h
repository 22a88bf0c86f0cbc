/* learned.h: the paper's actor and critic, one pair for each echelon. An actor scores each host by itself,
 * with the same weights, so it takes any number of them. */
#pragma once

#include "common/method/deadline/chooser.h"
#include "common/method/learn/mlp.h"

enum { LEARNED_FEATURES = 10 };

struct learned {
    struct model model;
    struct mlp actors[ECHELON_COUNT], critics[ECHELON_COUNT];
};

/* With all weights 0. */
struct learned *learned_create(void);
/* From the text of a weight file, or with NULL from the one that is built in. NULL after an error. */
struct learned *learned_load(const char *text, struct error *err);
/* For text that is known to be good: loads it into `*kept`, unless that is there already. */
const struct learned *learned_once(struct learned **kept, const char *text);
void learned_destroy(struct learned *l);

/* Writes a row of features for each candidate bid that fits, and returns how many. The rest are masked. */
size_t learned_features(const struct contest *c, const struct host_sum *all, double *rows);
