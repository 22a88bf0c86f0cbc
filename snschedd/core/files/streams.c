#include "snschedd/core/files/streams.h"

#include <inttypes.h>

#include "snschedd/core/files/sweep.h"

struct volume_path stream_folder(const char *owner)
{
    return volume_path_of("%s/streams", owner);
}

static struct volume_path path_of(const struct space_op *op)
{
    return volume_path_of("%s/%016" PRIx64, stream_folder(op->space->owner).text, op->name);
}

struct stream_record *stream_copy(const struct stream_record *record)
{
    struct stream_record *stream = alloc_copy(record, sizeof *record);
    stream->content.data =
        record->content.size ? alloc_copy(record->content.data, record->content.size) : NULL;
    return stream;
}

void stream_free(struct stream_record *stream)
{
    if (stream)
        free((void *)stream->content.data);
    free(stream);
}

static struct store_key key_of(const struct stream_record *stream)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "stream/%s/%s/%u/%u/%u/%u", stream->owner, stream->job, stream->index,
             stream->round, stream->rank, stream->kind % 10);
    return key;
}

uint64_t stream_save(struct scheduler *s, const struct stream_record *stream)
{
    return journal_put(&s->node->journal, key_of(stream).text, &(struct record){.stream = stream});
}

void stream_erase(struct scheduler *s, const struct stream_record *stream)
{
    journal_erase(&s->node->journal, key_of(stream).text);
    if (stream_has_file(stream))
        sweep_soon(space_of(s, stream->owner));
}

bool stream_has_file(const struct stream_record *stream)
{
    return stream->size - stream->lost > stream->content.size;
}

bool stream_add_short(struct stream_record *stream, struct bytes data)
{
    if (stream->size != stream->content.size || stream->size + data.size > SHORT_STREAM_MAX)
        return false;
    if (!data.size)
        return true;
    uint8_t *content = alloc_resize((void *)stream->content.data, stream->size + data.size, 1);
    memcpy(content + stream->size, data.data, data.size);
    stream->size += data.size;
    stream->content = (struct bytes){content, stream->size};
    return true;
}

static void write_file(struct space_op *op)
{
    const struct volume *v = op->streams;
    if (v->write(v, path_of(op).text, op->offset, bytes_of(&op->data), &op->why) < 0 ||
        (op->careful && v->sync(v, path_of(op).text, &op->why) < 0))
        space_op_fail(op, OBSTACLE_STORAGE);
    else
        op->grown = op->reserved;
}

/* The content stays in the record too, so the file has a hole in its place and in the gap's. */
int stream_append(struct scheduler *s, const struct stream_record *stream, struct bytes data, bool durable,
                  struct space_op then, struct error *err)
{
    struct space *space = space_of(s, stream->owner);
    then.reserved = volume_footprint(stream->size + data.size) -
                    (stream_has_file(stream) ? volume_footprint(stream->size) : 0);
    /* The last one passes the quota, so that new work is refused once output is being cut. */
    if (data.size && space_check_room(space, 0, true, NEED_NEW_WORK, err) < 0)
        return -1;
    then.run = write_file;
    then.name = stream->name;
    then.offset = stream->size;
    then.careful = durable;
    buf_append(&then.data, data.data, data.size);
    space_add(space, then);
    return 0;
}

void stream_appended(struct stream_record *stream, const struct space_op *op)
{
    stream->size = op->offset + op->data.size;
}

void stream_skip(struct stream_record *stream, uint64_t bytes)
{
    if (!bytes)
        return;
    if (!stream->lost)
        stream->gap = stream->size;
    stream->size += bytes;
    stream->lost = stream->size - stream->gap;
}

uint64_t stream_next(const struct stream_record *stream, uint64_t offset)
{
    return offset >= stream->gap ? GREATER(offset, stream->gap + stream->lost) : offset;
}

uint64_t stream_left(const struct stream_record *stream, uint64_t offset)
{
    if (stream_next(stream, offset) != offset)
        return 0;
    return less_or_zero(stream->lost && offset < stream->gap ? stream->gap : stream->size, offset);
}

static void read_file(struct space_op *op)
{
    size_t have = op->data.size;
    if (have < op->size && op->streams->read(op->streams, path_of(op).text, op->offset + have,
                                             op->size - have, &op->data, &op->why) < 0) {
        space_op_fail(op, OBSTACLE_UNSTATED);
    } else if (op->data.size < op->size) {
        error_format(&op->why, "its file in the scheduler's store is missing or cut short");
        space_op_fail(op, OBSTACLE_MISSING);
    }
}

void stream_read(struct scheduler *s, const struct stream_record *stream, uint64_t offset, size_t most,
                 struct space_op then)
{
    then.run = read_file;
    then.name = stream->name;
    then.offset = offset;
    then.size = LESSER(stream_left(stream, offset), most);
    if (offset < stream->content.size)
        buf_append(&then.data, stream->content.data + offset,
                   LESSER(stream->content.size - offset, then.size));
    space_add(space_of(s, stream->owner), then);
}

static void measure_file(struct space_op *op)
{
    int64_t size = op->streams->read(op->streams, path_of(op).text, 0, 0, &op->data, &op->why);
    op->size = (uint64_t)GREATER(size, 0);
}

void stream_measure(struct scheduler *s, const struct stream_record *stream, struct space_op then)
{
    then.run = measure_file;
    then.name = stream->name;
    space_add(space_of(s, stream->owner), then);
}
