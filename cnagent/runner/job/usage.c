#include "cnagent/runner/job/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A file that one of the job's processes has open or mapped. It may have no name to find it by. */
struct open_file {
    dev_t device;
    ino_t inode;
    uint64_t bytes; /* What it takes, without its holes. */
    uid_t owner;
    bool deleted, written;
};

/* In order of device and inode, with each file once. */
typedef VEC(struct open_file) open_file_list;

struct mapping {
    char range[40]; /* As /proc/PID/map_files names it. */
    dev_t device;
    ino_t inode;
    const char *path; /* It points into the line. */
};

static int compare_files(const void *left, const void *right)
{
    const struct open_file *a = left, *b = right;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->inode, b->inode);
}

static struct open_file *open_files_find(const open_file_list *files, dev_t device, ino_t inode)
{
    const struct open_file key = {.device = device, .inode = inode};
    return VEC_FIND(files, &key, compare_files);
}

/* Whether the line, of /proc/PID/maps or smaps, starts a mapping. */
static bool mapping_parse(const char *line, struct mapping *out)
{
    char *at;
    unsigned long long start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    snprintf(out->range, sizeof out->range, "%llx-%llx", start, strtoull(at + 1, &at, 16));
    /* Past the permissions and the offset. */
    for (int field = 0; field < 2; field++)
        if (!(at = strchr(at + 1, ' ')))
            return false;
    unsigned long major = strtoul(at, &at, 16), minor = strtoul(at + (*at == ':'), &at, 16);
    out->device = makedev((unsigned)major, (unsigned)minor);
    out->inode = strtoull(at, &at, 10);
    out->path = at + strspn(at, " ");
    return true;
}

/* `name` is a link in /proc, whose mode tells how the file was opened. A file server is not asked. */
static void add(open_file_list *files, dev_t device, int folder, const char *name)
{
    struct statx file;
    struct stat link;
    if (statx(folder, name, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &file) < 0 || !S_ISREG(file.stx_mode) ||
        makedev(file.stx_dev_major, file.stx_dev_minor) != device ||
        fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    VEC_PUSH(files, ((struct open_file){device, file.stx_ino, file.stx_blocks * S_BLKSIZE, file.stx_uid,
                                        .deleted = !file.stx_nlink, .written = link.st_mode & S_IWUSR}));
}

static void add_open(open_file_list *files, dev_t device, const char *process)
{
    DIR *dir = opendir(phrase_of("%.100s/fd", process).text);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            add(files, device, dirfd(dir), entry->d_name);
    closedir(dir);
}

/* System V segments are left out: their inode numbers are not unique, and the kernel sums them up. */
static void add_mapped(open_file_list *files, dev_t device, const char *process)
{
    FILE *maps = fopen(phrase_of("%.100s/maps", process).text, "re");
    if (!maps)
        return;
    struct mapping m;
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        if (strstr(line, " (deleted)") && mapping_parse(line, &m) && strncmp(m.path, "/SYSV", 5) != 0)
            add(files, device, AT_FDCWD, phrase_of("%.100s/map_files/%s", process, m.range).text);
    fclose(maps);
}

/* Those on one device. Only root can see a file that is mapped and no longer open. The caller frees it. */
static open_file_list open_files_on(const proc_list *processes, dev_t device)
{
    open_file_list files = {0};
    VEC_EACH (process, processes) {
        add_open(&files, device, proc_folder(process).text);
        add_mapped(&files, device, proc_folder(process).text);
    }
    VEC_SORT(&files, compare_files);
    size_t kept = 0;
    VEC_EACH (file, &files) {
        if (kept && files.items[kept - 1].inode == file->inode)
            files.items[kept - 1].written |= file->written;
        else
            files.items[kept++] = *file;
    }
    files.n = kept;
    return files;
}

/* Even an empty file takes an inode, and room in its folder. */
enum { FILE_LEAST_BYTES = 4096 };

typedef VEC(DIR *) folder_stack;

struct disk_room disk_room(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0)
        return (struct disk_room){0};
    struct disk_room room = {.total = disk.f_blocks * disk.f_frsize, .free = disk.f_bavail * disk.f_frsize};
    /* Some filesystems make inodes as they need them, and give no number or a vast one. */
    room.bytes_per_inode = disk.f_files ? room.total / disk.f_files : 0;
    if (room.bytes_per_inode)
        room.free = LESSER(room.free, disk.f_favail * room.bytes_per_inode);
    return room;
}

static void count(struct disk_use *use, uint64_t bytes)
{
    use->files++;
    use->data += bytes;
    use->bytes += GREATER(bytes, FILE_LEAST_BYTES);
}

static void descend(folder_stack *stack, int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (dir)
        VEC_PUSH(stack, dir);
    else if (fd >= 0)
        close(fd);
}

/* The job changes the tree meanwhile, so whatever has gone is passed over. */
static void walk(int top, struct disk_use *use, const open_file_list *open)
{
    SCOPED(vec_free) folder_stack stack = {0};
    descend(&stack, top, ".");
    while (stack.n) {
        DIR *dir = stack.items[stack.n - 1];
        const struct dirent *entry = readdir(dir);
        struct stat facts;
        if (!entry) {
            closedir(dir);
            stack.n--;
        } else if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
                   fstatat(dirfd(dir), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0) {
            bool folder = S_ISDIR(facts.st_mode);
            count(use, (uint64_t)facts.st_blocks * S_BLKSIZE / (folder ? 1 : GREATER(facts.st_nlink, 1)));
            struct open_file *file = open_files_find(open, facts.st_dev, facts.st_ino);
            if (file)
                file->bytes = 0;
            if (folder)
                descend(&stack, dirfd(dir), entry->d_name);
        }
    }
}

struct disk_use disk_use(const struct sandbox *box, const proc_list *processes, dev_t device)
{
    struct disk_use use = {0};
    SCOPED(vec_free) open_file_list open = open_files_on(processes, device);
    walk(box->workspace.home_fd, &use, &open);
    walk(box->workspace.temporary_fd, &use, &open);
    use.files = less_or_zero(use.files, box->own_files);
    use.bytes = less_or_zero(use.bytes, box->own_files * FILE_LEAST_BYTES);
    VEC_EACH (file, &open) {
        if (file->deleted && file->owner == box->account.uid)
            count(&use, file->bytes);
        else if (file->written)
            use.elsewhere += file->bytes;
    }
    return use;
}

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
    if (box->shm >= 0 && fstatvfs(box->shm, &shm) == 0)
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
    SCOPED_FD int unnamed = memfd_create("probe", MFD_CLOEXEC);
    struct counted c = {device_of(unnamed), device_of(box->shm), scratch,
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
