/* job.h: commands to run, and their processes on hosts. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/arena.h"
#include "common/model/checks.h"
#include "common/model/ending.h"
#include "common/model/files.h"
#include "common/model/queueing.h"
#include "common/model/yield.h"

/* A lease for a job ends by itself if its command has not come by then. */
#define START_WITHIN_MS MINUTE_MS
#define LONGEST_POLL_MS (5 * MINUTE_MS)

enum {
    WORDS_MAX = 4096,
    COMMAND_BYTES_MAX = 100 << 10,
    ARRAY_MAX = 100000,
    RETRIES_MAX = 100,
    JOB_ID_MAX = 40, /* The ids of its leases are made of it. */
    SIGNAL_MAX = 64,
};

enum stream { STREAM_OUT, STREAM_ERR, STREAM_COUNT };

/* The most of one stream in one message. */
enum { CHUNK_MAX = 128 << 10 };

struct command_line {
    const struct bytes *arguments;
    size_t n_arguments;
};

/* The size of a terminal. Zero is none. */
struct window_size {
    uint32_t rows, columns;
};

struct invocation {
    const struct bytes *arguments;
    size_t n_arguments;
    const struct bytes *environment;
    size_t n_environment;
    struct bytes workdir;
    bool attached, has_input;
    const struct command_line *commands;
    size_t n_commands;
    struct job_files files;
    struct bytes image;
    struct window_size terminal;
    bool slurm_variables;
};

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED, JOB_STATE_COUNT };

struct job {
    char id[NAME_SIZE];
    char owner[OWNER_SIZE];
    struct invocation invocation;
    struct request request;
    char site[NAME_SIZE];
    uint32_t first_index, array;
    uint32_t retries;
    int64_t wait_ms;

    enum job_state state;
    uint32_t tasks[2 * JOB_STATE_COUNT]; /* With room for the states of a later version. */
    int64_t submitted_wall_ms, started_wall_ms, ended_wall_ms;
    struct ending ending;
    const struct place *places;
    size_t n_places;
    uint64_t steps_digest;
    const struct checks *checks;
    bool silent; /* One of `places` does not answer, so the state is only the last that was heard. */
    struct job_storage stored;
    struct queue_options queue;
    struct queue_status queue_status;
    enum yield frozen;
};

enum { STEPS_PER_PAGE_MAX = 4096 };

struct step {
    const struct bytes *arguments;
    size_t n_arguments;
    struct place place;
    uint32_t lane, position;
    double work, ms_per_work;
    struct blob_ref inputs;
    bool pooled;
    double accept, reject;
    double transfer_ms_per_work;
};

struct step_page {
    struct ticket job;
    uint32_t first;
    const struct step *steps;
    size_t n_steps;
};

enum stage { STAGE_STARTING, STAGE_RUNNING, STAGE_ENDED, STAGE_COUNT };

struct run_source {
    uint64_t scheduler;
    uint32_t first_index, array;
};

struct run_totals {
    uint64_t cpu_ms, peak_memory;
};

struct run {
    char job[NAME_SIZE];
    uint32_t index, round, rank;
    struct ticket ticket;
    struct place place;
    enum stage state;
    struct ending ending;
    char unenforced[NOTE_SIZE];
    int64_t age_ms, left_ms, longest_ms;
    int64_t started_wall_ms, ended_wall_ms;
    bool silent;
    uint32_t implementation;
    struct run_source source;
    struct run_files files;
    uint64_t cpu, cpu_asked;
    enum rerun rerun;
    double weight;
    enum yield frozen;
    struct run_totals use;
    bool booked;
    int64_t starts_in_ms;
};

struct chunk {
    uint64_t offset;
    struct bytes data;
};

struct flow {
    struct chunk in, out, err;
    uint32_t most;
    bool consumes, complete, behind;
    struct window_size window;
};

int invocation_check(const struct invocation *v, struct error *err);
/* What a user may ask for. */
int job_check(const struct job *j, struct error *err);
/* It still points at the words of both. */
struct invocation invocation_with_step(const struct invocation *common, const struct step *step,
                                       struct arena *arena);
/* The plain job for one of its implementations. It borrows from `j`. */
struct job job_implemented(const struct job *j, size_t which);
/* How long a task with that much work runs on a host of speed 1. */
int64_t job_run_ms(const struct job *j, int64_t work_ms);
/* Fails if a task's stated work takes longer than it may run. */
int job_check_time(const struct job *j, struct error *err);
/* What to ask of hosts for such a task. One that cannot save its work starts only where it is likely to have
 * all the time that it needs. */
struct request job_first_request(const struct job *j, int64_t work_ms);
uint32_t job_size(const struct job *j);

bool job_has_ended(enum job_state state);
const char *job_state_name(enum job_state state);
const char *stage_name(enum stage state);
const char *cause_name(enum cause cause);
/* Whether its host stopped it for reasons that are not the job's. */
bool cause_is_eviction(enum cause cause);
bool ending_is_success(const struct ending *e);
/* One for which the command has no status of its own. */
struct ending ending_of(enum cause cause, const char *format, ...) PRINTF_LIKE(2);
