/* target.h: entry points that take any bytes. libFuzzer drives them in `make fuzz`, and seeded mutation in
 * `make check`. They run in a scratch folder, and abort when a promise is broken. */
#pragma once

#include <stdio.h>

#include "common/base/vec.h"
#include "common/model/message.h"

typedef VEC(struct buf) seed_list;

struct target {
    const char *name;
    /* Returns whether the code under test accepted the input. */
    bool (*run)(struct bytes input);
    /* Adds inputs to start from, all of which it accepts. */
    void (*seed)(seed_list *seeds);
    unsigned rounds; /* In `make check`. */
};

extern const struct target target_frames, target_records, target_config, target_quantities, target_procfs,
    target_cgroups, target_traces, target_prometheus, target_api, target_cores, target_pods, target_series,
    target_services, target_exposition, target_scalers, target_manifest, target_unpacker, target_archives,
    target_joining;
/* It ends with NULL. */
extern const struct target *const targets[];

#define promise(condition, ...)                                                       \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "%s:%d: not true: %s: ", __FILE__, __LINE__, #condition); \
            fprintf(stderr, __VA_ARGS__);                                             \
            fputc('\n', stderr);                                                      \
            abort();                                                                  \
        }                                                                             \
    } while (0)

/* An empty seed to fill, valid until the next. */
struct buf *seeds_add(seed_list *seeds);
void seeds_add_texts(seed_list *seeds, const char *const *texts, size_t n);
void seeds_free(seed_list *seeds);

/* These move `input` past what they take. */

/* Little-endian, and 0 once it has run out. */
unsigned input_number(struct bytes *input, size_t bytes);
/* Up to the next form feed, which separates the files of one input. */
struct bytes input_file(struct bytes *input);

/* Up to the first NUL, in memory of just that size so that reading past it shows. The caller frees it. */
char *input_text(struct bytes input);
