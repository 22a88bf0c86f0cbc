#include "common/daemon/shell/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/clock.h"
#include "common/os/file.h"

static const int fallbacks[LOG_FILES] = {STDERR_FILENO, -1, -1};
static int descriptors[LOG_FILES] = {STDERR_FILENO, -1, -1};

static int open_for_appending(const char *path, struct error *err)
{
    SCOPED_FREE char *copy = alloc_string(path);
    int fd = folder_make(dirname(copy), 0755, err);
    if (fd == 0 && (fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0644)) < 0)
        return error_set(err, "cannot open %s: %s", path, strerror(errno));
    return fd;
}

int log_open(enum log_file file, const char *path, struct error *err)
{
    int fd = path ? open_for_appending(path, err) : fallbacks[file];
    if (path && fd < 0)
        return -1;
    if (descriptors[file] != fallbacks[file])
        close(descriptors[file]);
    descriptors[file] = fd;
    return 0;
}

/* The variable is inherited, so it counts only if it names this very stream. */
bool log_is_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat file;
    return stream && fstat(descriptors[LOG_MAIN], &file) == 0 &&
           text_equal(stream, phrase_of("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino).text);
}

/* Returns whether it was written. */
static bool put(enum log_file file, const char *head, const char *text)
{
    SCOPED(buf_free) struct buf line = {0};
    buf_printf(&line, "%s%s", head, text);
    text_make_plain(line.data);
    buf_append(&line, "\n", 1);
    return write(descriptors[file], line.data, line.size) == (ssize_t)line.size;
}

static void log_formatted(enum log_level level, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

static void log_formatted(enum log_level level, const char *format, va_list args)
{
    static const char *const levels[] = {"", "warning: ", "error: "};
    char text[2048];
    vsnprintf(text, sizeof text, format, args);
    /* The journal adds the time and the name itself, and takes syslog's priorities. */
    static const int priorities[] = {6, 4, 3};
    struct phrase head = log_is_journal() ? phrase_of("<%d>%s", priorities[level], levels[level])
                                          : phrase_of("%s %s[%d]: %s", clock_stamp().text,
                                                      program_invocation_short_name, getpid(), levels[level]);
    put(LOG_MAIN, head.text, text);
}

void log_line(enum log_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_formatted(level, format, args);
    va_end(args);
}

void log_event(enum log_file file, const char *line)
{
    static struct log_limit failures = {.burst = 1, .gap_ms = HOUR_MS};
    if (descriptors[file] >= 0 && !put(file, phrase_of("%s ", clock_stamp().text).text, line))
        log_limited(&failures, LOG_LEVEL_WARNING, "cannot write to the %s log; lines are lost",
                    file == LOG_ACTIVITY ? "activity" : "announcement");
}

void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...)
{
    int64_t now_ms = clock_boot_ms(), until_ms = GREATER(limit->spent_until_ms, now_ms) + limit->gap_ms;
    if (until_ms - now_ms > limit->burst * limit->gap_ms) {
        limit->dropped++;
        return;
    }
    limit->spent_until_ms = until_ms;
    if (limit->dropped)
        log_line(LOG_LEVEL_WARNING, "left out %" PRIu64 " line%s like the next, to spare the log",
                 limit->dropped, plural(limit->dropped));
    limit->dropped = 0;
    va_list args;
    va_start(args, format);
    log_formatted(level, format, args);
    va_end(args);
}
