/* local_link.h: a link to the core from within its own process. To the core it is a client like any other, so
 * it meets the same rules and limits. Never use one from within a step. */
#pragma once

#include "common/daemon/shell/shell.h"

/* Gets an answer, or the bye after which the link is dead. It comes from the loop, outside any step. */
typedef void local_link_fn(void *context, struct packet *packet);

/* The caller vouches for `who`. */
struct local_link *local_link_open(struct shell *sh, const struct identity *who, local_link_fn *hear,
                                   void *context);
void local_link_send(struct local_link *in, const struct message *m);
/* It hears nothing more, and the loop frees it. Takes NULL. */
void local_link_close(struct local_link *in);

/* For the shell: whole frames from the core. */
void local_link_receive(struct local_link *in, const void *frames, size_t size);
