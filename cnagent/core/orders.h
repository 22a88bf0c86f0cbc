/* orders.h: what the core asks of whatever runs its jobs, and the news that it gets back. The runner's
 * processes outlive the agent; nothing here does. News never comes from within the step that gave the order.
 */
#pragma once

#include "common/model/exposition.h"
#include "common/model/job.h"

/* As the whole value of a variable, it stands for the folder in which the job starts. */
#define WORKING_FOLDER "$(OGIVE_FOLDER)"

enum order_kind {
    ORDER_LAUNCH, /* Brings NEWS_STARTED and later NEWS_ENDED, or only NEWS_ENDED. */
    ORDER_ADOPT,  /* After a restart, for a run not known to have ended. Brings the same news, or NEWS_ABSENT.
                   */
    ORDER_AMEND,  /* A new deadline and amounts. */
    ORDER_SIGNAL, /* To all its processes. It does not count as a stop. */
    ORDER_STOP,   /* TERM, then KILL, to the whole tree. The first cause given stands. */
    ORDER_READ,   /* Brings one NEWS_OUTPUT. */
    ORDER_FEED,   /* Brings one NEWS_FED. */
    ORDER_REMOVE, /* All that is left of a run that has ended. */
    ORDER_TIMETABLE, /* A single switch in the past freezes it, and none lets it run. */
    ORDER_SAVE,      /* Its checkpoint, in place of the last. May bring NEWS_SAVED. */
};

/* The trees are in the host's cache, and are unpacked in this order. */
struct files_order {
    bool collects; /* What it leaves goes in its outbox. */
    struct blob_ref inputs, step_inputs, restored;
    const char *const *outputs; /* It ends in NULL, or is NULL. */
    const char *checkpoint;     /* May be NULL. */
};

/* Pointers are valid until the core's next step. */
struct run_order {
    enum order_kind kind;
    char name[NAME_SIZE]; /* Of the run: 16 hexadecimal digits, never used twice on a host. */

    /* LAUNCH */
    const char *owner, *job;        /* USER@SITE, and the job's id. */
    const char *const *arguments;   /* Both end in NULL. */
    const char *const *environment; /* KEY=VALUE. They replace the runner's own PATH, HOME and the like. */
    const char *workdir;            /* NULL for the scratch folder. */
    uint64_t gpu_mask;
    bool attached;  /* A reader follows it: when the cap is full of unread output the job waits, and none is
                       lost. */
    bool has_input; /* Otherwise its stdin is /dev/null. */
    const struct checks *checks; /* Unless NULL, it gets a port, and brings NEWS_CHECKED while it runs. */
    const char *image;           /* As in struct invocation, or NULL. */
    struct files_order files;
    struct bytes run_record, lease_record; /* Kept with the run, in case the store loses its own. */

    struct window_size window; /* LAUNCH: unless zero, it has a terminal. FEED: unless zero, its new size. */

    /* LAUNCH and AMEND */
    struct amounts amounts; /* 0 for no limit. */
    int64_t deadline_ms; /* On the boot clock. It is then stopped for CAUSE_LEASE_ENDED, agent or no agent. */

    /* LAUNCH and TIMETABLE: when it is paused and resumed, in turn, on the boot clock; agent or no agent. */
    const int64_t *switches_ms;
    size_t n_switches;

    uint32_t signal; /* SIGNAL */

    /* STOP */
    enum cause cause;
    bool at_once;     /* KILL without a TERM. */
    int64_t grace_ms; /* Between those, if it is more than STOP_GRACE_MS and the lease lasts. */

    struct hash stored_checkpoint; /* SAVE does nothing unless that is the last. */

    /* READ and FEED. The news comes once there is output past an offset, or some input was taken, or the run
     * has ended, or `wait_ms` has passed. */
    uint64_t token;
    int64_t wait_ms;
    uint64_t offsets[STREAM_COUNT]; /* READ: where to go on in each stream. */
    bool consumes;         /* READ: the reader is the attached one, and has all before the offsets. */
    uint64_t input_offset; /* FEED: where `input` starts. What was taken before is skipped. */
    struct bytes input;
    bool input_ends;
};

enum news_kind {
    NEWS_STARTED,
    NEWS_ABSENT, /* The command has certainly not been started, and never will be under this name. */
    NEWS_ENDED,  /* All its processes are gone, and all its output can be read. */
    NEWS_OUTPUT,
    NEWS_FED,
    NEWS_FOUND, /* At the start, for each run that has left anything behind, and has ended. */
    NEWS_CHECKED,
    NEWS_SAVED,
    NEWS_FOUND_RUNNING, /* At the start, for each of the others. It comes before any other news of that run.
                         */
};

/* What is kept with a run, from which the core can restore it. */
struct run_backup {
    struct bytes run_record, lease_record; /* As at the launch. */
    int64_t first_deadline_ms;
    int64_t deadline_ms; /* These three are as they were last amended. */
    uint64_t cpu, memory;
};

/* What a round of a replica's checks found. A plain value. */
struct check_result {
    uint32_t port;
    enum fitness fitness;
    char note[NOTE_SIZE], scrape_note[NOTE_SIZE];
    int64_t scraped_ms; /* 0 unless the last scrape worked. */
    struct scrape scrape;
};

struct run_news {
    enum news_kind kind;
    char name[NAME_SIZE];

    char unenforced[200];   /* STARTED, ENDED: the limits that cannot be enforced, in words; or "". */
    struct ending ending;   /* ENDED */
    struct run_totals use;  /* ENDED: zeroes if its supervisor could not tell. */
    uint64_t kept_bytes;    /* ENDED: what its output takes on disk. */
    struct run_files files; /* ENDED and SAVED: what is in its outbox. ENDED: the sizes of its output. */
    bool damaged;           /* ENDED: it did not start, as a blob in the cache is damaged. */

    uint64_t token;
    uint64_t offsets[STREAM_COUNT]; /* OUTPUT: of `output`; higher than asked where the cap dropped some. */
    struct bytes output[STREAM_COUNT]; /* ENDED: each stream that is short, whole. */
    bool complete; /* OUTPUT: it has ended, and nothing follows. FED: its stdin is closed, from either end. */
    uint64_t taken; /* FED: bytes so far, which a restart of the agent does not lose. */

    const struct check_result *check_result; /* CHECKED */
    const struct run_backup *backup;         /* FOUND and FOUND_RUNNING; NULL if it cannot be read. */
};

/* What jobs used since the last sample. */
struct run_use {
    char name[NAME_SIZE];
    struct amounts used; /* CPU, also of a run that has ended since; and the memory that it holds now. */
    bool runnable;       /* One of its processes is on a CPU, or waits for one. */
};
