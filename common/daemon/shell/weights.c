#include "common/daemon/shell/weights.h"

#include "common/method/deadline/learned.h"
#include "common/os/file.h"

int weights_read(const char *path, struct arena *arena, const char **text, struct error *err)
{
    SCOPED(buf_free) struct buf contents = {0};
    *text = NULL;
    if (!path)
        return 0;
    if (file_read(path, WEIGHTS_BYTES_MAX, &contents, err) == 0)
        *text = arena_copy(arena, buf_text(&contents), contents.size + 1);
    if (!*text)
        return -1;
    struct learned *l = learned_load(*text, err);
    int result = l ? 0 : error_wrap(err, "%s", path);
    learned_destroy(l);
    return result;
}
