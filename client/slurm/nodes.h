/* nodes.h: what Slurm says of its nodes, and of where it would start a job. Pure. */
#pragma once

#include "client/slurm/words.h"
#include "common/base/map.h"

struct slurm_node {
    char name[NAME_SIZE];
    char state[NAME_SIZE]; /* As sinfo writes it, such as "mixed" or "idle*". */
    uint32_t idle_cpus, free_gpus;
    uint64_t memory_mib, allocated_mib;
};

struct slurm_partition {
    char name[NAME_SIZE];
    bool is_up;
    struct map members; /* Its nodes, by name. */
};

/* Zero is empty. */
struct slurm_nodes {
    struct map by_name;
    VEC(struct slurm_partition) partitions;
};

argument_list slurm_nodes_words(void);
/* Lines that are no node's, such as warnings, are passed over. */
void slurm_nodes_read(const char *answer, struct slurm_nodes *out);
void slurm_nodes_free(struct slurm_nodes *nodes);
/* NULL if there is none. */
const struct slurm_partition *slurm_partition_named(const struct slurm_nodes *nodes, const char *name);

/* A node whose RealMemory was left out has 1 MB, and Slurm refuses any request for more. */
bool slurm_declares_memory(const struct slurm_node *node);
/* Why a task could not start there now, in words that follow the node's name; or NULL. `node` is NULL for a
 * host that Slurm does not have. */
const char *slurm_obstacle(const struct slurm_node *node, const struct demand *d);

/* The answer of `srun --test-only`. */
struct slurm_trial {
    /* Only good for comparing two trials: Slurm adds the work of every job in its queue, even of one that
     * waits for other nodes. */
    uint64_t start_s;
    char partition[NAME_SIZE];
    argument_list nodes;
};

/* A failure has Slurm's own words. Free `out` either way. */
int slurm_trial_read(const char *answer, struct slurm_trial *out, struct error *err);
void slurm_trial_free(struct slurm_trial *t);
