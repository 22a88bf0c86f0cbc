/* people.h: revoking a person ends their tokens and their work. Each revocation is acted on once, so that
 * someone who is let in again can work again. */
#pragma once

#include "snschedd/core/state.h"

/* Call it after the jobs, the services and the activity are restored. */
void people_restore(struct scheduler *s, const struct boot *boot);
/* Acts on the revocations in the settings that are new. */
void people_revoke(struct scheduler *s);
/* Call it when a person connects. */
void people_note_link(struct scheduler *s, const struct link *link);
