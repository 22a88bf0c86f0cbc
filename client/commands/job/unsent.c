#include "client/commands/job/unsent.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/args.h"

#define SEPARATORS " \t\n=,;&|<>()'\"`"

enum { SHOWN_MAX = 4 };

static bool is_below(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* Hosts have their own /etc and /usr, and may share /data. */
static bool is_the_users(const char *path)
{
    char here[PATH_MAX];
    return path[0] != '/' || is_below(path, getcwd(here, sizeof here)) || is_below(path, getenv("HOME"));
}

static bool is_sent(const struct unsent *u, const struct scan *own, const char *path)
{
    return scan_find(u->common, path) != ENTRY_KIND_COUNT ||
           (own && scan_find(own, path) != ENTRY_KIND_COUNT);
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Returns whether it names something here. Within a longer text, a folder's name is too often just a word. */
static bool check_path(struct unsent *u, const char *path, bool is_whole_word, const struct scan *own)
{
    SCOPED(buf_free) struct buf plain = {0};
    struct stat facts;
    if (stat(path, &facts) < 0 || !(S_ISREG(facts.st_mode) || (S_ISDIR(facts.st_mode) && is_whole_word)))
        return false;
    bool inside = path_normalize(path, &plain);
    if (!plain.size || (inside && (is_sent(u, own, plain.data) ||
                                   patterns_match(u->outputs, plain.data, S_ISDIR(facts.st_mode)))))
        return true;
    if (!inside && (scan_has(u->common, last_name(plain.data), &facts) ||
                    (own && scan_has(own, last_name(plain.data), &facts)))) {
        u->moved = u->moved ? u->moved : alloc_string(path);
        return true;
    }
    VEC_EACH (known, &u->paths)
        if (text_equal(*known, path))
            return true;
    if (is_the_users(path))
        VEC_PUSH(&u->paths, alloc_string(path));
    return true;
}

/* For --data=a.csv, and for a line of shell. */
static void check_parts(struct unsent *u, const char *word, const struct scan *own)
{
    bool is_written = false;
    for (const char *at = word; *at && u->paths.n <= SHOWN_MAX;) {
        size_t length = strcspn(at, SEPARATORS);
        SCOPED_FREE char *part = length ? alloc_printf("%.*s", (int)length, at) : NULL;
        if (part && !is_written)
            check_path(u, part, !strpbrk(word, " \t\n"), own);
        is_written = !length && (is_written || *at == '>');
        at += GREATER(length, 1);
    }
}

static bool is_on_the_path(const char *name)
{
    SCOPED_FREE char *folders = alloc_string(getenv("PATH") ? getenv("PATH") : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        SCOPED_FREE char *path = alloc_printf("%s/%s", folder, name);
        if (folder[0] == '/' && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

void unsent_check(struct unsent *u, const struct bytes *arguments, size_t n, bool starts_with_program,
                  const struct scan *own)
{
    for (size_t i = 0; i < n && u->paths.n <= SHOWN_MAX; i++) {
        SCOPED_FREE char *word = alloc_printf("%.*s", (int)arguments[i].size,
                                              arguments[i].size ? (const char *)arguments[i].data : "");
        struct stat facts;
        if (n == 1 && starts_with_program && word[0] != '/' && strchr(word, ' ') && stat(word, &facts) < 0 &&
            !is_sent(u, own, word + (strncmp(word, "./", 2) == 0 ? 2 : 0))) {
            u->needs_shell = true;
        } else if (i == 0 && starts_with_program && !strchr(word, '/')) {
            if (!u->program && stat(word, &facts) == 0 && S_ISREG(facts.st_mode) && !is_on_the_path(word))
                u->program = alloc_string(word);
        } else if (i == 0 && starts_with_program && word[0] != '/') {
            SCOPED(buf_free) struct buf plain = {0};
            if (!u->missing && path_normalize(word, &plain) && !is_sent(u, own, buf_text(&plain)))
                u->missing = alloc_string(word);
        } else if (i == 0 && starts_with_program && word[0] == '/' && !strstr(word, "/bin/")) {
            check_path(u, word, false, own);
        } else if (!(i == 0 && starts_with_program) && !check_path(u, word, true, own) &&
                   strpbrk(word, SEPARATORS)) {
            check_parts(u, word, own);
        }
    }
}

void unsent_tell(struct unsent *u)
{
    SCOPED(buf_free) struct buf names = {0};
    SCOPED(buf_free) struct buf options = {0};
    size_t n = LESSER(u->paths.n, (size_t)SHOWN_MAX);
    bool more = u->paths.n > n;
    for (size_t i = 0; i < n; i++) {
        buf_separate(&names, i + 1 == n && !more ? " and " : ", ");
        buf_printf(&names, "%s", path_show(u->paths.items[i]).text);
        buf_printf(&options, " --in %s", path_show_for_shell(u->paths.items[i]).text);
    }
    if (n)
        complain(STATUS_DONE, "%s%s %s here and %s not sent to the job; to send %s, add%s%s", names.data,
                 more ? " and more" : "", n > 1 ? "are" : "is", n > 1 ? "are" : "is", n > 1 ? "them" : "it",
                 options.data, more ? " ..." : "");
    if (u->moved)
        complain(STATUS_DONE,
                 "%s arrives in the job's folder under its last name, so call it that in the command",
                 path_show(u->moved).text);
    if (u->program)
        complain(STATUS_DONE,
                 "%s is here, but the host will look for it on its PATH; write ./%s to send and run it",
                 path_show(u->program).text, path_show(u->program).text);
    if (u->missing)
        complain(STATUS_DONE, "there is no file %s here, so the job will have none to run",
                 path_show(u->missing).text);
    if (u->needs_shell)
        complain(STATUS_DONE, "the command is one word with spaces in it, and no shell reads it; "
                              "leave out the quotes, or put sh -c before them");
    VEC_EACH (path, &u->paths)
        free(*path);
    VEC_FREE(&u->paths);
    free(u->moved);
    free(u->program);
    free(u->missing);
}
