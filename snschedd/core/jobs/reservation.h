/* reservation.h: has hosts keep room for the first job that does not fit, and has their gateways say when
 * room comes free. Nothing is stored: a reservation lapses unless it is repeated, as it is with each refusal.
 */
#pragma once

#include "snschedd/core/jobs/job.h"

struct reservation *reservation_create(void);
void reservation_destroy(struct reservation *r);
/* A search that carries it may take the room that is kept. */
uint64_t reservation_id(struct scheduler *s);
/* The job is first, and has been refused. If no hosts could keep room for it, its class is set aside. */
void reservation_want(struct scheduler *s, struct job_entry *j, bool insists);
void reservation_give_up(struct scheduler *s);
/* Until this time a reservation for a new job is on its way, and others should not go ahead. */
int64_t reservation_settles_ms(const struct scheduler *s);
/* On how many hosts room is kept for the job. */
uint32_t reservation_hosts(const struct scheduler *s, const struct job_entry *j);
/* The job that wants room, and when hosts will have it; or NULL if that is not known. */
const struct job_entry *reservation_opens(const struct scheduler *s, int64_t *in_ms);
