/* whole.h: quotes for what is leased whole or not at all, as a GPU is. */
#pragma once

#include "common/method/quote/quote.h"
#include "common/model/demand.h"

/* Its history is kept as that of a stock, so a slot is WHOLE_SIZE if it was free throughout, and else 0. */
#define WHOLE_TRACK RESOURCE_MEMORY
enum { WHOLE_SIZE = 1000 };

/* Whether one that is free now can be promised as one of the GPUs of `d`. */
bool quote_whole(struct quoter *q, struct series past, const struct demand *d, double confidence);
