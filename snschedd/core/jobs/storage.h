/* storage.h: what jobs keep in the file store, and when they give it up. */
#pragma once

#include "snschedd/core/files/space.h"
#include "snschedd/core/jobs/job.h"

/* For struct file_store. */
bool storage_list_holdings(const struct scheduler *s, const char *owner, struct holdings *out);

/* Whether anything may still be stored for the job. */
bool storage_is_open(const struct job_entry *j);
/* Whether the job has results or output that would be lost with it. */
bool storage_has_any(const struct job_entry *j);
/* Adds a run's results to its job's totals. */
void storage_count(struct tracked_run *r);
/* These give up a run's results or checkpoint. The caller stores the run. */
void storage_drop_results(struct scheduler *s, struct tracked_run *r);
void storage_drop_checkpoint(struct scheduler *s, struct tracked_run *r);
/* Gives up all that the job has, once it has been purged or forgotten. */
void storage_drop(struct scheduler *s, struct job_entry *j);

/* The run's stream, which is made if it has none yet. */
struct stream_record *storage_output(struct tracked_run *r, enum stream kind);
struct stream_record *storage_input(struct job_entry *j);
/* `j` is NULL if the stream's job is gone. */
void storage_restore(struct scheduler *s, struct job_entry *j, const struct stream_record *record);
void storage_free(struct job_entry *j);
