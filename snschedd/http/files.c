/* The routes that list, fetch and purge what a job left. */
#include <ctype.h>

#include "common/api/job/jobs_json.h"
#include "common/api/job/options.h"
#include "common/tree/path.h"
#include "snschedd/archive/export.h"
#include "snschedd/http/blobs.h"
#include "snschedd/http/routes.h"
#include "snschedd/http/thread.h"

enum { BACKLOG_BYTES = 512 << 10 };

struct download {
    struct api_blobs blobs;
    struct selection selection;
    uint32_t limit;
    const char *path;
    const struct archive_form *form;
    bool flat;
    struct results results;

    /* What the answer says of itself, once its first bytes are ready. */
    const char *media_type;
    struct buf name;
    uint64_t size;
    struct bytes next;
    bool is_held_back; /* The thread sleeps until the client has caught up. */

    bool found;
    unsigned status; /* For a failure that is not the store's. */
    struct error failure;
};

static int read_download(struct api_call *c, const struct api_key *more, struct error *err)
{
    struct download *d = c->own;
    const struct api_key keys[] = {{"id", parse_name, c->ticket.id, .required = true},
                                   {"owner", parse_owner, .out = c->ticket.owner},
                                   {"task", parse_selected, .out = &d->selection.index},
                                   {"rank", parse_selected, .out = &d->selection.rank},
                                   {.more = more},
                                   {0}};
    *d = (struct download){.selection = {EVERY, EVERY}, .size = HTTP_SIZE_UNKNOWN, .status = 500};
    c->timeout_ms = MINUTE_MS;
    return api_read(c, keys, err);
}

static int read_files(struct api_call *c, struct error *err)
{
    struct download *d = c->own;
    return read_download(c, (const struct api_key[]){{"limit", parse_count, .out = &d->limit}, {0}}, err);
}

static int read_fetch(struct api_call *c, struct error *err)
{
    struct download *d = c->own;
    const struct api_key keys[] = {{"path", parse_text, .out = &d->path},
                                   {"format", parse_archive_form, .out = &d->form},
                                   {"flat", parse_bool, .out = &d->flat},
                                   {0}};
    if (read_download(c, keys, err) < 0)
        return -1;
    if (d->path && (d->form || d->flat))
        return error_set(err, "path names one file, so leave out format and flat");
    return d->path || d->form ? 0 : parse_archive_form("tar", &d->form, err);
}

/* A job chose the name and the content, so a browser must neither run nor show it. */
static void name_attachment(struct http_request *r, const char *name)
{
    SCOPED(buf_free) struct buf value = {0};
    buf_printf(&value, "attachment; filename*=UTF-8''");
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        buf_printf(&value, isalnum(*at) || strchr("._-", *at) ? "%c" : "%%%02X", *at);
    http_add_header(r, "Content-Disposition", value.data);
    http_add_header(r, "Content-Security-Policy", "sandbox");
}

static void let_go(struct api_call *c)
{
    struct download *d = c->own;
    if (!d->is_held_back || api_backlog(c) >= BACKLOG_BYTES)
        return;
    d->is_held_back = false;
    api_thread_resume(c);
}

static void begin_answer(struct api_call *c)
{
    const struct download *d = c->own;
    if (c->stream)
        return;
    if (d->name.size) {
        name_attachment(c->http, d->name.data);
        http_add_header(c->http, "Ogive-Complete", results_are_complete(&d->results) ? "true" : "false");
    }
    api_stream_file(c, d->media_type, d->size, let_go);
}

static void send_next(struct api_call *c)
{
    struct download *d = c->own;
    begin_answer(c);
    api_write(c, d->next);
    d->is_held_back = true;
    let_go(c);
}

static int write_answer(void *call, struct bytes data, struct error *err)
{
    ((struct download *)((struct api_call *)call)->own)->next = data;
    return api_thread_await(call, send_next, err);
}

static void list_files(struct api_call *c)
{
    struct download *d = c->own;
    d->media_type = "application/json";
    results_write_json(&d->results, d->limit, (struct text_sink){write_answer, c}, &d->failure);
}

