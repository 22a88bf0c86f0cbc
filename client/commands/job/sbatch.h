/* sbatch.h: what the #SBATCH lines of a script mean in Ogive's options. It is pure, but for getopt's state.
 */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/vec.h"

/* An option of Ogive's, such as "--memory=2Gi", or words for the user; and the line that it comes from. */
struct script_item {
    char *text;
    size_t line;
};

typedef VEC(struct script_item) script_items;

/* Zero is empty, but for the arena. */
struct sbatch {
    struct arena *arena;
    script_items options, ignored;
    /* These make sense only together, so they are put in `options` at the end. */
    struct sbatch_number {
        uint64_t value;
        size_t line;
    } nodes, tasks, tasks_per_node, cpus_per_task, memory, memory_per_cpu;
};

/* `words` follow a first word that is not looked at. It fails on a value that Slurm would refuse. */
int sbatch_read_line(struct sbatch *s, size_t n_words, char **words, size_t line, struct error *err);
/* `cpus` is what --cpu gave, or 0. */
void sbatch_finish(struct sbatch *s, uint64_t cpus);
void sbatch_free(struct sbatch *s);
