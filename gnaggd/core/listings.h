/* listings.h: answers for which no host is asked. */
#pragma once

#include "gnaggd/core/task.h"

void list_hosts(struct gateway *g, struct requester *to);
void list_leases(struct gateway *g, struct requester *to);
void list_audits(struct gateway *g, struct requester *to);
void list_census(struct gateway *g, struct requester *to);
/* What each user, and each site's users together, hold here, beside their quotas. */
void list_accounts(struct gateway *g, struct requester *to);
