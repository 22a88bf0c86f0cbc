/* The files of a simulated process. They are real trees in its host's volume, as a supervisor would read and
 * leave them. */
#include "common/tree/reader.h"
#include "common/tree/writer.h"
#include "sim/world/internal.h"

static int fill_from(void *context, void *into, size_t size, struct error *err)
{
    (void)err;
    struct bytes *left = context;
    memcpy(into, left->data, size);
    *left = (struct bytes){left->data + size, left->size - size};
    return 0;
}

struct blob_ref sim_tree_of(const char *name, struct bytes content, struct blob_sink sink)
{
    struct tree_writer *w = tree_writer_create(sink, true);
    struct tree_entry e = {.name = {(const uint8_t *)name, strlen(name)}, .mode = 0644, .size = content.size};
    struct blob_ref root = {0};
    struct error err;
    if (tree_writer_add(w, &e, fill_from, &content, &err) == 0)
        tree_writer_finish(w, &root, NULL, &err);
    tree_writer_destroy(w);
    return root;
}

int sim_tree_read(const struct blob_ref *root, struct blob_source source, struct buf *out, struct error *err)
{
    struct tree_reader *r = tree_reader_open(root, source, err);
    int next = r ? 1 : -1;
    for (struct tree_item item; next > 0 && (next = tree_reader_next(r, &item, err)) > 0;) {
        int more;
        for (struct bytes piece; (more = tree_reader_read(r, &piece, err)) > 0;)
            buf_append(out, piece.data, piece.size);
        next = more < 0 ? -1 : next;
    }
    tree_reader_close(r);
    return next;
}

void sim_content(uint64_t seed, size_t size, struct buf *out)
{
    struct rng rng = {seed};
    for (size_t end = out->size + size; out->size < end;)
        buf_append(out, &(uint64_t){rng_next(&rng)}, LESSER(sizeof(uint64_t), end - out->size));
}

static bool read_cached(struct machine *m, const struct run_order *order, const struct blob_ref *root,
                        struct process *p, struct buf *out)
{
    struct volume_blobs cache = {.volume = &m->files.volume, .owner = order->owner};
    size_t before = m->files.files.n;
    struct error err;
    if (sim_tree_read(root, volume_source(&cache), out, &err) == 0)
        return true;
    p->ending = ending_of(CAUSE_LAPSED, UNPACKING_FAILED ": %s", err.text);
    p->damaged = m->files.files.n < before;
    return false;
}

bool process_unpack(struct machine *m, struct process *p, const struct run_order *order)
{
    const struct files_order *files = &order->files;
    SCOPED(buf_free) struct buf inputs = {0}, restored = {0};
    if (!read_cached(m, order, &files->inputs, p, &inputs) ||
        !read_cached(m, order, &files->step_inputs, p, &inputs) ||
        !read_cached(m, order, &files->restored, p, &restored))
        return false;
    p->collects = files->collects;
    p->has_checkpoint = files->checkpoint;
    p->inputs_digest = hash_bytes(0, inputs.data, inputs.size);
    p->resumed_ms = strtoll(buf_text(&restored), NULL, 10);
    return true;
}

struct outbox {
    struct machine *machine;
    const char *run;
};

static int put(void *context, const struct blob_ref *ref, struct bytes content, struct error *err)
{
    const struct outbox *to = context;
    const struct volume *v = &to->machine->files.volume;
    SCOPED(buf_free) struct buf packed = {0};
    blob_compress(content, &packed);
    return v->put(v, &(struct volume_file){outbox_path(to->run, ref).text, bytes_of(&packed)}, 1, false, err);
}

static struct blob_ref pack(struct machine *m, const struct process *p, const char *name,
                            struct bytes content)
{
    return sim_tree_of(name, content, (struct blob_sink){put, &(struct outbox){m, p->name}});
}

void process_save(struct machine *m, struct process *p, int64_t at_ms)
{
    struct phrase done =
        phrase_of("%lld", p->computation.needed ? (long long)process_computed_ms(p, at_ms)
                                                : (long long)p->resumed_ms + at_ms - p->started_ms);
    struct blob_ref root =
        pack(m, p, "checkpoint", (struct bytes){(const uint8_t *)done.text, strlen(done.text)});
    p->computation.saved = root.size ? process_computed_ms(p, at_ms) : p->computation.saved;
    p->files.checkpoint = root.size ? root : p->files.checkpoint;
}

void process_collect(struct machine *m, struct process *p)
{
    p->files.out_bytes = p->output.size;
    if (!p->collects || p->files.collected)
        return;
    p->files.collected = true;
    if (p->has_checkpoint && process_ending(p).cause != CAUSE_LOST)
        process_save(m, p, process_end_ms(p));
    if (!p->result_bytes)
        return;
    SCOPED(buf_free) struct buf result = {0};
    sim_content(p->inputs_digest + (uint64_t)GREATER(process_number(p, "OGIVE_ARRAY_INDEX"), 0),
                p->result_bytes, &result);
    p->files.results = pack(m, p, "result", bytes_of(&result));
    p->files.totals = (struct tree_totals){.files = 1, .bytes = result.size};
    p->unstored = !p->files.results.size;
}
