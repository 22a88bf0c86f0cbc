#include "cnagent/runner/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { FILES_PER_CAP = 4, PREFIX_LENGTH = 4, READ_TRIES = 8 };

static const char *const prefixes[STREAM_COUNT] = {"out.", "err."};

static struct phrase file_name(enum stream stream, uint64_t start)
{
    return phrase_of("%s%" PRIu64, prefixes[stream], start);
}

size_t spool_room(const struct spool *s)
{
    if (s->held.size)
        return 0;
    return s->attached ? (size_t)LESSER(less_or_zero(s->cap, s->size - s->consumed), CHUNK_MAX) : CHUNK_MAX;
}

static void close_last(struct spool *s)
{
    if (s->open)
        close(s->fd);
    s->open = false;
}

/* Removes the oldest file if all of it lies before `offset` and no reader is owed it. */
static bool drop_before(struct spool *s, uint64_t offset)
{
    if (!s->starts.n)
        return false;
    uint64_t end = s->starts.n > 1 ? s->starts.items[1] : s->size;
    if (end > offset || (s->attached && end > s->consumed))
        return false;
    if (s->starts.n == 1)
        close_last(s);
    unlinkat(s->folder, file_name(s->stream, s->starts.items[0]).text, 0);
    VEC_REMOVE(&s->starts, 0);
    return true;
}

static void trim(struct spool *s)
{
    while (drop_before(s, less_or_zero(s->size, s->cap)))
        continue;
}

static bool has_room(const struct spool *s)
{
    struct statvfs disk;
    if (!s->spare || fstatvfs(s->folder, &disk) < 0)
        return true;
    return (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize > s->spare;
}

static ssize_t write_some(struct spool *s, const char *data, size_t size)
{
    if (!has_room(s)) {
        errno = ENOSPC;
        return -1;
    }
    uint64_t file_max = GREATER(s->cap / FILES_PER_CAP, 1);
    if (s->open && s->size - s->starts.items[s->starts.n - 1] >= file_max)
        close_last(s);
    if (s->open)
        return write(s->fd, data, LESSER(size, file_max - (s->size - s->starts.items[s->starts.n - 1])));
    struct phrase name = file_name(s->stream, s->size);
    if ((s->fd = openat(s->folder, name.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0)
        return -1;
    ssize_t n = write(s->fd, data, LESSER(size, file_max));
    if (n > 0) {
        s->open = true;
        VEC_PUSH(&s->starts, s->size);
        return n;
    }
    int cause = errno;
    close(s->fd);
    unlinkat(s->folder, name.text, 0);
    errno = cause;
    return -1;
}

static void lose(struct spool *s, size_t size)
{
    close_last(s);
    s->lost += size;
    s->size += size;
}

/* On a full disk old output makes way for new. Failing that there is a gap, which readers see. Returns how
 * much of the end has to wait. */
static size_t store(struct spool *s, const char *data, size_t size)
{
    while (size) {
        ssize_t n = write_some(s, data, size);
        if (n > 0) {
            s->size += (uint64_t)n;
            data += n;
            size -= (size_t)n;
            trim(s);
            continue;
        }
        s->lost_to = errno;
        bool full = errno == ENOSPC || errno == EDQUOT;
        s->refused |= full;
        if (full && s->waits)
            break;
        if (!full || !s->starts.n) {
            lose(s, size);
            return 0;
        }
        if (!drop_before(s, s->size))
            break;
    }
    return size;
}

void spool_append(struct spool *s, const char *data, size_t size)
{
    size_t left = s->held.size ? size : store(s, data, size);
    if (left)
        buf_append(&s->held, data + (size - left), left);
}

void spool_consume(struct spool *s, uint64_t offset)
{
    s->consumed = GREATER(s->consumed, LESSER(offset, s->size));
    trim(s);
    spool_retry(s);
}

void spool_retry(struct spool *s)
{
    if (s->held.size)
        buf_drop_front(&s->held, s->held.size - store(s, s->held.data, s->held.size));
}

void spool_give_up(struct spool *s)
{
    lose(s, s->held.size);
    buf_free(&s->held);
}

void spool_sync(const struct spool *s)
{
    VEC_EACH (start, &s->starts) {
        int fd = openat(s->folder, file_name(s->stream, *start).text, O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            fdatasync(fd);
            close(fd);
        }
    }
}

struct piece {
    uint64_t start, end;
};

typedef VEC(struct piece) piece_list;

static int compare_pieces(const void *a, const void *b)
{
    return COMPARE(((const struct piece *)a)->start, ((const struct piece *)b)->start);
}

/* In order. False if there may be some that cannot be listed. */
static bool list_pieces(int folder, enum stream stream, piece_list *pieces)
{
    struct dirent **entries = NULL;
    int n = scandirat(folder, ".", &entries, NULL, NULL);
    for (int i = 0; i < n; i++) {
        const char *name = entries[i]->d_name;
        struct stat facts;
        if (strncmp(name, prefixes[stream], PREFIX_LENGTH) == 0 && fstatat(folder, name, &facts, 0) == 0) {
            uint64_t start = strtoull(name + PREFIX_LENGTH, NULL, 10);
            VEC_PUSH(pieces, (struct piece){start, start + (uint64_t)facts.st_size});
        }
        free(entries[i]);
    }
    free(entries);
    VEC_SORT(pieces, compare_pieces);
    return n >= 0;
}

static bool read_piece(int folder, enum stream stream, struct piece piece, uint64_t from, struct buf *out)
{
    int fd = openat(folder, file_name(stream, piece.start).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t before = out->size, size = (size_t)LESSER(piece.end - from, CHUNK_MAX - before);
    ssize_t n = pread(fd, buf_extend(out, size), size, (off_t)(from - piece.start));
    buf_truncate(out, before + (size_t)GREATER(n, 0));
    close(fd);
    return n == (ssize_t)size;
}

static void read_pieces(int folder, enum stream stream, const piece_list *pieces, uint64_t *offset,
                        struct buf *out)
{
    VEC_EACH (piece, pieces) {
        uint64_t next = *offset + out->size;
        if (piece->end <= next || piece->end == piece->start)
            continue;
        if (out->size && (piece->start > next || out->size == CHUNK_MAX))
            return;
        *offset += less_or_zero(piece->start, next);
        if (!read_piece(folder, stream, *piece, *offset + out->size, out))
            return;
    }
}

uint64_t spool_read(int folder, enum stream stream, uint64_t keep, uint64_t *offset, struct buf *out)
{
    uint64_t end = 0;
    buf_truncate(out, 0);
    /* The writer may remove a file between the listing and the reading. */
    for (int i = 0; i < READ_TRIES && (i == 0 || (!out->size && *offset < end)); i++) {
        SCOPED(vec_free) piece_list pieces = {0};
        if (!list_pieces(folder, stream, &pieces))
            return UINT64_MAX;
        end = pieces.n ? pieces.items[pieces.n - 1].end : 0;
        if (keep)
            *offset = GREATER(*offset, less_or_zero(end, keep));
        read_pieces(folder, stream, &pieces, offset, out);
    }
    return end;
}

uint64_t spool_bytes_kept(int folder)
{
    uint64_t bytes = 0;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        SCOPED(vec_free) piece_list pieces = {0};
        list_pieces(folder, stream, &pieces);
        VEC_EACH (piece, &pieces)
            bytes += piece->end - piece->start;
    }
    return bytes;
}
