#include "tests/support/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/quantity.h"
#include "common/os/file.h"
#include "common/os/text_file.h"

static char *folder;
static int came_from;
static struct buf got;

int scratch_enter(void **state)
{
    (void)state;
    const char *base = getenv("TMPDIR");
    folder = alloc_printf("%s/ogive-test-XXXXXX", base && *base ? base : "/tmp");
    came_from = open(".", O_PATH | O_CLOEXEC);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

int scratch_leave(void **state)
{
    (void)state;
    int result = fchdir(came_from);
    close(came_from);
    scratch_remove(folder);
    free(folder);
    buf_free(&got);
    return result;
}

void scratch_bytes(const char *path, const void *data, size_t size)
{
    struct error err;
    char *copy = alloc_string(path);
    assert_works(folder_make(dirname(copy), 0755, &err));
    free(copy);
    assert_works(file_write(path, data, size, 0644, FILE_CACHED, &err));
}

void scratch_put(const char *path, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    require(length >= 0, "out of memory");
    scratch_bytes(path, text, (size_t)length);
    free(text);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void scratch_remove(const char *path)
{
    require(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0, "cannot remove %s", path);
}

const char *scratch_get(const char *path)
{
    struct error err;
    assert_works(text_file_read(path, GIB, &got, &err));
    return buf_text(&got);
}
