#include "cnagent/runner/job/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cnagent/runner/job/open_files.h"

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
    folder_stack stack = {0};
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
    VEC_FREE(&stack);
}

struct disk_use disk_use(const struct sandbox *box, const proc_list *processes, dev_t device)
{
    struct disk_use use = {0};
    open_file_list open = open_files_on(processes, device);
    walk(box->workspace.home_fd, &use, &open);
    walk(box->workspace.temporary_fd, &use, &open);
    use.files = less_or_zero(use.files, box->folders.own_files);
    use.bytes = less_or_zero(use.bytes, box->folders.own_files * FILE_LEAST_BYTES);
    VEC_EACH (file, &open) {
        if (file->deleted && file->owner == box->account.uid)
            count(&use, file->bytes);
        else if (file->written)
            use.elsewhere += file->bytes;
    }
    VEC_FREE(&open);
    return use;
}
