/* model.h: the numbers that a network learns, as named matrices; their optimiser; and their file. */
#pragma once

#include "common/base/buf.h"
#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/base/vec.h"

enum { WEIGHTS_BYTES_MAX = 16 << 20 };

struct parameter {
    char name[NAME_SIZE];
    size_t rows, columns, offset;
};

/* Start from a name and a version. Raise the version whenever inputs or shapes change their meaning. */
struct model {
    const char *name;
    uint32_t version;
    VEC(struct parameter) parameters;
    VEC(double) values; /* Of every parameter, row after row. */
};

/* Adds a matrix of zeroes, and returns its index. */
size_t model_add(struct model *m, const char *name, size_t rows, size_t columns);
/* Normal, with a deviation of `gain` over the root of its rows. */
void model_randomise(struct model *m, size_t parameter, double gain, struct rng *rng);
void model_free(struct model *m);

/* Appends the file's text. It keeps nine digits of each value. */
void model_write(const struct model *m, struct buf *out);
/* Takes the values of a file that is whole, and for this very model. Otherwise `m` is left as it was. */
int model_read(struct model *m, const char *text, struct error *err);

/* Adam (Kingma and Ba, 2015). Set `rate`, and leave the rest zero. */
struct adam {
    double rate;
    double longest; /* A longer gradient is scaled down to this length; 0 for no limit. */
    double *mean, *square;
    uint64_t steps;
};

/* Goes downhill, and clears `gradient`, which has one number for each value. */
void adam_step(struct adam *a, struct model *m, double *gradient);
void adam_free(struct adam *a);
