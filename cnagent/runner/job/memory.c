#include "cnagent/runner/job/memory.h"

#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cnagent/runner/job/open_files.h"

enum { INODE_BYTES = 1024 };

/* Shared memory that is counted by its files, so that its pages must not be counted again. */
struct counted {
    dev_t unnamed; /* The device of memfds, System V segments and shared anonymous mappings. */
    dev_t shm, scratch;
    bool segments;
    open_file_list files;
};

uint64_t memory_of_namespaces(const struct sandbox *box)
{
    uint64_t bytes = 0;
    struct statvfs shm;
    if (box->folders.shm >= 0 && fstatvfs(box->folders.shm, &shm) == 0)
        bytes += (shm.f_blocks - shm.f_bfree) * shm.f_frsize + (shm.f_files - shm.f_ffree) * INODE_BYTES;
    struct shm_info segments;
    if (box->isolation != ISOLATION_NONE && shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) >= 0)
        bytes += segments.shm_rss * (uint64_t)sysconf(_SC_PAGESIZE);
    return bytes;
}

static dev_t device_of(int fd)
{
    struct stat facts;
    return fd >= 0 && fstat(fd, &facts) == 0 ? facts.st_dev : 0;
}

static dev_t unnamed_device(void)
{
    int fd = memfd_create("probe", MFD_CLOEXEC);
    dev_t device = device_of(fd);
    if (fd >= 0)
        close(fd);
    return device;
}

static bool is_counted(const struct counted *c, const struct mapping *m)
{
    if (m->device == c->unnamed && strncmp(m->path, "/SYSV", 5) == 0)
        return c->segments;
    return m->device && (m->device == c->shm || m->device == c->scratch ||
                         open_files_find(&c->files, m->device, m->inode));
}

/* The process's share of the pages that it maps of such files. */
static uint64_t counted_kib(const struct counted *c, const char *process)
{
    FILE *smaps = fopen(phrase_of("%.100s/smaps", process).text, "re");
    if (!smaps)
        return 0;
    uint64_t sum = 0, share = 0;
    bool counted = false;
    struct mapping m;
    for (char line[PATH_MAX]; fgets(line, sizeof line, smaps);) {
        if (mapping_parse(line, &m))
            counted = is_counted(c, &m);
        else if (counted && strncmp(line, "Pss:", 4) == 0)
            share = kernel_number(line, "Pss:");
        else if (counted && strncmp(line, "Anonymous:", 10) == 0)
            sum += less_or_zero(share, kernel_number(line, "Anonymous:"));
    }
    fclose(smaps);
    return sum;
}

static uint64_t pages_of(const struct counted *c, const struct proc *process)
{
    char text[4096];
    struct phrase folder = proc_folder(process);
    kernel_text(text, sizeof text, folder.text, "smaps_rollup");
    uint64_t shared_kib = kernel_number(text, "Pss_Shmem:");
    if (shared_kib)
        shared_kib = less_or_zero(shared_kib, counted_kib(c, folder.text));
    return (kernel_number(text, "Pss_Anon:") + shared_kib) * 1024;
}

/* As the child of a vfork() does until its exec. /proc shows all of that memory for both. A container may
 * forbid kcmp(), and then equal sizes have to tell. */
static bool borrows_memory(const proc_list *processes, const struct proc *child)
{
    struct proc parent = {.thread = child->parent};
    VEC_EACH (other, processes)
        if (other->pid == child->parent)
            parent = *other;
    long order = syscall(SYS_kcmp, parent.thread, child->thread, KCMP_VM, 0, 0);
    char one[NAME_SIZE], other[NAME_SIZE];
    return order >= 0 ? order == 0
                      : text_equal(kernel_text(one, sizeof one, proc_folder(&parent).text, "statm"),
                                   kernel_text(other, sizeof other, proc_folder(child).text, "statm"));
}

uint64_t memory_of_processes(const struct sandbox *box, const proc_list *processes, dev_t scratch)
{
    struct counted c = {unnamed_device(), device_of(box->folders.shm), scratch,
                        .segments = box->isolation != ISOLATION_NONE};
    c.files = open_files_on(processes, c.unnamed);
    uint64_t bytes = 0;
    VEC_EACH (file, &c.files)
        bytes += file->bytes;
    VEC_EACH (process, processes)
        bytes += borrows_memory(processes, process) ? 0 : pages_of(&c, process);
    VEC_FREE(&c.files);
    return bytes;
}
