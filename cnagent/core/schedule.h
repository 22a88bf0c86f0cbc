/* schedule.h: leases with deadlines. They share a pool of cores by one EDF schedule, which is stored with
 * them and depends only on the clock. So a restarted agent can work it out again, and supervisors follow it
 * meanwhile. */
#pragma once

#include "cnagent/core/runs.h"
#include "common/method/deadline/bidding.h"

struct schedule {
    struct local_host *host;
    struct ledger *ledger;
    struct runs *runs;
    struct service service; /* The recent work that bids take into account. */
    bool changed;           /* It has yet to be stored, and runs have yet to get their timetables. */
};

/* What the entry takes from others now. For one with a deadline, that is its part of the schedule's cores. */
struct amounts schedule_amounts(const struct schedule *schedule, const struct entry *e);
/* What the whole schedule would ask for with one more task. */
struct demand schedule_demand(const struct schedule *schedule, struct demand d);
struct bid schedule_bid(const struct schedule *schedule, const struct request *r, uint64_t capacity,
                        bool with_holds);
/* `room` is the CPU that the whole schedule may have. */
void schedule_hold(struct schedule *schedule, struct entry *hold, const struct request *r, uint64_t room,
                   const struct bid *bid);
/* Call it just before the hold is committed. False if the time since the hold has cost some task its
 * deadline. */
bool schedule_commit(struct schedule *schedule, const struct entry *hold);
/* Call it just before the entry leaves the ledger. */
void schedule_leave(struct schedule *schedule, const struct entry *e);
void schedule_restore(struct schedule *schedule, const struct grant *grant);
/* Adds the lease's timetable, if it has one, to the order that launches its run. */
void schedule_launch(struct schedule *schedule, const struct entry *lease, struct run_order *order);
/* Stores what has changed, and sends runs their new timetables. Call it after each event. */
void schedule_flush(struct schedule *schedule);
