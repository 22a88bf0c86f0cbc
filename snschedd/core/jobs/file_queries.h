/* file_queries.h: what the file store has to say to a SUBMIT, and PURGE. */
#pragma once

#include "snschedd/core/task/task.h"

/* Runs `then` once the trees that the SUBMIT names are known to be whole, and a new job's owner has room.
 * Otherwise it finishes the task. */
void submit_check_files(struct task *t, step_fn *then);

step_fn purge_start;
