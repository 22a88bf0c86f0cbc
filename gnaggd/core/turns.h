/* turns.h: shares the site's hosts between the queues of several schedulers. Each says which job is its
 * first. When a lease ends, the one whose user has had the least is called, and for a moment no queued job of
 * a user who has had more gets that host. */
#pragma once

#include "gnaggd/core/task.h"

void turns_await(struct gateway *g, struct requester *requester);
void turns_note_room(struct gateway *g, struct host *h);
/* A scheduler has searched for its first job, so the next may have what it left. */
void turns_note_search(struct gateway *g, const struct requester *from);
bool turns_is_anothers(struct gateway *g, const struct host *h, const struct requester *from);
/* Whether a RESERVE must give way to the job of a user who has had less. If not, it is noted as passed on. */
bool turns_deny_reservation(struct gateway *g, struct host *h, const struct requester *from);
/* What the query's request counts as on the host, which may be NULL, and its user's shares if the site has
 * any. */
struct share_terms turns_terms(const struct gateway *g, const struct query *q, const struct host *h);
/* Takes the uses that the gateway had left with a scheduler. */
void turns_restore(struct gateway *g, const struct site_state *state);
int64_t turns_run(struct gateway *g);
/* After the gateway's tasks have ended. */
void turns_free(struct turns *turns);
