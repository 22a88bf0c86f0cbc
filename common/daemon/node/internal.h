/* internal.h: what the files of common/daemon/node ask of each other. */
#pragma once

#include "common/daemon/node/node.h"

/* Adds an effect whose bytes run from `offset` to the end of the effects' bytes. */
void effect_add(struct node *n, struct effect effect);

void effect_add_text(struct node *n, struct effect effect, const char *text);

void links_opened(struct node *n, const struct event *ev);
void links_frame(struct node *n, const struct event *ev);
void links_closed(struct node *n, const struct event *ev);
void links_sweep(struct node *n);
/* Takes down one link that was closed during this step. Returns whether there was one. */
bool links_reap(struct node *n);
/* After this process stood still, the silence of its peers is not their fault. */
void links_forgive(struct node *n);

/* Matches the dialers to the settings, and closes links to addresses that are no longer there. */
void dialers_update(struct node *n);
bool dialers_want(const struct node *n, unsigned dial);
/* Returns when the next is due. */
int64_t dialers_run(struct node *n);
void dialers_failed(struct node *n, unsigned dial, bool had_worked, const char *why);

void calls_deliver(struct node *n, const struct link *from, struct packet *packet);
void calls_fail_link(struct node *n, struct link *link);
/* Ends one that is overdue. Returns whether there was one. */
bool calls_expire(struct node *n);
void calls_free(struct node *n);
