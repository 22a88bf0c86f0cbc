#include "sim/load/gauge.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"

enum { PROC_FILE_MAX = 4096 };

double gauge_cpu_s(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_seconds(clock) : 0;
}

static struct buf read_or_empty(struct phrase path)
{
    struct buf text = {0};
    struct error ignored;
    if (file_read(path.text, PROC_FILE_MAX, &text, &ignored) < 0)
        buf_free(&text);
    return text;
}

uint64_t gauge_rss_bytes(pid_t pid)
{
    SCOPED(buf_free) struct buf text = read_or_empty(phrase_of("/proc/%d/statm", pid));
    const char *second = strchr(buf_text(&text), ' ');
    uint64_t pages = second ? strtoull(second, NULL, 10) : 0;
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool gauge_works_aside(pid_t pid)
{
    DIR *threads = opendir(phrase_of("/proc/%d/task", pid).text);
    bool works = false;
    for (const struct dirent *entry; threads && !works && (entry = readdir(threads));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (!id || id == pid)
            continue;
        SCOPED(buf_free) struct buf text = read_or_empty(phrase_of("/proc/%d/task/%ld/stat", pid, id));
        works = strstr(buf_text(&text), ") R ");
    }
    if (threads)
        closedir(threads);
    return works;
}
