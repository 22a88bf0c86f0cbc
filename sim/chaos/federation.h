/* federation.h: a trial's random sites, daemons and hosts. */
#pragma once

#include "sim/chaos/trial.h"

/* The sites with hosts are named a, b, and so on. */
void federation_build(struct trial *t);
