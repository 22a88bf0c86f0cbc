/* series_file.h: a time series from a CSV file with a time and a value, or with values alone. */
#pragma once

#include "common/method/forecast/readings.h"

/* A column is given by its heading or its number from 1, or is NULL to have it worked out. Errors name the
 * file. */
int series_file_read(const char *path, const char *time_column, const char *value_column,
                     struct readings *out, struct error *err);
