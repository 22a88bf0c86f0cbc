#include <errno.h>

#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/receive.h"
#include "client/lib/transfer.h"
#include "common/tree/path.h"

static int write_out(void *unused, struct bytes text, struct error *err)
{
    (void)unused;
    return fwrite(text.data, 1, text.size, stdout) == text.size ? 0 : error_set(err, "%s", strerror(errno));
}

/* A table would have to hold all rows to align them. */
static void print_row(const struct job *job, const char *task, const char *rank, const char *size,
                      const char *hash, const char *path)
{
    if (job->array)
        printf("%6s  ", task);
    if (job->request.count > 1)
        printf("%4s  ", rank);
    printf("%10s  %-12.12s  %s\n", size, hash, path);
}

static int print_item(void *context, const struct result *of, struct tree_reader *reader,
                      const struct tree_item *item, struct error *err)
{
    (void)reader;
    const struct results *all = context;
    const struct tree_entry *e = &item->entry;
    SCOPED(buf_free) struct buf path = {0};
    if (e->kind == ENTRY_FOLDER)
        return 0;
    path_escape(item->path, &path);
    if (e->kind == ENTRY_LINK) {
        buf_printf(&path, " -> ");
        path_escape(item->target, &path);
    }
    bool is_file = e->kind == ENTRY_FILE;
    print_row(all->job, phrase_of("%u", of->index).text, phrase_of("%u", of->rank).text,
              is_file ? format_bytes(e->size).text : "-", is_file ? hash_format(&e->sha256).text : "-",
              path.data);
    return ferror(stdout) ? error_set(err, "%s", strerror(errno)) : 0;
}

static int print_table(struct results *all, struct error *err)
{
    if (all->job->stored.purged)
        printf("The files of job %s have been purged.\n", all->job->id);
    else if (!all->totals.files)
        puts("No files.");
    else
        print_row(all->job, "TASK", "RANK", "SIZE", "SHA256", "PATH");
    return results_each(all, print_item, all, err);
}

static int list(struct client *c, const struct ticket *ticket, const struct reply *r, struct selection s)
{
    SCOPED(transfer_free) struct transfer transfer = {.session = c->session, .ticket = *ticket};
    SCOPED(results_free) struct results all;
    struct error err;
    if (results_find(&all, r, s, transfer_source(&transfer), &err) < 0)
        return client_fail(c, STATUS_USAGE, "%s", err.text);
    if ((c->json ? results_write_json(&all, 0, (struct text_sink){write_out, NULL}, &err)
                 : print_table(&all, &err)) < 0)
        return ferror(stdout) && errno == EPIPE
                   ? STATUS_DONE
                   : client_fail(c, STATUS_FAILED, "cannot list the files of job %s: %s", ticket->id,
                                 err.text);
    fflush(stdout);
    receive_tell_gaps(&all);
    return STATUS_DONE;
}

int command_files(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive files", "Lists the files that a job created or changed, which 'ogive fetch' copies.", NULL};
    SCOPED(client_close) struct client c = {0};
    SCOPED(reply_free) struct reply r = {0};
    struct job_name name;
    struct selection selection = {EVERY, EVERY};
    job_name_prepare(&name);
    const struct option options[] = {
        {.more = name.options},
        {"--task", "INDEX", parse_selected, &selection.index, .help = "Only this task of an array"},
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    status = job_find(&c, &name.ticket, &r);
    return status == STATUS_DONE ? list(&c, &name.ticket, &r, selection) : status;
}
