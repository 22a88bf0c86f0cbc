#include "client/commands/batch/tasks.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <wordexp.h>

#include "common/os/csv.h"
#include "common/os/file.h"

#define FILE_MAX_BYTES (128 * MIB)

enum { WORK, COMMAND, ARGUMENT, IN };

static int read_work(struct csv_row *row, double *work, struct error *err)
{
    const char *text = csv_text(row, WORK);
    int64_t ms = 0;
    bool has_unit = text[0] && (isalpha((unsigned char)text[strlen(text) - 1]) || strchr(text, ':') ||
                                (isdigit((unsigned char)*text) && text[strspn(text, "0123456789")] == '-'));
    if (has_unit && parse_duration(text, &ms, err) < 0)
        return error_wrap(err, "work");
    *work = (double)ms / SECOND_MS;
    return has_unit ? 0 : csv_number(row, WORK, work, err);
}

/* An unknown column is refused, since the tasks would run without what it says. */
static int check_columns(const struct csv_row *row, struct error *err)
{
    static const char *const words[] = {"arg",   "args",  "argv",   "arguments", "argument_1", "argument1",
                                        "arg1",  "param", "params", "parameter", "parameters", "options",
                                        "flags", "cmd",   "cmds",   "commands",  "script",     NULL};
    static const char *const settings[] = {"cpu",  "cpus", "cores", "memory",  "mem",     "disk", "gpu",
                                           "gpus", "env",  "cwd",   "workdir", "retries", NULL};
    static const char *const notes[] = {"",         "unnamed:_0", "index", "row",   "no",          "id",
                                        "name",     "task",       "note",  "notes", "description", "comment",
                                        "comments", NULL};
    bool has_words = csv_has(row, COMMAND) || csv_has(row, ARGUMENT);
    if (csv_has(row, COMMAND) && csv_has(row, ARGUMENT))
        return error_set(err, "there are columns for both a command and an argument; keep one");
    size_t cursor = 0;
    for (const char *heading; (heading = csv_next_unread(row, &cursor));) {
        if (csv_heading_is_one_of(heading, settings))
            return error_set(err,
                             "the column '%s' would not be read; an option sets that for all tasks, so "
                             "remove the column, or make a batch for each value",
                             heading);
        if (csv_heading_is_one_of(heading, words) || (!has_words && !csv_heading_is_one_of(heading, notes)))
            return error_set(err,
                             "the column '%.60s' would not reach the tasks; a task has one 'command' or one "
                             "'argument', 'in' names its files, and 'note' names a column to pass over",
                             heading);
    }
    return 0;
}

/* A spreadsheet's last row would otherwise run as the longest task. */
static bool is_total(const struct tasks *t, const char *word, double work)
{
    if (t->work.n < 2 || !word || !csv_names_a_total(word))
        return false;
    double sum = 0;
    VEC_EACH (each, &t->work)
        sum += *each;
    return fabs(sum - work) <= 1e-6 * work;
}

static void keep_paths(struct tasks *t, char *const *paths, size_t n)
{
    struct task_paths kept = {n ? arena_array(&t->arena, n, sizeof *kept.items) : NULL, n};
    for (size_t i = 0; i < n; i++)
        kept.items[i] = arena_copy(&t->arena, paths[i], strlen(paths[i]) + 1);
    VEC_PUSH(&t->paths, kept);
}

/* One path as it is, or several as a shell would read them. */
static int read_paths(struct tasks *t, const char *cell, struct error *err)
{
    wordexp_t words;
    if (!cell[0] || file_exists(cell)) {
        keep_paths(t, (char *[]){(char *)cell}, cell[0] != '\0');
        return 0;
    }
    if (wordexp(cell, &words, WRDE_NOCMD | WRDE_UNDEF) != 0)
        return error_set(
            err, "in: there is no file '%.200s'; separate paths with spaces, and quote one as in a shell",
            cell);
    keep_paths(t, words.we_wordv, words.we_wordc);
    wordfree(&words);
    return 0;
}

static int take_row(struct csv_row *row, void *context, struct error *err)
{
    struct tasks *t = context;
    double work;
    t->has_commands = csv_has(row, COMMAND);
    if (!t->steps.n && check_columns(row, err) < 0)
        return -1;
    if (read_work(row, &work, err) < 0)
        return -1;
    const char *word = t->has_commands          ? csv_text(row, COMMAND)
                       : csv_has(row, ARGUMENT) ? csv_text(row, ARGUMENT)
                                                : NULL;
    if (is_total(t, word, work))
        return error_set(err, "'%.40s' is the sum of the rows above, not a task; remove it", word);
    if (csv_has(row, IN) && read_paths(t, csv_text(row, IN), err) < 0)
        return -1;
    return tasks_add(t, work, word, err);
}

int tasks_read(const char *path, struct tasks *out, struct error *err)
{
    static const struct csv_column columns[] = {[WORK] = {"work", true},
                                                [COMMAND] = {"command", .kind = CSV_COMMANDS},
                                                [ARGUMENT] = {"argument", .kind = CSV_ARGUMENTS},
                                                [IN] = {"in", .kind = CSV_ARGUMENTS},
                                                {0}};
    if (csv_read_up_to(path, FILE_MAX_BYTES, columns, take_row, out, err) < 0)
        return -1;
    return out->steps.n ? 0 : error_set(err, "%s: it has no tasks", path);
}
