/* services.h: restores, runs and stores the services that users have given this scheduler. A service's record
 * lists its replicas, and is stored in the same write as their jobs. */
#pragma once

#include "snschedd/core/services/directory.h"

struct services *services_create(void);
void services_destroy(struct services *services);
/* Call it after the jobs are restored. */
void services_restore(struct scheduler *s, const struct saved *saved);
void services_reload(struct scheduler *s);
/* Call it before jobs_run(). Returns when it should next run. */
int64_t services_run(struct scheduler *s);

struct service_entry *services_add(struct scheduler *s, const struct service_record *record);
/* Brings the replicas in line with the spec, publishes, and stores. The service may be gone afterwards. */
void services_reconcile(struct scheduler *s, struct service_entry *e);
void services_delete(struct scheduler *s, struct service_entry *e, const char *why);
/* Those that were made before a time. Returns how many there were. */
size_t services_delete_all(struct scheduler *s, const char *owner, int64_t until_wall_ms, const char *why);
