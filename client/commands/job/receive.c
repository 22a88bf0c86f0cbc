#include "client/commands/job/receive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/commands/job/find.h"
#include "client/commands/job/progress.h"
#include "client/lib/transfer.h"
#include "common/model/job_words.h"
#include "common/os/file.h"
#include "common/os/tree/unpack.h"

struct download {
    struct progress progress; /* First, since remarks go to it. */
    const struct receiving *how;
    struct transfer transfer;
    struct results results;
    struct unpack_counts counts;
};

static void show(void *context, const struct transfer *t, const char *trouble)
{
    (void)t;
    progress_show(context, trouble);
}

static void advance(void *context, uint64_t bytes)
{
    ((struct progress *)context)->done += bytes;
}

/* A task's folder is reached through no link, like those within it. */
static int open_below(int top, char *names, bool force)
{
    int fd = fcntl(top, F_DUPFD_CLOEXEC, 0);
    for (char *name; fd >= 0 && *(name = strsep(&names, "/"));) {
        int parent = fd;
        if (force)
            unlinkat(parent, name, 0);
        fd = mkdirat(parent, name, 0777) == 0 || errno == EEXIST
                 ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                 : -1;
        int cause = errno;
        close(parent);
        errno = cause;
    }
    return fd;
}

static int unpack_one(struct download *d, int top, size_t at, struct error *err)
{
    const struct job_files *files = &d->results.job->invocation.files;
    const struct result *of = &d->results.list.items[at];
    struct phrase below = results_folder(&d->results, of);
    const char *to = text_equal(d->how->to, ".") ? "" : d->how->to;
    SCOPED_FREE char *shown =
        alloc_printf("%s%s%s", to, *to && to[strlen(to) - 1] != '/' ? "/" : "", below.text);
    struct unpack_rules rules = {.careful = true,
                                 .force = d->how->force,
                                 .replace = {files->outputs, files->n_outputs},
                                 .cut = &d->transfer.cut,
                                 .shown_as = shown,
                                 .remarks = {progress_remark, d},
                                 .advance = advance};
    int folder = open_below(top, below.text, d->how->force);
    if (folder < 0 && (errno == ENOTDIR || errno == ELOOP)) {
        d->counts.kept++;
        remark(rules.remarks, "%s was not fetched, because a file or a link here has that name",
               path_show(shown).text);
        return 0;
    }
    if (folder < 0) {
        const char *cause = strerror(errno);
        return error_set(err, "cannot write %s: %s", path_show(shown).text, cause);
    }
    if (of->apart)
        remark(rules.remarks, "rank %u left a name that another rank did, so its files are in %s", of->rank,
               path_show(shown).text);
    int result = tree_unpack(&d->results.roots.items[at], results_source(&d->results, at), folder, &rules,
                             &d->counts, err);
    close(folder);
    return result;
}

static int unpack_all(struct download *d, struct error *err)
{
    bool existed = file_exists(d->how->to);
    if (!d->results.list.n || results_place(&d->results, d->how->flat, err) < 0)
        return d->results.list.n ? -1 : 0;
    if (folder_make(d->how->to, 0777, err) < 0)
        return -1;
    int top = open(d->how->to, O_PATH | O_DIRECTORY | O_CLOEXEC), result = 0;
    if (top < 0)
        return error_set(err, "cannot write in %s: %s", d->how->to, strerror(errno));
    d->progress.total = d->results.totals.bytes;
    for (size_t at = 0; result == 0 && at < d->results.list.n; at++)
        result = unpack_one(d, top, at, err);
    close(top);
    if (result < 0 && !existed)
        rmdir(d->how->to);
    return result;
}

static void tell_unstored(const struct job *job, const struct run *run)
{
    struct phrase who = job->array ? phrase_of("task %u", run->index) : phrase_of("the job");
    if (run->ending.cause == CAUSE_UNSTORED)
        complain(STATUS_DONE, "results are missing: %s %s", who.text,
                 tell_ending(&run->ending, &run->place).text);
    else
        complain(STATUS_DONE, "results are missing: %s ran on %s/%s under a version of Ogive that keeps none",
                 who.text, run->place.site, run->place.host);
}

bool receive_tell_gaps(const struct results *all)
{
    const struct job *job = all->job;
    if (all->unended && job->array)
        complain(STATUS_DONE, "%u task%s not ended yet; 'ogive wait %s' waits for the job", all->unended,
                 all->unended == 1 ? " has" : "s have", job->id);
    else if (all->unended)
        complain(STATUS_DONE, "job %s has not ended yet; 'ogive wait %s' waits for it", job->id, job->id);
    if (all->earlier && job->array)
        complain(STATUS_DONE, "the last round of %u task%s was cut short, so the files are an earlier one's",
                 all->earlier, plural(all->earlier));
    else if (all->earlier)
        complain(STATUS_DONE, "the job's last round was cut short, so the files are an earlier one's");
    if (all->unstored)
        tell_unstored(job, all->unstored);
    if (job->invocation.workdir.size)
        complain(STATUS_DONE, "job %s has a --workdir, so what it wrote is there, on its host", job->id);
    return results_are_complete(all);
}

