/* cadence.h: the keys that say when a gateway or a parent announces. */
#pragma once

#include "common/daemon/shell/setup.h"
#include "common/daemon/summary/pacer.h"

/* Of a struct cadence, all but its refresh. */
extern const struct config_key cadence_keys[];

int cadence_check(const struct setup *s, const struct cadence *c, struct error *err);
