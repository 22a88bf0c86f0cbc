/* search.h: asks the shortlist, in waves, until enough hosts say yes. It never holds more hosts than are
 * wanted, as a spare hold could get someone else refused: wider waves only ask, and the best that fit are
 * then held. */
#pragma once

#include "gnaggd/core/task.h"

/* For MATCH, HOLD and OFFER. */
void search_start(struct gateway *g, struct requester *requester);
