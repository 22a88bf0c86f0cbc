/* job_words.h: how a job stands, in words. */
#pragma once

#include "common/model/job.h"

struct sentence {
    char text[512];
};

/* "exited with 3 on a/n1". `place` may be NULL. */
struct sentence tell_ending(const struct ending *e, const struct place *place);
/* How it ended, or why it waits; otherwise "". */
struct sentence tell_job(const struct job *job);
struct sentence tell_run(const struct run *run);
/* "has a smaller lease, of 0.96 cores in place of 1" */
struct phrase tell_less_cpu(uint64_t cpu, uint64_t asked);
struct phrase tell_dropped(enum stream s, uint64_t bytes);
struct phrase tell_line_cut(void);
/* A word of a command, safe to show. The caller frees it. */
char *plain_word(struct bytes word);
/* Of a job that has ended: "job 5f1c exited with 3 on a/n1". */
struct sentence tell_outcome(const struct job *job);
/* "is frozen, as its host is on battery" */
struct phrase tell_frozen(enum yield why);
