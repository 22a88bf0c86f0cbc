#include "common/api/job/results.h"

#include "common/api/json.h"
#include "common/base/map.h"
#include "common/base/rng.h"
#include "common/tree/path.h"

static bool was_never_collected(const struct job *job, const struct run *run)
{
    return run->state == STAGE_ENDED && run->ending.cause == CAUSE_OWN && !run->files.collected &&
           !job->invocation.workdir.size;
}

static void take_round(struct results *out, const struct run *runs, size_t n, struct selection s)
{
    size_t last = n;
    while (last && !runs[last - 1].started_wall_ms && !runs[last - 1].files.collected)
        last--;
    /* The scheduler keeps one round's results, and not always the last's. */
    size_t kept = last;
    while (kept && !runs[kept - 1].files.results.size)
        kept--;
    if (kept && runs[last - 1].state == STAGE_ENDED && runs[last - 1].ending.cause != CAUSE_OWN &&
        runs[kept - 1].round != runs[last - 1].round) {
        out->earlier += s.index == EVERY || s.index == runs->index;
        last = kept;
    }
    for (const struct run *run = runs; last && run != runs + n; run++) {
        if (run->round != runs[last - 1].round || !selection_has(s, run))
            continue;
        if (!out->unstored && (run->ending.cause == CAUSE_UNSTORED || was_never_collected(out->job, run)))
            out->unstored = run;
        if (!run->files.results.size)
            continue;
        VEC_PUSH(&out->list, (struct result){.index = run->index, .rank = run->rank});
        VEC_PUSH(&out->roots, run->files.results);
        out->totals.files += run->files.totals.files;
        out->totals.bytes += run->files.totals.bytes;
    }
}

int results_find(struct results *out, const struct reply *r, struct selection s, struct blob_source source,
                 struct error *err)
{
    const struct job *job = r->jobs.items;
    const struct run *runs = r->runs.items;
    *out = (struct results){.job = job, .source = source};
    if (selection_check(s, job, err) < 0)
        return -1;
    out->unended = job->tasks[JOB_QUEUED] + job->tasks[JOB_RUNNING];
    out->unended = s.index == EVERY ? out->unended : out->unended > 0;
    for (size_t first = 0, end = 0; !job->stored.purged && first < r->runs.n; first = end) {
        while (end < r->runs.n && runs[end].index == runs[first].index)
            end++;
        const struct run *last = &runs[end - 1];
        bool is_final = ending_is_success(&last->ending) || !job->retries;
        if (last->index == s.index && last->state == STAGE_ENDED && last->files.collected && is_final)
            out->unended = 0;
        take_round(out, runs + first, end - first, s);
    }
    return 0;
}

void results_free(struct results *all)
{
    VEC_FREE(&all->list);
    VEC_FREE(&all->roots);
}

static int get_with_next_roots(void *context, const struct blob_ref *refs, size_t n, struct buf *content,
                               struct error *err)
{
    const struct results *all = context;
    const struct blob_ref *root = &all->roots.items[all->reading];
    bool is_root = hash_equal(&refs->hash, &root->hash) && refs->size == root->size;
    return all->source.get(all->source.context, is_root ? root : refs,
                           is_root ? all->roots.n - all->reading : n, content, err);
}

struct blob_source results_source(struct results *all, size_t at)
{
    all->reading = at;
    return (struct blob_source){get_with_next_roots, all};
}

static int each_of(struct results *all, size_t at, result_fn *visit, void *context, struct error *err)
{
    struct tree_reader *reader = tree_reader_open(&all->roots.items[at], results_source(all, at), err);
    int result = reader ? 0 : -1;
    for (struct tree_item item; result == 0 && (result = tree_reader_next(reader, &item, err)) > 0;)
        result = visit(context, &all->list.items[at], reader, &item, err);
    tree_reader_close(reader);
    return result;
}

int results_each(struct results *all, result_fn *visit, void *context, struct error *err)
{
    int result = 0;
    for (size_t at = 0; result == 0 && at < all->list.n; at++)
        result = each_of(all, at, visit, context, err);
    return result;
}

struct phrase results_folder(const struct results *all, const struct result *of)
{
    struct phrase task = all->job->array && !all->flat ? phrase_of("%u/", of->index) : (struct phrase){""};
    return of->apart ? phrase_of("%srank-%u/", task.text, of->rank) : task;
}

