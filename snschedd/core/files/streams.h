/* streams.h: a run's stdout or stderr, or a job's stdin, in the store. A short one is only a record, and a
 * longer one is a file too. `then` is as in blobs.h. A stream takes one append at a time, and lasts until its
 * ops are done. */
#pragma once

#include "snschedd/core/files/space.h"

struct volume_path stream_folder(const char *owner);

/* The copy owns its content. */
struct stream_record *stream_copy(const struct stream_record *record);
/* Takes NULL. */
void stream_free(struct stream_record *stream);
/* Returns the transaction. */
uint64_t stream_save(struct scheduler *s, const struct stream_record *stream);
void stream_erase(struct scheduler *s, const struct stream_record *stream);

/* Whether its bytes are in its file. */
bool stream_has_file(const struct stream_record *stream);
/* Adds bytes that leave it short. Returns false, and does nothing, if they would not. */
bool stream_add_short(struct stream_record *stream, struct bytes data);
/* Adds bytes to its file, which with `durable` is then on the disk. Fails at once if there is no room. The
 * stream changes only when `done` passes the op to stream_appended(). */
int stream_append(struct scheduler *s, const struct stream_record *stream, struct bytes data, bool durable,
                  struct space_op then, struct error *err);
void stream_appended(struct stream_record *stream, const struct space_op *op);
/* Leaves out so many bytes at its end. A stream has one gap, so a second takes in all since the first. */
void stream_skip(struct stream_record *stream, uint64_t bytes);

/* The first offset from this one on that is not in its gap. */
uint64_t stream_next(const struct stream_record *stream, uint64_t offset);
/* How many bytes it has from this offset on, up to its gap or its end. */
uint64_t stream_left(const struct stream_record *stream, uint64_t offset);
/* Leaves up to `most` of those in `data`. */
void stream_read(struct scheduler *s, const struct stream_record *stream, uint64_t offset, size_t most,
                 struct space_op then);
/* Leaves the size of its file in `size`. */
void stream_measure(struct scheduler *s, const struct stream_record *stream, struct space_op then);
