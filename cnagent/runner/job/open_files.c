#include "cnagent/runner/job/open_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static int compare_files(const void *left, const void *right)
{
    const struct open_file *a = left, *b = right;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->inode, b->inode);
}

struct open_file *open_files_find(const open_file_list *files, dev_t device, ino_t inode)
{
    const struct open_file key = {.device = device, .inode = inode};
    return VEC_FIND(files, &key, compare_files);
}

bool mapping_parse(const char *line, struct mapping *out)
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

open_file_list open_files_on(const proc_list *processes, dev_t device)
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
