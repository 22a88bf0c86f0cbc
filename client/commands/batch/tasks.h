/* tasks.h: the file of a batch's tasks. */
#pragma once

#include "common/api/job/tasks.h"

int tasks_read(const char *path, struct tasks *out, struct error *err);
