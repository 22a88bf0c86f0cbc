/* disk_limit.h: when a job has taken too much of the disk that holds its workspace. It is pure. */
#pragma once

#include "common/base/text.h"

struct disk_room {
    uint64_t total, free;     /* Once inodes are scarcer than bytes, `free` goes by them. */
    uint64_t bytes_per_inode; /* 0 where they cannot run out. */
};

struct disk_use {
    uint64_t files;
    uint64_t data;      /* The blocks of the job's files. */
    uint64_t bytes;     /* The same, with a least size for each. */
    uint64_t elsewhere; /* Files on that disk that it is writing outside its workspace. */
};

struct disk_limit {
    uint64_t leased, most;
    int64_t low_since_ms; /* 0 unless less than the kept room was free at the last look. */
    uint64_t held_then;   /* What the job had beyond its lease at that time. */
};

/* What is kept free for the host and for other jobs, and the part of it that not even output may take. */
uint64_t disk_kept(uint64_t total);
uint64_t disk_kept_for_state(uint64_t total);

/* `leased` and `usual` may be 0. */
struct disk_limit disk_limit_make(uint64_t leased, uint64_t usual, struct disk_room room);
/* Why the job must end, or "". */
struct phrase disk_limit_check(struct disk_limit *l, struct disk_use use, struct disk_room room,
                               int64_t now_ms);
