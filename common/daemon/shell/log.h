/* log.h: the process's logs. Each line is one write, so that processes can share a file. */
#pragma once

#include "common/daemon/node/node.h"

enum log_file { LOG_MAIN, LOG_ANNOUNCEMENTS, LOG_ACTIVITY, LOG_FILES };

/* Opens it anew, making its folder if need be. With NULL the main log is stderr, and the others go
 * nowhere. After a failure the old file stays in use. */
int log_open(enum log_file file, const char *path, struct error *err);

/* Whether the main log goes to systemd's journal. */
bool log_is_journal(void);

void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2);
/* For the logs other than the main one. */
void log_event(enum log_file file, const char *line);

/* A ration of lines, for what peers can cause. */
struct log_limit {
    int64_t burst, gap_ms; /* So many at once, and then one in each gap. */
    int64_t spent_until_ms;
    uint64_t dropped;
};

/* The next line that gets through says how many did not. */
void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...) PRINTF_LIKE(3);
