/* tasks.h: a batch's tasks, as its user gives them. */
#pragma once

#include "common/api/job/options.h"
#include "common/base/vec.h"

struct task_paths {
    const char **items;
    size_t n;
};

/* Zero is empty. */
struct tasks {
    VEC(struct step) steps; /* With their words and work. */
    VEC(double) work;
    VEC(struct task_paths) paths; /* Of each task's own inputs on the client; or none at all. */
    bool has_commands;
    struct arena arena;
};

/* `word` is its command if the tasks have commands, or else its argument or NULL. */
int tasks_add(struct tasks *t, double work, const char *word, struct error *err);
/* Of their words and inputs. Never 0. */
uint64_t tasks_digest(const struct tasks *t);
/* Makes the job theirs, before it is checked. Without a command of its own it gets a shell. */
int tasks_shape_job(const struct tasks *t, struct job_options *o, struct error *err);
/* Moves on to the steps that the next query should carry, from a page of zeroes. False after the last. */
bool tasks_next_page(const struct tasks *t, const char *job, struct step_page *page);
void tasks_free(struct tasks *t);
/* Gives each task a lane of its own on no host, so that the queue takes the longest first wherever there is
 * room. A plan would keep to the room that there is now. */
void tasks_leave_unplanned(struct tasks *t);
