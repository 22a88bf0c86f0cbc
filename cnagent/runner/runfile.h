/* runfile.h: the file `run` in a run's folder: its status, and then what is to be run. Agents and
 * supervisors of different versions share it, so the status grows only at its end, and the plan by new keys.
 */
#pragma once

#include "cnagent/core/orders.h"
#include "cnagent/runner/settings.h"
#include "common/base/vec.h"
#include "common/os/file.h"

#define SUPERVISOR_PROGRAM "ogive-job"
#define UNIT_PROGRAM "ogive-job-unit"
#define CHECK_PROGRAM "ogive-job-check"
#define FILES_PROGRAM "ogive-job-files"
#define RUN_FILE "run"
#define RUN_SOCKET "socket"
/* The supervisor shares the unit, and needs some of its memory. */
#define UNIT_MEMORY_LEAST (8 * MIB)

enum { RUN_FORMAT = 1, RUN_NAME_DIGITS = 16 };

enum run_phase {
    RUN_PLANNED,  /* The command has not been started. */
    RUN_STARTING, /* The command may have been started. */
    RUN_RUNNING,
    RUN_OVER, /* The ending is known. */
    RUN_TIDY, /* Its scratch folder is gone too. */
};

/* The tasks of FILES_PROGRAM. */
#define FILES_UNPACK "unpack"
#define FILES_SAVE "save" /* It first empties the outbox. */
#define FILES_SAVE_LAST "save-last"
#define FILES_PACK "pack"

/* What it writes to its stdout. It may be of a later version than its supervisor, so this never changes. */
struct files_report {
    uint32_t worked, lacks_blob, damaged;
    struct blob_ref root;
    struct tree_totals totals;
    char note[200];
};

struct files_status {
    uint32_t unpacking; /* Its inputs are not all in place, so its command has not been started. */
    uint32_t damaged, collected;
    struct blob_ref results, checkpoint;
    struct tree_totals totals;
};

/* It is also the one message that a supervisor sends. */
struct run_status {
    uint32_t format, phase;
    uint32_t supervisor; /* Its pid. */
    uint32_t cause, status, signal;
    uint64_t boot_id;
    uint64_t keep;                /* Readers get the last so many bytes of a stream; 0 for all there are. */
    uint64_t sizes[STREAM_COUNT]; /* All that the job wrote. */
    uint64_t taken, input_closed;
    uint64_t memory_limit;
    uint64_t cpu_us; /* Once it is over. */
    char note[200], unenforced[200];
    char cgroup[256]; /* The folder of its unit's cgroup, or "". */
    uint64_t port;    /* Of a replica, or 0. */
    uint64_t cpu_limit;
    int64_t deadline_ms;
    int64_t memory_correction; /* Its memory, less the sum of its processes' anonymous pages. */
    uint64_t peak_memory;      /* Once it is over. */
    struct files_status files;
};

/* What an agent sends to a supervisor, one to a packet. A supervisor ignores kinds that it does not know, and
 * fields are added only at the end. */
enum run_request_kind {
    REQUEST_AMEND = 1,
    REQUEST_SIGNAL,
    REQUEST_STOP,
    REQUEST_WATCH,   /* Send the status once there is more output than in the last one. */
    REQUEST_CONSUME, /* The attached reader has all before the offsets. */
    REQUEST_FEED,
    REQUEST_TIMETABLE = 8, /* Its input is the switches, each an int64_t. */
    REQUEST_SAVE = 200,    /* Its input is the hash of the checkpoint that is stored. */
};

struct run_request {
    uint32_t kind;
    uint32_t size; /* Of this struct, as its sender knows it. Input follows. */
    uint32_t signal, cause;
    uint32_t at_once, input_ends;
    int64_t deadline_ms;
    uint64_t cpu, memory;
    uint64_t offsets[STREAM_COUNT];
    uint64_t input_offset;
    struct window_size window; /* FEED: unless zero, the new size of its terminal. */
    int64_t grace_ms;
};

enum { REQUEST_MAX = CHUNK_MAX + 1024 };

typedef VEC(const char *) word_list;

/* The part of a plan that comes from the host and its settings. */
struct host_plan {
    const char *scratch;      /* The folder above the agent's scratch folders. */
    const char *files;        /* The folder of the cache and the outboxes. */
    const char *account;      /* NULL unless the owner has a local one. */
    const char *unit_program; /* NULL unless it runs in a unit. */
    const char *probe_root;   /* The folder of the host's proc/ and sys/, or NULL. */
    const char *runtime;      /* The path of Apptainer or Podman, or NULL. */
    struct uid_range uids;
    uint64_t max_tasks, output_cap;
    uint64_t default_disk; /* The limit of a job that leased none; 0 for a share of what is free. */
    word_list hidden, private_folders;
    word_list gpus; /* Their PCI addresses, by number. */
};

/* As in struct files_order. The trees are as blob_ref_format() gives them, or NULL. */
struct files_plan {
    uint64_t collects;
    const char *inputs, *step_inputs, *restored, *checkpoint;
    word_list outputs;
};

static inline bool files_plan_has_inputs(const struct files_plan *files)
{
    return files->inputs || files->step_inputs || files->restored;
}

struct run_plan {
    const char *name, *owner, *job;
    const char *workdir, *image; /* May be NULL. */
    struct window_size terminal;
    uint64_t mark; /* A random part of the name of its scratch folder. */
    struct amounts amounts;
    uint64_t gpu_mask, deadline_ms, attached, has_input;
    word_list arguments, environment, switches;
    const char *run_record, *lease_record; /* Copies for the core, in hexadecimal; or NULL. */
    uint64_t port;                         /* 0 unless it is a replica. Only a replica has checks. */
    struct checks checks;
    struct files_plan files;
    struct host_plan host;
    struct buf text; /* It holds the strings of a plan that was read. */
};

/* Whether the job has a folder of its own whose files are kept. */
static inline bool files_plan_has_folder(const struct run_plan *plan)
{
    return plan->files.collects && !plan->workdir;
}

/* `folder` is the run's, open. The file has its full size from then on, so a full disk stops no update. */
int runfile_create(int folder, const struct run_status *status, const struct run_plan *plan,
                   struct error *err);
/* `plan` may be NULL. Otherwise free it, even after a failure. */
int runfile_read(int folder, struct run_status *status, struct run_plan *plan, struct error *err);
int runfile_update(int folder, const struct run_status *status);
void runfile_free(struct run_plan *plan);

/* False if the bytes are no status. */
bool run_status_decode(const void *bytes, size_t size, struct run_status *out);
/* For a run that has no exit status of its own. */
void run_status_fail(struct run_status *s, enum cause cause, const char *note);
