/* audit.h: what was promised against what was delivered. A lease is judged by what its holder could get, and
 * a host that was not there delivered nothing. Whether a lease can be judged never depends on how it went. */
#pragma once

#include "cnagent/core/schedule.h"

struct day_tallies {
    int64_t day;
    struct tallies tallies;
};

struct auditor {
    struct local_host *host;
    struct ledger *ledger;
    const struct runs *runs;
    const struct schedule *schedule;
    struct audit_id id;
    VEC(struct day_tallies) days;
    bool changed; /* The gateway has yet to hear of something. */
};

void audit_start(struct auditor *audit, const struct saved *saved);
void audit_count(struct auditor *audit, struct tally tally);
struct tallies audit_total(const struct auditor *audit);
bool audit_can_judge(const struct auditor *audit, const struct grant *grant);
/* Adds the sample to each lease's open slot. `background` is what would be free without any holder. */
void audit_sample(struct auditor *audit, const struct sample *s, struct amounts background,
                  int64_t weight_ms);
/* A job cannot make up for time in which it is frozen, so the lease's open slot is a miss. */
void audit_note_frozen(struct auditor *audit, struct entry *e);
/* Scores and stores each lease's open slot. Call it before the timeline's slot closes. */
void audit_close_slot(struct auditor *audit);
/* Call it as a hold is committed. */
void audit_lease_begin(struct auditor *audit, struct entry *hold);
/* Call it as the hold takes the place of the lease that it renews. */
void audit_lease_renew(struct auditor *audit, struct entry *renewed, struct entry *hold);
void audit_lease_end(struct auditor *audit, struct entry *e, int64_t at);
