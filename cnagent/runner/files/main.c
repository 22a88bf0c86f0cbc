/* ogive-job-files: unpacks a run's inputs into its folder, and packs its checkpoint and results. Its
 * supervisor starts it. It opens the few folders that it needs and then becomes the job's user, so that
 * nothing which the job leaves in its folder can make it touch what the job could not. It writes a struct
 * files_report to stdout. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/files/folders.h"
#include "cnagent/runner/job/command.h"
#include "common/os/file.h"
#include "common/os/tree/pack.h"
#include "common/os/tree/unpack.h"

#define STAMPS_FILE "stamps"

struct helper {
    struct run_plan plan;
    struct files_report report;
    struct blob_folder blobs; /* The cache to unpack from, or the outbox to pack into. */
    int work, stamps;
};

static int unpack_tree(struct helper *h, const char *name, struct error *err)
{
    struct blob_ref root;
    if (!name)
        return 0;
    if (!blob_ref_parse(name, &root))
        return error_set(err, "its record is damaged");
    struct unpack_rules rules = {.most_bytes = GREATER(folder_room(h->work), 1)};
    return tree_unpack(&root, blob_folder_source(&h->blobs), h->work, &rules, NULL, err);
}

static int write_stamps(const struct helper *h, struct error *err)
{
    SCOPED(buf_free) struct buf stamps = {0};
    if (scan_stamp(h->work, &stamps, err) < 0)
        return -1;
    return write_whole(h->stamps, bytes_of(&stamps)) < 0 ? error_set(err, "%s", strerror(errno)) : 0;
}

/* A checkpoint is the job's own work, so it counts as a result even if this round leaves it alone. */
static int unpack(struct helper *h, struct error *err)
{
    const struct files_plan *files = &h->plan.files;
    if (unpack_tree(h, files->inputs, err) < 0 || unpack_tree(h, files->step_inputs, err) < 0 ||
        write_stamps(h, err) < 0)
        return -1;
    return unpack_tree(h, files->restored, err);
}

static int pack(struct helper *h, const struct scan_rules *rules, struct error *err)
{
    SCOPED(scan_free) struct scan scan = {0};
    if (scan_folder(&scan, h->work, rules, err) < 0)
        return -1;
    return tree_pack(&scan, blob_folder_sink(&h->blobs), &h->report.root, &h->report.totals, err);
}

static int save(struct helper *h, struct error *err)
{
    SCOPED(buf_free) struct buf path = {0};
    if (!h->plan.files.checkpoint || !path_normalize(h->plan.files.checkpoint, &path))
        return error_set(err, "its path leads out of the job's folder");
    return pack(h, &(struct scan_rules){.within = path.size ? path.data : NULL}, err);
}

static int save_afresh(struct helper *h, struct error *err)
{
    blob_folder_clear(&h->blobs);
    return save(h, err);
}

static void note_first(void *context, const char *sentence)
{
    struct files_report *report = context;
    if (!report->note[0])
        TEXT_COPY(report->note, sentence);
}

static int pack_results(struct helper *h, struct error *err)
{
    SCOPED(buf_free) struct buf stamps = {0};
    SCOPED(vec_free) VEC(struct bytes) patterns = {0};
    if (read_whole(h->stamps, &stamps) < 0)
        return error_set(err, "%s", strerror(errno));
    VEC_EACH (word, &h->plan.files.outputs)
        VEC_PUSH(&patterns, (struct bytes){(const uint8_t *)*word, strlen(*word)});
    return pack(h,
                &(struct scan_rules){.only = {patterns.items, patterns.n},
                                     .stamps = bytes_of(&stamps),
                                     .remarks = {note_first, &h->report}},
                err);
}

static const struct helper_task {
    const char *name;
    int (*run)(struct helper *h, struct error *err);
} tasks[] = {
    {FILES_UNPACK, unpack}, {FILES_SAVE, save_afresh}, {FILES_SAVE_LAST, save}, {FILES_PACK, pack_results}};

static int become_user(const struct job_account *account, struct error *err)
{
    pid_t parent = getppid();
    sandbox_write_setting("/proc/self/oom_score_adj", "1000");
    command_lower_priority();
    if (job_account_assume(account, err) < 0)
        return -1;
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return error_set(err, "its supervisor is gone");
    return 0;
}

static int run_task(struct helper *h, const struct helper_task *task, const char *path, struct error *err)
{
    SCOPED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FREE char *runs = alloc_printf("%s/..", path);
    struct job_account account;
    if (runfile_read(folder, &(struct run_status){0}, &h->plan, err) < 0 ||
        job_account_find(&h->plan, runs, &account, err) < 0)
        return -1;
    if ((h->work = workspace_open_work(&h->plan)) < 0 ||
        (h->stamps = openat(folder, STAMPS_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return error_set(err, "cannot open the job's folder: %s", strerror(errno));
    if ((task->run == unpack ? blob_folder_open_cache(&h->blobs, &h->plan, err)
                             : blob_folder_open_outbox(&h->blobs, &h->plan, err)) < 0)
        return -1;
    fd_close(&folder);
    return become_user(&account, err) < 0 ? -1 : task->run(h, err);
}

int main(int argc, char **argv)
{
    const struct helper_task *task = tasks;
    while (argc == 3 && task < tasks + LENGTH(tasks) && !text_equal(argv[1], task->name))
        task++;
    if (argc != 3 || task == tasks + LENGTH(tasks)) {
        fputs(FILES_PROGRAM " " OGIVE_VERSION
                            ": unpacks and packs a job's files. Only its supervisor starts it.\n",
              stderr);
        return STATUS_USAGE;
    }
    static struct helper h;
    struct error err;
    h.report.worked = run_task(&h, task, argv[2], &err) == 0;
    blob_folder_close(&h.blobs);
    h.report.lacks_blob = h.blobs.lacks_blob;
    h.report.damaged = h.blobs.damaged;
    if (!h.report.worked)
        TEXT_COPY(h.report.note, err.text);
    return write_whole(STDOUT_FILENO, (struct bytes){(const uint8_t *)&h.report, sizeof h.report}) < 0
               ? STATUS_FAILED
               : STATUS_DONE;
}
