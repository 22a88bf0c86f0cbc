/* upkeep.h: private to the scheduler's core. Its catalog of templates, its memory of who did what, and who
 * has been revoked. */
#pragma once

#include "snschedd/core/task.h"

/* catalog.c */
struct catalog *catalog_create(void);
void catalog_restore(struct scheduler *s, const struct saved *saved);
void catalog_stored(struct scheduler *s, uint64_t batch, const char *failure);
/* Its tasks are the scheduler's to destroy. */
void catalog_destroy(struct catalog *c);
step_fn catalog_list, catalog_add, catalog_remove;

/* activity.c */
struct activity *activity_create(void);
void activity_restore(struct scheduler *s, const struct saved *saved);
/* It sets the number and the time. */
void activity_add(struct scheduler *s, struct act act);
/* With each part of an answer to a client. */
void activity_note(struct task *t, const struct answer *a);
/* Returns when it should next run. */
int64_t activity_run(struct scheduler *s);
void activity_destroy(struct activity *a);
step_fn activity_list;

/* people.c */
/* After the jobs, the services and the activity. */
void people_restore(struct scheduler *s, const struct boot *boot);
/* Acts on the revocations in the settings that are new. */
void people_revoke(struct scheduler *s);
/* For a person's. */
void people_note_link(struct scheduler *s, const struct link *link);