/* A listing escapes a name that is not UTF-8, and that is how it can be asked for. */
static bool is_called(const char *path, const char *wanted)
{
    SCOPED(buf_free) struct buf escaped = {0};
    if (strchr(wanted, '\\'))
        path_escape(path, &escaped);
    return text_equal(path, wanted) || (escaped.size && text_equal(escaped.data, wanted));
}

static int send_if_wanted(void *call, const struct result *of, struct tree_reader *reader,
                          const struct tree_item *item, struct error *err)
{
    (void)of;
    struct download *d = ((struct api_call *)call)->own;
    if (item->entry.kind != ENTRY_FILE || !is_called(item->path, d->path))
        return 0;
    d->found = true;
    d->size = item->entry.size;
    buf_printf(&d->name, "%s", item->name);
    int next;
    for (struct bytes piece; (next = tree_reader_read(reader, &piece, err)) > 0;)
        if (write_answer(call, piece, err) < 0)
            return -1;
    return next < 0 ? -1 : 1;
}

static void send_file(struct api_call *c)
{
    struct download *d = c->own;
    d->media_type = "application/octet-stream";
    if (results_each(&d->results, send_if_wanted, c, &d->failure) < 0 || d->found)
        return;
    d->status = 404;
    error_format(&d->failure, "job %s left no file %s", c->ticket.id, path_show(d->path).text);
}

static void send_archive(struct api_call *c)
{
    struct download *d = c->own;
    d->media_type = d->form->media_type;
    buf_printf(&d->name, "%s.%s", c->ticket.id, d->form->name);
    if (results_place(&d->results, d->flat, &d->failure) < 0)
        d->status = 409;
    else
        export_archive(&d->results, d->form, (struct text_sink){write_answer, c}, &d->failure);
}

static void conclude(struct api_call *c)
{
    struct download *d = c->own;
    if (d->failure.text[0]) {
        api_reword(&d->failure);
        api_fail(c, d->blobs.status ? d->blobs.status : d->status, "%s", d->failure.text);
    } else {
        begin_answer(c);
        api_end(c);
    }
}

static void hear_job(struct api_call *c)
{
    struct download *d = c->own;
    const struct reply *r = api_keep(c);
    const struct job *job = r->jobs.items;
    bool fetches = d->path || d->form;
    struct error err;
    if (results_find(&d->results, r, d->selection, api_blobs_source(c), &err) < 0)
        api_fail(c, 400, "%s", err.text);
    else if (fetches && job->stored.purged)
        api_fail(c, 410, "the files of job %s have been purged", job->id);
    else if (d->path && job->array > 1 && d->selection.index == EVERY)
        api_fail(c, 400, "job %s is an array, so path needs a task", job->id);
    else
        api_thread_start(c, d->path ? send_file : d->form ? send_archive : list_files, conclude);
}

static void find_job(struct api_call *c)
{
    api_ask(c, (struct query){.op = OP_JOBS, .ticket = &c->ticket}, hear_job);
}

static void free_download(struct api_call *c)
{
    struct download *d = c->own;
    api_blobs_free(c);
    results_free(&d->results);
    buf_free(&d->name);
}

static int read_purge(struct api_call *c, struct error *err)
{
    bool *uploads = &c->query.purge.uploads;
    const struct api_key keys[] = {{"id", parse_name, .out = c->ticket.id},
                                   {"owner", parse_owner, .out = c->ticket.owner},
                                   {"uploads", parse_bool, .out = uploads},
                                   {0}};
    if (api_read(c, keys, err) < 0)
        return -1;
    if (*uploads == (c->ticket.id[0] != '\0'))
        return error_set(err, *uploads ? "give id or uploads, not both" : "id is missing");
    if (*uploads)
        TEXT_COPY(c->ticket.id, UPLOADS_ID);
    c->query.ticket = &c->ticket;
    return 0;
}

static json_t *show_purge(struct api_call *c)
{
    return json_purged(c->query.purge.uploads ? NULL : c->ticket.id);
}

const struct api_route file_routes[] = {
    {"GET", "/v1/files", OP_BLOB_GET, read_files, .start = find_job, sizeof(struct download), free_download},
    {"GET", "/v1/fetch", OP_BLOB_GET, read_fetch, .start = find_job, sizeof(struct download), free_download},
    {"POST", "/v1/purge", OP_PURGE, read_purge, .show = show_purge},
    {0},
};
