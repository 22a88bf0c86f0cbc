/* record.h: what daemons store. proto/state.proto explains each field. */
#pragma once

#include "common/model/query.h"
#include "common/model/site_state.h"

struct clock_record {
    uint64_t boot_id;
    int64_t boot_ms, wall_ms, now_at;
};

enum { SCORE_TRACKS = 1 + RESOURCE_COUNT };

struct score {
    uint32_t slots;
    uint32_t covered[SCORE_TRACKS], missed[SCORE_TRACKS];
};

struct audit_term {
    int64_t began_at, length_ms;
    bool cgroup_seen;
    enum verdict earlier;
};

struct audit_id {
    uint64_t id;
};

struct grant {
    struct lease lease;
    const struct place *members;
    size_t n_members;
    char cgroup[CGROUP_SIZE];
    uint64_t order;
    int64_t ends_at, judged_at;
    struct score score;
    enum purpose purpose;
    int64_t promised_until_at;
    struct schedule_entry schedule_entry;
    struct audit_term term;
    int64_t starts_at; /* 0 if it started as it was granted. */
};

struct gpu_order {
    const struct pci_address *addresses;
    size_t n_addresses;
};

struct drain {
    char note[NOTE_SIZE];
    int64_t starts_at, deadline_at;
};

struct pause {
    int64_t since_at, until_at;
    char by[NAME_SIZE];
};

struct quarantine {
    int64_t ends_at;
    char note[NOTE_SIZE];
};

struct audit_day {
    int64_t day;
    const struct tally *tallies;
    size_t n_tallies;
};

struct shadow {
    int64_t first_slot;
    uint32_t slot_s;
    struct demand demand;
    uint32_t yielded_slots;
};

struct shadows {
    const struct shadow *pending;
    size_t n_pending;
};

enum fate { FATE_CHECK, FATE_COMMIT, FATE_ABORT, FATE_RELEASE, FATE_COUNT };

struct decision {
    struct identity user;
    struct ticket ticket;
    const struct place *members;
    size_t n_members;
    bool unique;
    int64_t duration_ms;
    enum fate fate;
};

struct job_record {
    struct identity user;
    struct job job;
    struct ending closed;
    int64_t closed_wall_ms;
    bool stopping;
    uint64_t order;
    bool stand_in, released;
    struct finish_promise promise;
};

struct run_counted {
    uint64_t cpu_ms;
    int64_t until_at;
};

struct run_record {
    struct run run;
    char name[NAME_SIZE];
    uint64_t boot_id;
    int64_t started_at, ended_at;
    uint64_t kept_bytes;
    bool cleared;
    struct bytes out, err;
    int64_t term_ms, checkpoint_ms;
    bool stored, has_checkpoint;
    int64_t frozen_at, frozen_ms;
    bool last_term;
    struct run_counted counted;
};

enum { STREAM_IN = STREAM_COUNT };

struct stream_record {
    char owner[OWNER_SIZE], job[NAME_SIZE];
    uint32_t index, round, rank;
    uint32_t kind; /* An enum stream, or STREAM_IN. */
    uint64_t size, lost, gap;
    struct bytes content;
    uint64_t name;
    bool cut, complete;
};

struct person {
    char owner[OWNER_SIZE];
    uint64_t certificate;
    uint64_t revoked_s, tokens_revoked_s;
    bool releasing;
    int64_t until_wall_ms; /* Leases that were granted from then on are not released. */
};

struct region_member {
    struct identity origin;
    char region[NAME_SIZE];
};

/* At most one is set. */
struct record {
    const struct clock_record *clock;
    const struct slots *slots;
    const struct grant *grant;
    const struct drain *drain;
    const struct audit_day *day;
    const struct shadows *shadows;
    const struct decision *decision;
    const struct quarantine *quarantine;
    const struct job_record *job;
    const struct run_record *run;
    const struct step_page *steps;
    const struct host_record *host;
    const struct person *person;
    const struct audit_id *audit_id;
    const struct slots *gpu_slots;
    const struct gpu_order *gpu_order;
    const struct region_member *region_member;
    const struct booking *booking;
    const struct service_record *service;
    const struct learnt_record *learnt;
    const struct template_row *template;
    const struct act_page *acts;
    const struct stream_record *stream;
    const struct share_use *use;
    const struct pause *pause;
    const struct cpu_uses *cpu_uses;
    const struct finish_tallies *finishes;
};
