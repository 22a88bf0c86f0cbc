/* source.h: where an agent's samples come from. Each kind is one file. */
#pragma once

#include "cnagent/config.h"

/* What a source knows before its first sample. Pointers live as long as the source. */
struct source_facts {
    struct inventory inventory; /* Without labels. */
    const char *labels;         /* "k=v,k=v" */
    struct gpu_list *gpus;      /* NULL unless it measures this machine. */
    const struct slots *earlier;
    bool has_own_time;
    int64_t start_ms; /* With its own time: what stands in for the wall clock at the start. */
};

struct source_kind {
    int64_t first_sample_ms;
    /* Errors name their place in the config. Neither of these changes anything on the machine. */
    void *(*open)(const struct setup *setup, struct source_facts *facts, struct error *err);
    void (*close)(void *state);
    /* `out` starts as zeroes, and may point into the state until the next call. */
    void (*sample)(void *state, const struct node *agent, struct sample *out);
};

extern const struct source_kind live_source, replay_source;
