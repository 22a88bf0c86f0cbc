/* bookings.h: leases that start later. It finds the earliest start for a request, warns of promises that have
 * become unlikely, and keeps jobs that go on by renewals out of their way. */
#pragma once

#include "cnagent/core/state.h"

/* The lead of about the earliest later start at which the host would grant the request, or 0. */
int64_t bookings_earliest_ms(const struct agent *a, const struct request *r);
/* For how much of the next `duration_ms` a job's lease can be renewed without taking what was booked. With
 * `may_lose_cpu` its CPU is no obstacle, as it can go on without. */
int64_t bookings_leave_ms(const struct agent *a, const struct entry *lease, int64_t duration_ms,
                          bool may_lose_cpu);
/* Has them all looked at again, after a change that was no surprise. */
void bookings_review_soon(struct agent *a);
/* Returns when it should next run. */
int64_t bookings_run(struct agent *a);
