#include "sim/world/user_files.h"

static const struct ticket uploads = {.id = "uploads"};

struct sender {
    struct file_user user;
    exchange_list *puts;
};

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    (void)err;
    const struct sender *s = context;
    SCOPED(buf_free) struct buf packed = {0};
    blob_compress(content, &packed);
    struct blob_piece piece = {.ref = *ref, .data = bytes_of(&packed)};
    VEC_PUSH(s->puts,
             world_send(s->user.scheduler, s->user.who,
                        (struct query){.op = OP_BLOB_PUT, .ticket = &uploads, .blobs.piece = &piece}));
    return 0;
}

struct blob_ref user_send_file(struct file_user u, struct bytes content, exchange_list *puts)
{
    return sim_tree_of("input", content, (struct blob_sink){put, &(struct sender){u, puts}});
}

static const struct answer *ask(struct file_user u, struct query q)
{
    return world_await(u.scheduler->world, world_send(u.scheduler, u.who, q));
}

static int get(void *context, const struct blob_ref *refs, size_t n, struct buf *content, struct error *err)
{
    (void)n;
    struct blob_piece piece = {.ref = *refs};
    const struct answer *a =
        ask(*(struct file_user *)context,
            (struct query){.op = OP_BLOB_GET, .ticket = &uploads, .blobs.piece = &piece});
    return a->blobs.piece ? blob_open(refs, a->blobs.piece->data, content, err)
                          : error_set(err, "%s", a->text);
}

int user_fetch_tree(struct file_user u, const struct blob_ref *root, struct buf *out, struct error *err)
{
    return sim_tree_read(root, (struct blob_source){get, &u}, out, err);
}

int64_t user_read_output(struct file_user u, const struct run *run, struct buf *out, struct error *err)
{
    struct ticket job = {0};
    TEXT_COPY(job.id, run->job);
    uint64_t left_out = 0;
    for (struct flow asked = {0};;) {
        const struct answer *a =
            ask(u, (struct query){.op = OP_READ, .ticket = &job, .stream = {run, &asked, 0}});
        const struct flow *got = a->stream.flow;
        if (!got)
            return error_set(err, "%s", a->text);
        left_out += got->out.offset - asked.out.offset;
        buf_append(out, got->out.data.data, got->out.data.size);
        if (got->complete || got->out.offset + got->out.data.size == asked.out.offset)
            return (int64_t)left_out;
        asked.out.offset = got->out.offset + got->out.data.size;
    }
}
