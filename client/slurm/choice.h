/* choice.h: which of the hosts that Ogive would lease Slurm can start a job on now. */
#pragma once

#include "client/slurm/words.h"
#include "common/base/map.h"
#include "common/wire/reply.h"

/* Zero is empty, but for `signals`. */
struct slurm_choice {
    const sigset_t *signals; /* They are held, and one of them ends the asking. */
    int signal;              /* The one that did, or 0. */
    struct map hosts;        /* The chosen places of the match, by name. */
    bool declares_memory;    /* All of them do. */
    struct error refusal;    /* Why there are none. */
    struct buf details;      /* Lines for the user, on what Slurm says of each host. */
};

/* `matched` has every host that fits, best first, and `job` has no nodes yet. Returns STATUS_DONE,
 * STATUS_REFUSED when asking later may help, or STATUS_FAILED. It prints nothing. */
int slurm_choose(struct slurm_choice *choice, struct slurm_job job, const struct reply *matched);
bool slurm_choice_has(const struct slurm_choice *choice, const struct place *place);
void slurm_choice_free(struct slurm_choice *choice);
