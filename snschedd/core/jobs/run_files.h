/* run_files.h: what must move between the store and a run's host: its inputs before it starts, its stdin,
 * output and checkpoints while it runs, and its results. The tracker calls these, and lets a run end only
 * once all that it left is stored. */
#pragma once

#include "snschedd/core/jobs/job.h"

/* While inputs are on their way, a lease is kept this much longer than its job may run. */
#define STAGING_SLACK_MS MINUTE_MS

/* Whether the run is yet to start, and has anything to unpack first. */
bool run_files_are_staging(const struct tracked_run *r);
/* Completes a poll, and the job in it if it has one. */
void run_files_prepare(const struct scheduler *s, const struct tracked_run *r, struct query *q,
                       struct job *job);
/* Starts what the host's answer calls for. Returns the run as the tracker should take it: still running while
 * something of it is yet to be stored, and with an ending that tells of anything that could not be. */
struct run run_files_hear(struct scheduler *s, struct tracked_run *r, const struct answer *a);
/* Whether anything of a run that its host has ended is still on its way. */
bool run_files_are_moving(const struct tracked_run *r);
/* Moves no more of it, until its host is heard again. */
void run_files_cancel(struct tracked_run *r);
/* After its ending has been taken and its task judged. */
void run_files_end(struct scheduler *s, struct tracked_run *r);
