/* ending.h: how a job's process came to its end. A plain value. */
#pragma once

#include "common/base/base.h"

/* From TERM to KILL. Schedulers count on it, so it is part of the protocol. */
#define STOP_GRACE_MS (5 * SECOND_MS)

enum cause {
    CAUSE_NONE, /* It has not ended; or, from a newer peer, a cause that this version does not know. */
    CAUSE_OWN,  /* It exited, or died of a signal that was not Ogive's way of stopping it. */
    CAUSE_NOT_STARTED,
    CAUSE_LEASE_ENDED,
    CAUSE_RELEASED,
    CAUSE_CANCELLED,
    CAUSE_SIBLING, /* Another rank failed. */
    CAUSE_EVICTED,
    CAUSE_OUT_OF_MEMORY,
    CAUSE_LOST,      /* Its host or its supervisor went down, so its status is not known. */
    CAUSE_LAPSED,    /* Its lease was gone before it could start, so nothing ran. */
    CAUSE_WAIT_OVER, /* This and the next are a scheduler's. */
    CAUSE_ABANDONED, /* The client that followed it, or was sending it, went away. */
    CAUSE_OUT_OF_DISK,
    CAUSE_UNSTORED = 200, /* Its results or its stdin could not be stored. */
    CAUSE_MOVED = 260,    /* Its host stopped it for the owner's sake, with time to save its work. */
    CAUSE_REQUEUED,
    CAUSE_DEPENDENCY,
    CAUSE_COUNT,
};

enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

struct ending {
    enum cause cause;
    /* As a shell gives it: the exit status, 128 + the signal, 126 or 127. 125 where the command has none. */
    uint32_t status;
    uint32_t signal; /* 0 unless one killed it. */
    char note[200];  /* More on the cause, for the user: "cannot run 'foo': No such file or directory". */
};
