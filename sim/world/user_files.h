/* user_files.h: what a client does with files, in the simulator. */
#pragma once

#include "sim/world/world.h"

typedef VEC(struct exchange *) exchange_list;

struct file_user {
    struct machine *scheduler;
    struct identity who;
};

/* Sends a tree of one file, without waiting. Its queries are added to `puts`. */
struct blob_ref user_send_file(struct file_user u, struct bytes content, exchange_list *puts);

/* These run the world until they have their answers. */

/* Appends the contents of the tree's files. */
int user_fetch_tree(struct file_user u, const struct blob_ref *root, struct buf *out, struct error *err);
/* Appends a run's stdout as far as there is any. Returns how many bytes were left out, or -1. */
int64_t user_read_output(struct file_user u, const struct run *run, struct buf *out, struct error *err);
