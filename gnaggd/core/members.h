/* members.h: the gateway's hosts as they connect, report, fall silent and are forgotten. */
#pragma once

#include "gnaggd/core/state.h"

void members_connect(struct gateway *g, struct link *link);
void members_disconnect(struct gateway *g, struct link *link, const char *why);
void members_report(struct gateway *g, struct host *h, const struct report *r);
/* Returns when it should next run. */
int64_t members_sweep(struct gateway *g);
/* For an admin who says that a silent host is gone for good. */
struct answer members_forget(struct gateway *g, const struct query *q);
