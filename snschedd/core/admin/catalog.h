/* catalog.h: templates of requests and services. A change shows, and is answered, only once it is stored. */
#pragma once

#include "snschedd/core/task/task.h"

struct catalog *catalog_create(void);
void catalog_restore(struct scheduler *s, const struct saved *saved);
void catalog_stored(struct scheduler *s, uint64_t transaction, const char *failure);
/* The scheduler destroys the tasks that still wait. */
void catalog_destroy(struct catalog *c);
step_fn catalog_list, catalog_add, catalog_remove;