static int find_match(void *pattern, const struct result *of, struct tree_reader *reader,
                      const struct tree_item *item, struct error *err)
{
    (void)of, (void)reader, (void)err;
    return patterns_match((struct patterns){pattern, 1}, item->path, item->entry.kind == ENTRY_FOLDER);
}

/* What a mistyped pattern was meant for has not been kept. */
static void tell_unmatched(struct results *all)
{
    const struct job_files *files = &all->job->invocation.files;
    for (size_t i = 0; i < files->n_outputs; i++) {
        struct bytes pattern = files->outputs[i];
        SCOPED_FREE char *text = alloc_printf("%.*s", (int)pattern.size, (const char *)pattern.data);
        if (results_each(all, find_match, &pattern, &(struct error){""}) == 0)
            complain(STATUS_DONE, "the job made or changed no file that --out %s matches",
                     path_show(text).text);
    }
}

static void tell_counts(const struct client *c, const struct download *d, bool ok)
{
    const struct unpack_counts *n = &d->counts;
    if (c->json)
        json_print(json_pack("{s:b, s:s, s:I, s:I, s:I, s:I, s:I}", "ok", ok, "id", d->results.job->id,
                             "files", (json_int_t)n->written, "bytes", (json_int_t)n->bytes, "same",
                             (json_int_t)n->same, "kept", (json_int_t)n->kept, "links_left_out",
                             (json_int_t)n->links_out));
    else if (!d->results.list.n && !d->results.unended)
        printf("Job %s left no files.\n", d->results.job->id);
    else if (d->results.list.n)
        printf("Fetched %" PRIu64 " file%s (%s) to %s%s.\n", n->written, plural(n->written),
               format_bytes(n->bytes).text,
               text_equal(d->how->to, ".") ? "this folder" : path_show(d->how->to).text,
               n->same
                   ? phrase_of("; %" PRIu64 " %s there already", n->same, n->same == 1 ? "was" : "were").text
                   : "");
}

static int download(struct client *c, struct download *d, const struct reply *r)
{
    const struct job *job = r->jobs.items;
    struct error err;
    if (results_find(&d->results, r, d->how->selection, transfer_source(&d->transfer), &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    if (job->stored.purged)
        return client_fail(c, STATUS_FAILED, "the files of job %s have been purged", job->id);
    int result = unpack_all(d, &err);
    progress_end(&d->progress);
    if (result < 0)
        return client_fail(c, STATUS_FAILED, "cannot fetch the files of job %s: %s", job->id, err.text);
    bool ok = receive_tell_gaps(&d->results) && !d->counts.kept;
    if (results_are_complete(&d->results) && d->how->selection.index == EVERY)
        tell_unmatched(&d->results);
    if (d->counts.kept)
        complain(STATUS_DONE, "what was here is kept; 'ogive fetch %s --to DIR' uses another folder%s",
                 job->id, d->how->force ? "" : ", and --force replaces files");
    if (!d->how->quiet)
        tell_counts(c, d, ok);
    return ok ? STATUS_DONE : STATUS_FAILED;
}

int receive_results(struct client *c, const struct reply *r, const struct receiving *how)
{
    struct download d = {.progress.verb = "fetching", .how = how};
    d.transfer = (struct transfer){.session = c->session, .progress = show, .context = &d.progress};
    TEXT_COPY(d.transfer.ticket.id, r->jobs.items->id);
    TEXT_COPY(d.transfer.ticket.owner, r->jobs.items->owner);
    int status = download(c, &d, r);
    results_free(&d.results);
    transfer_free(&d.transfer);
    return status;
}

int receive_after_job(struct client *c, const struct job_options *o, const struct job_storage *stored)
{
    const char *id = o->ticket.id;
    if (!o->outputs.n) {
        if (stored->files && !stored->purged)
            complain(STATUS_DONE, "the job left %" PRIu64 " file%s (%s); get %s with: ogive fetch %s%s%s",
                     stored->files, plural(stored->files), format_bytes(stored->bytes).text,
                     stored->files == 1 ? "it" : "them", id, c->config ? " --config " : "",
                     c->config ? path_show_for_shell(c->config).text : "");
        return STATUS_DONE;
    }
    SCOPED(reply_free) struct reply r = {0};
    struct client aside = *c;
    aside.json = false;
    int status = job_fetch(&aside, &o->ticket, &r);
    if (status == STATUS_DONE)
        status = receive_results(&aside, &r,
                                 &(struct receiving){.to = ".", .selection = {EVERY, EVERY}, .quiet = true});
    return status;
}
