#include "cnagent/probe/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cnagent/probe/mounts.h"
#include "cnagent/probe/procfs.h"
#include "common/base/text.h"

enum { ANCESTORS_MAX = 256 };

int process_descends_from(struct tree *t, uint32_t pid, const char *program)
{
    struct phrase name = phrase_of("Name:\t%s\n", program);
    uint64_t at = pid;
    for (int i = 0; i < ANCESTORS_MAX; i++) {
        const char *status = tree_text(t, phrase_of("/proc/%" PRIu64, at).text, "status");
        if (strncmp(status, name.text, strlen(name.text)) == 0)
            return 1;
        if (!procfs_keyed(status, "PPid:", &at))
            break;
        if (!at)
            return 0;
    }
    return -1;
}

bool process_is_in_cgroup(struct tree *t, uint32_t pid, const char *path)
{
    const char *line = tree_text(t, phrase_of("/proc/%" PRIu32, pid).text, "cgroup");
    for (; *line; line = procfs_next_line(line)) {
        char own[1024] = "/";
        if (sscanf(line, "%*[^/\n]%1023[^\n]", own) == 1 && cgroup_path_below(path, own))
            return true;
    }
    return false;
}
