/* The route that takes a job's inputs: one file, or an archive of many. */
#include "common/api/job/options.h"
#include "common/os/clock.h"
#include "snschedd/archive/import.h"
#include "snschedd/http/blobs.h"
#include "snschedd/http/routes.h"
#include "snschedd/http/thread.h"

enum { HELD_BYTES = 512 << 10, MS_NS = 1000000 };

struct upload {
    struct api_blobs blobs;
    const char *name;
    bool executable;

    struct buf arriving; /* The loop's. */
    bool has_arrived, is_wanted;
    struct buf reading; /* The thread's. */
    size_t read;
    bool at_end;

    struct members members;
    struct blob_ref root;
    struct tree_totals totals;
    struct error failure;
};

static int read_upload(struct api_call *c, struct error *err)
{
    struct upload *u = c->own;
    const struct api_key keys[] = {
        {"name", parse_text, .out = &u->name}, {"executable", parse_bool, .out = &u->executable}, {0}};
    c->timeout_ms = MINUTE_MS;
    TEXT_COPY(c->ticket.id, UPLOADS_ID);
    if (api_read(c, keys, err) < 0)
        return -1;
    return u->executable && !u->name
               ? error_set(err, "executable goes with name; an archive has its own modes")
               : 0;
}

static void hand_over(struct api_call *c)
{
    struct upload *u = c->own;
    u->is_wanted = !u->arriving.size && !u->has_arrived;
    if (u->is_wanted)
        return;
    struct buf empty = u->reading;
    buf_truncate(&empty, 0);
    u->reading = u->arriving;
    u->arriving = empty;
    u->read = 0;
    u->at_end = u->has_arrived;
    http_receive_more(c->http);
    api_thread_resume(c);
}

static bool take_piece(void *call, struct bytes piece)
{
    struct upload *u = ((struct api_call *)call)->own;
    buf_append(&u->arriving, piece.data, piece.size);
    u->has_arrived = !piece.size;
    if (u->is_wanted)
        hand_over(call);
    return u->arriving.size < HELD_BYTES;
}

static ssize_t read_body(void *call, void *into, size_t size, struct error *err)
{
    struct upload *u = ((struct api_call *)call)->own;
    size_t done = 0;
    while (done < size && (u->read < u->reading.size || !u->at_end)) {
        if (u->read == u->reading.size && api_thread_await(call, hand_over, err) < 0)
            return -1;
        size_t n = LESSER(size - done, u->reading.size - u->read);
        memcpy((char *)into + done, buf_text(&u->reading) + u->read, n);
        u->read += n;
        done += n;
    }
    return (ssize_t)done;
}

static int store_body(struct api_call *c, struct upload *u, struct error *err)
{
    struct tree_entry file = {.mode = u->executable ? 0755 : 0644, .mtime_ns = clock_wall_ms() * MS_NS};
    if ((u->name ? members_add(&u->members, u->name, &file, read_body, c, err)
                 : import_archive(&u->members, read_body, c, err)) < 0 ||
        members_write(&u->members, &u->root, &u->totals, err) < 0)
        return -1;
    return u->root.size ? api_blobs_flush(c, err) : error_set(err, "the archive is empty");
}

static void receive(struct api_call *c)
{
    struct upload *u = c->own;
    if (store_body(c, u, &u->failure) < 0)
        api_blobs_take_back(c);
    members_free(&u->members);
}

static void conclude(struct api_call *c)
{
    const struct upload *u = c->own;
    if (u->failure.text[0])
        api_fail(c,
                 u->blobs.status         ? u->blobs.status
                 : u->members.spill.full ? 507
                                         : 400,
                 "%s", u->failure.text);
    else
        api_answer(c, 200,
                   json_pack("{s:b, s:s, s:I, s:I}", "ok", true, "inputs", format_tree_name(&u->root).text,
                             "files", (json_int_t)u->totals.files, "bytes", (json_int_t)u->totals.bytes));
}

static void start_upload(struct api_call *c)
{
    struct upload *u = c->own;
    const char *length = http_header(c->http, "Content-Length"), *folder = c->api->state_dir;
    if (length && strtoull(length, NULL, 10) > TREE_BYTES_MAX) {
        api_fail(c, 413, "the body is over the limit of %s", format_bytes(TREE_BYTES_MAX).text);
        return;
    }
    u->members = (struct members){.sink = api_blobs_sink(c),
                                  .spill.folder = arena_copy(&c->arena, folder, strlen(folder) + 1)};
    http_receive(c->http, take_piece);
    api_thread_start(c, receive, conclude);
}

static void free_upload(struct api_call *c)
{
    struct upload *u = c->own;
    api_blobs_free(c);
    buf_free(&u->arriving);
    buf_free(&u->reading);
}

const struct api_route upload_routes[] = {
    {"PUT", "/v1/upload", OP_BLOB_PUT, read_upload, .start = start_upload, sizeof(struct upload),
     free_upload},
    {0},
};
