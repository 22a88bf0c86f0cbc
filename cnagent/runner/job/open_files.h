/* open_files.h: the files that a job's processes have open or mapped. Some have no name to find them by. */
#pragma once

#include "cnagent/runner/proc.h"

struct open_file {
    dev_t device;
    ino_t inode;
    uint64_t bytes; /* What it takes, without its holes. */
    uid_t owner;
    bool deleted, written;
};

/* In order of device and inode, with each file once. */
typedef VEC(struct open_file) open_file_list;

/* Those on one device. Only root can see a file that is mapped and no longer open. The caller frees it. */
open_file_list open_files_on(const proc_list *processes, dev_t device);
struct open_file *open_files_find(const open_file_list *files, dev_t device, ino_t inode);

struct mapping {
    char range[40]; /* As /proc/PID/map_files names it. */
    dev_t device;
    ino_t inode;
    const char *path; /* It points into the line. */
};

/* Whether the line, of /proc/PID/maps or smaps, starts a mapping. */
bool mapping_parse(const char *line, struct mapping *out);
