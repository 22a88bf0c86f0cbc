/* terminal.h: the user's terminal, while a job with --pty has it. */
#pragma once

#include <termios.h>

#include "common/model/job.h"

/* Zero is a terminal that has not been touched. */
struct terminal {
    bool raw;
    struct termios before;
    unsigned escapes; /* How many were typed in a row. */
};

/* That of a classic terminal, where there is none. */
struct window_size terminal_size(void);
/* From now on every key goes to the job. It does nothing unless stdin is a terminal. */
void terminal_hand_over(struct terminal *t);
void terminal_restore(struct terminal *t);
/* Whether Ctrl-] has now been typed three times in a row, which is the way out when nothing answers. */
bool terminal_escapes(struct terminal *t, struct bytes typed);