struct claim {
    uint64_t digest;
    uint32_t index;
};

struct placing {
    struct results *all;
    struct map claims; /* By the path in the folder. */
};

static int claim_name(void *context, const struct result *of, struct tree_reader *reader,
                      const struct tree_item *item, struct error *err)
{
    (void)reader;
    struct placing *p = context;
    const struct tree_entry *e = &item->entry;
    struct claim ours = {hash_text(hash_bytes(e->kind, &e->sha256, HASH_SIZE), item->target), of->index};
    SCOPED_FREE char *path = alloc_printf("%s%s", results_folder(p->all, of).text, item->path);
    const struct claim *theirs = map_get(&p->claims, path);
    if (!theirs)
        map_put(&p->claims, path, alloc_copy(&ours, sizeof ours));
    else if (theirs->digest != ours.digest && theirs->index != of->index)
        return error_set(err,
                         "tasks %u and %u both left %s, so they cannot share a folder; leave out --flat, "
                         "or choose one with --task",
                         theirs->index, of->index, path_show(item->path).text);
    else if (theirs->digest != ours.digest)
        p->all->list.items[of - p->all->list.items].apart = true;
    return 0;
}

int results_place(struct results *all, bool flat, struct error *err)
{
    struct placing p = {.all = all};
    int result = 0;
    all->flat = flat;
    for (size_t at = 0; result == 0 && at < all->list.n && results_share_folders(all); at++) {
        result = each_of(all, at, claim_name, &p, err);
        if (result == 0 && all->list.items[at].apart)
            result = each_of(all, at, claim_name, &p, err);
    }
    map_free_all(&p.claims);
    return result;
}

struct listing {
    const struct job *job;
    struct buf files, links;
    uint64_t n_files, rows_left;
    struct text_sink sink;
};

/* JSON has no way to hold what is not UTF-8. */
static void set_path(json_t *row, const char *key, const char *path)
{
    SCOPED(buf_free) struct buf escaped = {0};
    if (json_object_set_new(row, key, json_string(path)) == 0)
        return;
    path_escape(path, &escaped);
    json_object_set_new(row, key, json_string(escaped.data));
    json_object_set_new(row, phrase_of("%s_escaped", key).text, json_true());
}

static int list_item(void *context, const struct result *of, struct tree_reader *reader,
                     const struct tree_item *item, struct error *err)
{
    (void)reader;
    struct listing *l = context;
    const struct tree_entry *e = &item->entry;
    if (e->kind == ENTRY_FOLDER)
        return 0;
    if (!l->rows_left--)
        return 1;
    json_auto_t *row = json_pack("{s:I}", "task", (json_int_t)of->index);
    if (l->job->request.count > 1)
        json_object_set_new(row, "rank", json_integer(of->rank));
    set_path(row, "path", item->path);
    if (e->kind == ENTRY_LINK)
        set_path(row, "target", item->target);
    else
        json_object_update_new(row, json_pack("{s:I, s:s}", "bytes", (json_int_t)e->size, "sha256",
                                              hash_format(&e->sha256).text));
    SCOPED_FREE char *text = json_dumps(row, JSON_STYLE);
    if (e->kind == ENTRY_LINK)
        buf_printf(&l->links, "%s%s", l->links.size ? ", " : "", text);
    else
        buf_printf(&l->files, "%s%s", l->n_files++ ? ", " : "", text);
    if (l->files.size < CHUNK_MAX)
        return 0;
    int result = l->sink.write(l->sink.context, bytes_of(&l->files), err);
    buf_truncate(&l->files, 0);
    return result;
}

static const char *json_truth(bool value)
{
    return value ? "true" : "false";
}

int results_write_json(struct results *all, uint32_t limit, struct text_sink sink, struct error *err)
{
    struct listing l = {.job = all->job, .rows_left = limit ? limit : UINT64_MAX, .sink = sink};
    buf_printf(&l.files, "{\"files\": [");
    int result = results_each(all, list_item, &l, err);
    buf_printf(&l.files, "], \"links\": [%s], \"more\": %s, \"complete\": %s, \"purged\": %s}\n",
               buf_text(&l.links), json_truth(result > 0), json_truth(results_are_complete(all)),
               json_truth(all->job->stored.purged));
    if (result >= 0)
        result = sink.write(sink.context, bytes_of(&l.files), err);
    buf_free(&l.files);
    buf_free(&l.links);
    return result;
}
